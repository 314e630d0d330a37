#include "util/bpf/series_table.h"

#include <inttypes.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"

static void row_destroy(struct series_row *row)
{
	series_clear(&row->series);
	free(row->cpus);
	free(row);
}

DEFINE_GUARD(row_destroy, struct series_row *)

static bool is_grouped(const struct series_table *table)
{
	return table->object->config->by != GROUP_NONE;
}

static char *cgroup_name(const struct series_table *table, uint64_t id)
{
	int removed_cgroups = bpf_map__fd(table->object->skeleton->maps.removed_cgroups);
	char *path = cgroup_path_of(table->cgroups, id);
	char removed[CGROUP_PATH_SIZE] = "";

	if (path)
		return path;
	if (bpf_map_lookup_elem(removed_cgroups, &id, removed))
		return text_format("(cgroup %" PRIu64 ")", id);
	return strndup(removed, sizeof(removed));
}

static int describe_group(const struct series_table *table, struct series_row *row, bool overflow)
{
	enum group_key key = table->object->config->by;
	struct group *group = &row->series.group;
	autofree char *text = NULL;

	group->overflow = overflow;
	if (overflow)
		return group_add(group, group_key_name(key), 0, GROUP_OVERFLOW_TEXT);
	if (key != GROUP_COMM && key != GROUP_CGROUP)
		return group_add(group, group_key_name(key), row->group.words[0], NULL);
	if (key == GROUP_COMM)
		text = strndup((const char *)&row->group, COMM_SIZE);
	else
		text = cgroup_name(table, row->group.words[0]);
	return text ? group_add(group, group_key_name(key), 0, text) : fail_nomem();
}

static int describe(const struct series_table *table, struct series_row *row, bool overflow)
{
	const struct object *object = table->object;
	const struct probe *probe = &object->config->probes->probes.items[row->probe];

	row->series.program_id = probe->program_id;
	if (probe_has_subjects(probe))
		row->series.name = subject_name(table->subjects, probe, &row->group);
	else
		row->series.name = strdup(probe->name);
	if (!row->series.name)
		return fail_nomem();
	if (object->config->on_cpu_only) {
		row->cpus = calloc(object->settings.cpus, sizeof(*row->cpus));
		if (!row->cpus)
			return fail_nomem();
	}
	return is_grouped(table) ? describe_group(table, row, overflow) : 0;
}

/* The row, or NULL and the key that it would get. Rows whose keys collide take the next ones. */
static struct series_row *look_up(const struct series_table *table, size_t probe,
				  const struct group_id *group, bool overflow, uint64_t *key)
{
	struct series_row *row;

	*key = group->words[0] * 0x100000001b3ULL ^ group->words[1] ^ group->words[1] >> 32;
	*key = (*key * SITES_MAX + probe) << 4;
	for (; (row = map_get(&table->by_key, *key)); ++*key) {
		if (row->probe == probe && row->series.group.overflow == overflow &&
		    memcmp(&row->group, group, sizeof(*group)) == 0)
			break;
	}
	return row;
}

struct series_row *series_table_find(struct series_table *table, size_t probe,
				     const struct group_id *group)
{
	static const struct group_id nobody;
	guarded(row_destroy) struct series_row *created = NULL;
	bool overflow = !group && is_grouped(table);
	struct group_id id = group ? *group : nobody;
	struct series_row *known;
	uint64_t key;

	if (table->subjects && subjects_unify(table->subjects, probe, &id))
		return NULL;
	known = look_up(table, probe, &id, overflow, &key);
	if (known)
		return known;
	if (is_grouped(table) && !overflow && table->groups >= LATENCY_GROUPS_MAX)
		return series_table_find(table, probe, NULL);
	created = calloc(1, sizeof(*created));
	if (!created) {
		fail_nomem();
		return NULL;
	}
	created->probe = probe;
	created->group = id;
	if (describe(table, created, overflow) || vec_push(&table->rows, created))
		return NULL;
	table->groups += !overflow;
	known = take_ptr(created);
	return map_put(&table->by_key, key, known) ? NULL : known;
}

