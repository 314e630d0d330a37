#include "util/bpf/why/slow_calls.h"

#define LATEST_MAX 1024

/* Puts a call in place of the one that is kept there, if any. */
static int keep(struct kept_call *kept, const struct call_record *call,
		const struct task_visits *task)
{
	if (!kept)
		return -ENOMEM;
	call_why_clear(&kept->why);
	*kept = (struct kept_call){ call->site, call->start_ns, call->duration_ns };
	return visits_describe_call(task, call->start_ns, UINT64_MAX, &kept->why);
}

static int offer_to_slowest(struct why_slow_calls *calls, const struct call_record *call,
			    const struct task_visits *task)
{
	lists_by_site *lists = &calls->slowest[call->generation];
	struct kept_call *fastest;
	kept_call_list *list;

	while (lists->count <= call->site) {
		if (!vec_add(lists))
			return -ENOMEM;
	}
	list = &lists->items[call->site];
	if (list->count < calls->config->slowest)
		return keep(vec_add(list), call, task);
	fastest = list->items;
	vec_for_each(kept, list) {
		if (kept->duration_ns < fastest->duration_ns)
			fastest = kept;
	}
	return call->duration_ns > fastest->duration_ns ? keep(fastest, call, task) : 0;
}

static struct kept_call *next_of_latest(struct why_slow_calls *calls)
{
	size_t index = calls->latest_seen++ % LATEST_MAX;

	return index < calls->latest.count ? &calls->latest.items[index] : vec_add(&calls->latest);
}

int why_slow_calls_offer(struct why_slow_calls *calls, const struct call_record *call,
			 const struct task_visits *task)
{
	const struct latency_config *config = calls->config;
	bool is_ranked = config->slowest && call->generation < GENERATIONS;
	int err = is_ranked ? offer_to_slowest(calls, call, task) : 0;

	if (err || !config->slower_ns || call->duration_ns < config->slower_ns)
		return err;
	return keep(next_of_latest(calls), call, task);
}

static const struct kept_call *find_in(const kept_call_list *list, uint32_t site, uint64_t start_ns)
{
	vec_for_each(kept, list) {
		if (kept->site == site && kept->start_ns == start_ns)
			return kept;
	}
	return NULL;
}

int why_slow_calls_find(const struct why_slow_calls *calls, uint32_t site, uint64_t start_ns,
			struct call_why *why)
{
	const struct kept_call *kept = find_in(&calls->latest, site, start_ns);
	struct account account = why->account;
	int err;

	for (uint32_t generation = 0; !kept && generation < GENERATIONS; generation++) {
		const lists_by_site *lists = &calls->slowest[generation];

		if (site < lists->count)
			kept = find_in(&lists->items[site], site, start_ns);
	}
	if (!kept)
		return 0;
	err = call_why_copy(why, &kept->why);
	why->account = account;
	return err;
}

static void list_clear(kept_call_list *list)
{
	vec_for_each(kept, list)
		call_why_clear(&kept->why);
	vec_free(list);
}

void why_slow_calls_drop_slowest(struct why_slow_calls *calls, uint32_t generation)
{
	vec_for_each(list, &calls->slowest[generation])
		list_clear(list);
	vec_free(&calls->slowest[generation]);
}

void why_slow_calls_clear(struct why_slow_calls *calls)
{
	for (uint32_t generation = 0; generation < GENERATIONS; generation++)
		why_slow_calls_drop_slowest(calls, generation);
	list_clear(&calls->latest);
}
