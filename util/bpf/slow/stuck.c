#include "util/bpf/slow/stuck.h"

#include <sys/param.h>

#include "util/base/error.h"
#include "util/bpf/load/support.h"
#include "util/bpf/object/user_thread.h"
#include "util/bpf/slow/slow_record.h"

static int oldest_first(const void *left, const void *right)
{
	const struct slow_record *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return COMPARE(a->time_ns, b->time_ns);
	if (a->task.tid != b->task.tid)
		return COMPARE(a->task.tid, b->task.tid);
	return COMPARE(a->site, b->site);
}

/* Leaves the calls that fit in the map, sorted. Returns how many there are in all. */
static int list_calls(const struct object *object, const struct stuck_search *search)
{
	const uint64_t times[] = { search->after_ns, search->until_ns };
	const struct mapped_array *list = &object->open_calls;
	int count = support_run(object->skeleton->progs.ptool_open_calls, times, ARRAY_SIZE(times));

	if (count >= 0 && object_has_probe(object, PROBE_USER))
		count = support_run(object->skeleton->progs.ptool_user_open, NULL, 0);
	if (count < 0)
		return support_fail(count, "list the open calls");
	qsort(list->items, MIN(count, OPEN_CALLS_MAX), list->item_size, oldest_first);
	return count;
}

/* Narrows the search to the oldest calls, until they fit. */
static int list_oldest_calls(const struct object *object, struct stuck_search *search,
			     size_t *left_out)
{
	int all = list_calls(object, search), count = all;

	while (count > OPEN_CALLS_MAX) {
		const struct slow_record *middle =
			mapped_item(&object->open_calls, OPEN_CALLS_MAX / 2);

		search->until_ns = middle->time_ns - 1;
		count = list_calls(object, search);
	}
	if (count >= 0)
		*left_out += MAX(all - count, 0);
	return count;
}

/* Whether the present stacks of the record's thread are those of the call. */
static bool task_is_in_call(const struct object *object, const struct slow_record *record)
{
	const struct probe *probe = site_probe(object, &object->sites.items[record->site]);

	/* A goroutine or a coroutine has a caller but no task, and may have left its thread. */
	if (!record->task_address && record->return_address)
		return false;
	/* The task that began a keyed call has gone on to other work, unless it waits for a CPU. */
	return !probe_is_keyed(probe) || probe->kind == PROBE_RUNQUEUE;
}

static int add_call(const struct object *object, const struct slow_record *record,
		    uint64_t deadline_ns, struct stuck_calls *stuck)
{
	struct stuck_call *call = vec_add(&stuck->calls);

	if (!call)
		return -ENOMEM;
	call->record = slow_record_copy(object, record);
	if (!call->record)
		return -ENOMEM;
	if (task_is_in_call(object, record))
		call->snapshot = task_stacks_take(object, record->task.tid, deadline_ns);
	call->record->duration_ns = clock_now_ns() - record->time_ns;
	return 0;
}

static int add_calls(const struct object *object, size_t count, size_t limit,
		     struct stuck_calls *stuck)
{
	autofree size_t *taken = calloc(object->config->probes->probes.count, sizeof(*taken));
	uint64_t deadline_ns = clock_now_ns() + SNAPSHOTS_WAIT_NS;

	if (!taken)
		return fail_nomem();
	for (size_t i = 0; i < count; i++) {
		const struct slow_record *record = mapped_item(&object->open_calls, i);

		if (taken[object->sites.items[record->site].probe]++ >= limit)
			stuck->left_out++;
		else if (add_call(object, record, deadline_ns, stuck))
			return -ENOMEM;
	}
	return 0;
}

/* An exception or a longjmp leaves a call open until its thread next meets a probe. */
static bool was_left(const struct stuck_call *call)
{
	const struct slow_record *record = call->record;

	return record->return_slot && call->snapshot &&
	       !user_thread_may_return(&call->snapshot->user, record->return_slot,
				       record->return_address);
}

/* Only a call that is still open was open while its thread's stacks were taken. */
static int drop_ended_calls(const struct object *object, const struct stuck_search *search,
			    struct stuck_calls *stuck)
{
	const struct mapped_array *list = &object->open_calls;
	int count = list_calls(object, search);
	size_t kept = 0;

	if (count < 0)
		return count;
	vec_for_each(call, &stuck->calls) {
		if (!was_left(call) &&
		    bsearch(call->record, list->items, MIN(count, OPEN_CALLS_MAX), list->item_size,
			    oldest_first)) {
			stuck->calls.items[kept++] = *call;
			continue;
		}
		free(call->record);
		free(call->snapshot);
	}
	stuck->calls.count = kept;
	return 0;
}

int stuck_find(const struct object *object, struct stuck_search search, struct stuck_calls *stuck)
{
	int count = list_oldest_calls(object, &search, &stuck->left_out), err;

	if (count <= 0)
		return count;
	err = add_calls(object, count, search.limit_per_probe, stuck);
	if (err)
		return err;
	return drop_ended_calls(object, &search, stuck);
}

void stuck_clear(struct stuck_calls *stuck)
{
	vec_for_each(call, &stuck->calls) {
		free(call->record);
		free(call->snapshot);
	}
	vec_free(&stuck->calls);
	stuck->left_out = 0;
}
