#include "util/bpf/ledger.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/sys/tasks.h"

static void account_destroy(struct account *account)
{
	series_clear(&account->series);
	free(account);
}

DEFINE_GUARD(account_destroy, struct account *)

static bool is_grouped(const struct ledger *ledger)
{
	return ledger->object->config->by != GROUP_NONE;
}

static char *cgroup_name(const struct ledger *ledger, uint64_t id)
{
	char *path = cgroup_path_of(ledger->cgroups, id);
	char removed[CGROUP_PATH_SIZE] = "";

	if (path)
		return path;
	if (bpf_map_lookup_elem(bpf_map__fd(ledger->object->skeleton->maps.removed_cgroups), &id,
				removed))
		return text_format("(cgroup %" PRIu64 ")", id);
	return strndup(removed, sizeof(removed));
}

static int describe(const struct ledger *ledger, struct account *account, bool overflow)
{
	const struct latency_config *config = ledger->object->config;
	struct group *group = &account->series.group;
	autofree char *text = NULL;

	account->series.name = strdup(config->probes->probes.items[account->probe].name);
	if (!account->series.name)
		return fail_nomem();
	if (config->by == GROUP_NONE)
		return 0;
	group->overflow = overflow;
	if (overflow || !group_key_is_text(config->by))
		return group_add(group, config->by, account->group.words[0], NULL);
	text = config->by == GROUP_COMM ? strndup((const char *)&account->group, COMM_SIZE)
					: cgroup_name(ledger, account->group.words[0]);
	return text ? group_add(group, config->by, 0, text) : fail_nomem();
}

/* The account, or NULL and the key that it would get. Colliding accounts take consecutive keys. */
static struct account *look_up(const struct ledger *ledger, size_t probe,
			       const struct group_id *group, bool overflow, uint64_t *key)
{
	struct account *account;

	*key = ((group->words[0] * 0x100000001b3ULL ^ group->words[1]) * SITES_MAX + probe) << 4;
	for (; (account = map_get(&ledger->by_key, *key)); ++*key) {
		if (account->probe == probe && account->series.group.overflow == overflow &&
		    memcmp(&account->group, group, sizeof(*group)) == 0)
			break;
	}
	return account;
}

struct account *ledger_find(struct ledger *ledger, size_t probe, const struct group_id *group)
{
	static const struct group_id nobody;
	guarded(account_destroy) struct account *created = NULL;
	bool overflow = !group && is_grouped(ledger);
	struct account *known;
	uint64_t key;

	known = look_up(ledger, probe, group ?: &nobody, overflow, &key);
	if (known)
		return known;
	if (is_grouped(ledger) && !overflow && ledger->groups >= LATENCY_GROUPS_MAX)
		return ledger_find(ledger, probe, NULL);
	created = calloc(1, sizeof(*created));
	if (!created) {
		fail_nomem();
		return NULL;
	}
	created->probe = probe;
	created->group = group ? *group : nobody;
	if (describe(ledger, created, overflow) || vec_push(&ledger->accounts, created))
		return NULL;
	ledger->groups += !overflow;
	known = take_ptr(created);
	return map_put(&ledger->by_key, key, known) ? NULL : known;
}

int ledger_open(struct ledger *ledger, const struct latency_object *object)
{
	ledger->object = object;
	if (object->config->by != GROUP_CGROUP)
		return 0;
	ledger->cgroups = cgroup_open_root();
	return MIN(ledger->cgroups, 0);
}

static void drop_accounts(struct ledger *ledger)
{
	vec_for_each(account, &ledger->accounts)
		account_destroy(*account);
	vec_free(&ledger->accounts);
	map_clear(&ledger->by_key, NULL);
	ledger->groups = 0;
}

void ledger_clear(struct ledger *ledger)
{
	drop_accounts(ledger);
	close_fd(&ledger->cgroups);
}

void account_add(struct account *account, const struct call_counts *counts, uint64_t timed)
{
	struct series *series = &account->series;

	if (timed) {
		series->min_ns =
			MIN(series->count ? series->min_ns : UINT64_MAX, ~counts->inverted_min_ns);
		series->max_ns = MAX(series->max_ns, counts->max_ns);
	}
	series->count += timed;
	series->total_ns += counts->total_ns;
	series->missed += counts->abandoned + counts->unseen;
	account->open += counts->began - timed - counts->abandoned;
}

int account_name(struct account *account, const char *comm, uint64_t time_ns)
{
	struct group *group = &account->series.group;

	if (group->overflow || !group_has_task_id(group) ||
	    (group->task_name && time_ns <= account->named_ns))
		return 0;
	free(group->task_name);
	group->task_name = strndup(comm, COMM_SIZE);
	account->named_ns = time_ns;
	return group->task_name ? 0 : fail_nomem();
}

/* A call can begin in the overflow account and end, an interval later, in one of its own. */
static int settle_overflow(struct ledger *ledger)
{
	for (size_t i = 0; is_grouped(ledger) && i < ledger->accounts.count; i++) {
		struct account *account = ledger->accounts.items[i], *overflow;

		if (account->open >= 0 || account->series.group.overflow)
			continue;
		overflow = ledger_find(ledger, account->probe, NULL);
		if (!overflow)
			return -ENOMEM;
		overflow->open += account->open;
		account->open = 0;
	}
	return 0;
}

static int by_probe_then_total(const void *left, const void *right)
{
	const struct account *a = *(struct account *const *)left,
			     *b = *(struct account *const *)right;

	return COMPARE(a->probe, b->probe) ?: COMPARE(a->series.group.overflow, b->series.group.overflow) ?:
	       COMPARE(b->series.total_ns, a->series.total_ns) ?: COMPARE(a->group.words[0], b->group.words[0]);
}

/* Opens an account in the next interval for the calls that are still open. */
static int carry_over(struct ledger *next, const struct account *account)
{
	const struct group *group = &account->series.group;
	/* Calls that never return must not use up the groups of every later interval. */
	bool named = !group->overflow && next->groups < LATENCY_GROUPS_MAX / 2;
	struct account *successor =
		ledger_find(next, account->probe, named ? &account->group : NULL);

	if (!successor)
		return -ENOMEM;
	successor->open += account->open;
	return group->task_name ? account_name(successor, group->task_name, 0) : 0;
}

int ledger_take(struct ledger *ledger, const int *skipped, bool last, struct result *result)
{
	scoped(drop_accounts) struct ledger ended = {};

	for (size_t probe = 0;
	     !is_grouped(ledger) && probe < ledger->object->config->probes->probes.count; probe++) {
		if (!ledger_find(ledger, probe, NULL))
			return -ENOMEM;
	}
	if (settle_overflow(ledger))
		return -ENOMEM;
	ended = *ledger;
	*ledger = (struct ledger){ .object = ended.object, .cgroups = ended.cgroups };
	vec_sort(&ended.accounts, by_probe_then_total);
	vec_for_each(entry, &ended.accounts) {
		struct account *account = *entry;
		struct series *series = &account->series;

		if (!last && account->open && carry_over(ledger, account))
			return -ENOMEM;
		series->unfinished = last ? MAX(account->open, 0) : 0;
		if (skipped[account->probe] || (is_grouped(ledger) && !series->count &&
						!series->missed && !series->unfinished))
			continue;
		if (vec_push(&result->series, *series))
			return -ENOMEM;
		*series = (struct series){};
	}
	return 0;
}