int series_table_open(struct series_table *table, const struct object *object)
{
	*table = (struct series_table){ .object = object, .cgroups = -1 };
	if (object->settings.has_subjects) {
		int err = subjects_create(object, &table->subjects);

		if (err)
			return err;
	}
	if (object->config->by != GROUP_CGROUP)
		return 0;
	table->cgroups = cgroup_open_root();
	return table->cgroups < 0 ? table->cgroups : 0;
}

static void drop_rows(struct series_table *table)
{
	vec_for_each(row, &table->rows)
		row_destroy(*row);
	vec_free(&table->rows);
	map_clear(&table->by_key, NULL);
	table->groups = 0;
}

void series_table_clear(struct series_table *table)
{
	drop_rows(table);
	subjects_destroy(take_ptr(table->subjects));
	if (table->object)
		close_fd(&table->cgroups);
}

int series_row_name(struct series_row *row, const char *comm, uint64_t time_ns)
{
	struct group *group = &row->series.group;

	if (group->overflow || !group_has_task_id(group))
		return 0;
	if (group->task_name && time_ns <= row->named_ns)
		return 0;
	free(group->task_name);
	group->task_name = strndup(comm, COMM_SIZE);
	row->named_ns = time_ns;
	return group->task_name ? 0 : fail_nomem();
}

static int by_probe_then_total(const void *left, const void *right)
{
	const struct series_row *a = *(struct series_row *const *)left;
	const struct series_row *b = *(struct series_row *const *)right;

	if (a->probe != b->probe)
		return COMPARE(a->probe, b->probe);
	if (a->series.group.overflow != b->series.group.overflow)
		return COMPARE(a->series.group.overflow, b->series.group.overflow);
	if (a->series.total_ns != b->series.total_ns)
		return COMPARE(b->series.total_ns, a->series.total_ns);
	return COMPARE(a->group.words[0], b->group.words[0]);
}

/* Moves a row's unfinished calls to the next interval. */
static int carry_over(struct series_table *next, struct series_row *row)
{
	const struct group *group = &row->series.group;
	/* Calls that never return must not use up the groups of every later interval. */
	bool named =
		!group->overflow && (!is_grouped(next) || next->groups < LATENCY_GROUPS_MAX / 2);
	struct series_row *successor =
		series_table_find(next, row->probe, named ? &row->group : NULL);

	if (!successor)
		return -ENOMEM;
	successor->series.unfinished += row->series.unfinished;
	row->series.unfinished = 0;
	return group->task_name ? series_row_name(successor, group->task_name, 0) : 0;
}

/* Without groups or subjects, a probe has a series even if it had no calls. */
static int add_empty_rows(struct series_table *table)
{
	const struct probe_set *set = table->object->config->probes;

	for (size_t probe = 0; probe < set->probes.count; probe++) {
		if (!probe_has_subjects(&set->probes.items[probe]) &&
		    !series_table_find(table, probe, NULL))
			return -ENOMEM;
	}
	return 0;
}

static bool comes_with_calls(const struct series_table *table, const struct series_row *row)
{
	return is_grouped(table) ||
	       probe_has_subjects(&table->object->config->probes->probes.items[row->probe]);
}

int series_table_take(struct series_table *table, const int *skipped, bool last,
		      struct result *result)
{
	scoped(drop_rows) struct series_table ended = {};

	if (!is_grouped(table) && add_empty_rows(table))
		return -ENOMEM;
	ended = *table;
	*table = (struct series_table){ .object = ended.object,
					.subjects = ended.subjects,
					.cgroups = ended.cgroups };
	vec_sort(&ended.rows, by_probe_then_total);
	vec_for_each(entry, &ended.rows) {
		struct series_row *row = *entry;

		if (!last && row->series.unfinished && carry_over(table, row))
			return -ENOMEM;
		if (skipped && skipped[row->probe])
			continue;
		if (!series_calls_begun(&row->series) && comes_with_calls(table, row))
			continue;
		if (vec_push(&result->series, row->series))
			return -ENOMEM;
		row->series = (struct series){};
	}
	return 0;
}
