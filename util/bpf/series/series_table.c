#include "util/bpf/series/series_table.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/hash.h"
#include "util/bpf/object/values.h"
#include "util/expr/format.h"

/* Each process gives its callers new ids, so those that are known are forgotten now and then. */
#define KNOWN_IDS_MAX (1 << 18)

/* A group's id in the kernel, and the row that it led to. Several can lead to one. */
struct known_id {
	size_t probe;
	struct group_id id;
	struct series_row *row;
};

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

static int describe(const struct series_table *table, struct series_row *row)
{
	const struct object *object = table->object;
	const struct probe *probe = &object->config->probes->probes.items[row->probe];

	row->series.program_id = probe->program_id;
	if (probe_has_subjects(probe))
		row->series.name = subject_name(table->subjects, probe, row->subject);
	else
		row->series.name = strdup(probe->name);
	if (!row->series.name)
		return fail_nomem();
	if (!object->config->on_cpu_only)
		return 0;
	row->cpus = calloc(object->settings.cpus, sizeof(*row->cpus));
	return row->cpus ? 0 : fail_nomem();
}

/* The row, or NULL and the key that it would get. Rows whose keys collide take the next ones. */
static struct series_row *look_up(const struct series_table *table, const struct series_row *like,
				  uint64_t *key)
{
	struct series_row *row;

	*key = hash_number(hash_number(group_hash(&like->series.group), like->probe),
			   like->subject);
	for (; (row = map_get(&table->by_values, *key)); ++*key) {
		if (row->probe == like->probe && row->subject == like->subject &&
		    group_compare(&row->series.group, &like->series.group) == 0)
			break;
	}
	return row;
}

static struct series_row *add_row(struct series_table *table, const struct series_row *like,
				  uint64_t key)
{
	guarded(row_destroy) struct series_row *created = calloc(1, sizeof(*created));
	struct series_row *row;

	if (!created) {
		fail_nomem();
		return NULL;
	}
	created->probe = like->probe;
	created->subject = like->subject;
	if (describe(table, created) || group_copy(&created->series.group, &like->series.group) ||
	    vec_push(&table->rows, created))
		return NULL;
	row = take_ptr(created);
	return map_put(&table->by_values, key, row) ? NULL : row;
}

static void row_clear_group(struct series_row *row)
{
	group_clear(&row->series.group);
}

/*
 * The row for the groups past the limit, or else that for the filtered calls. Without --by both are
 * the ordinary row of the probe and subject.
 */
static struct series_row *find_special(struct series_table *table, size_t probe, uint16_t subject,
				       bool overflow)
{
	scoped(row_clear_group) struct series_row like = { probe, subject };
	const char *text = overflow ? GROUP_OVERFLOW_TEXT : GROUP_FILTERED_TEXT;
	struct series_row *row;
	uint64_t key;

	if (is_grouped(table) &&
	    format_group_as(table->object->config->plan, text, &like.series.group))
		return NULL;
	like.series.group.overflow = overflow && is_grouped(table);
	row = look_up(table, &like, &key);
	if (row)
		return row;
	return add_row(table, &like, key);
}

/* The row of the same probe, subject and group; or the overflow's, if there are so many groups. */
static struct series_row *find_like(struct series_table *table, const struct series_row *like,
				    size_t limit)
{
	uint64_t key;
	struct series_row *row = look_up(table, like, &key);

	if (row)
		return row;
	if (like->series.group.overflow || (is_grouped(table) && table->groups >= limit))
		return find_special(table, like->probe, like->subject, true);
	table->groups++;
	return add_row(table, like, key);
}

/* Which of its probe's series a group belongs to. id may be NULL. */
static int find_subject(struct series_table *table, size_t probe, const struct group_id *id,
			uint16_t *subject)
{
	const struct probe *timed = &table->object->config->probes->probes.items[probe];

	*subject = SUBJECT_OTHER;
	if (!id || !probe_has_subjects(timed))
		return 0;
	*subject = id->words[1] >> SUBJECT_SHIFT;
	return subjects_unify(table->subjects, timed, subject);
}

static int remember_id(struct series_table *table, uint64_t key, struct known_id known)
{
	autofree struct known_id *copy = malloc(sizeof(*copy));

	if (!copy)
		return fail_nomem();
	*copy = known;
	if (map_put(&table->by_id, key, copy))
		return -ENOMEM;
	copy = NULL;
	return 0;
}

struct series_row *series_table_find_call(struct series_table *table, size_t probe,
					  const struct group_id *id, const void *kept)
{
	uint64_t key = hash_number(hash_number(hash_number(HASH_START, id->words[0]), id->words[1]),
				   probe);
	scoped(row_clear_group) struct series_row like = { probe };
	const struct known_id *known;
	struct series_row *row;
	int err;

	if (table->by_id.count >= KNOWN_IDS_MAX)
		map_clear(&table->by_id, free);
	for (; (known = map_get(&table->by_id, key)); key++) {
		if (known->probe == probe && memcmp(&known->id, id, sizeof(*id)) == 0)
			return known->row;
	}
	if (find_subject(table, probe, id, &like.subject))
		return NULL;
	err = values_group(table->object, probe, id, kept, &like.series.group);
	if (err)
		return err == -ENOENT ? find_special(table, probe, like.subject, true) : NULL;
	row = find_like(table, &like, LATENCY_GROUPS_MAX);
	/* There is no end to the ids that lead to the overflow. */
	if (!row || row->series.group.overflow)
		return row;
	return remember_id(table, key, (struct known_id){ probe, *id, row }) ? NULL : row;
}

struct series_row *series_table_find(struct series_table *table, size_t probe,
				     const struct group_id *id)
{
	if (!id)
		return find_special(table, probe, SUBJECT_OTHER, true);
	return series_table_find_call(table, probe, id, NULL);
}

struct series_row *series_table_find_filtered(struct series_table *table, size_t probe,
					      const struct group_id *id)
{
	uint16_t subject;

	if (find_subject(table, probe, id, &subject))
		return NULL;
	return find_special(table, probe, subject, false);
}

int series_table_open(struct series_table *table, const struct object *object)
{
	*table = (struct series_table){ .object = object };
	return object->settings.has_subjects ? subjects_create(object, &table->subjects) : 0;
}

static void drop_rows(struct series_table *table)
{
	vec_for_each(row, &table->rows)
		row_destroy(*row);
	vec_free(&table->rows);
	map_clear(&table->by_values, NULL);
	map_clear(&table->by_id, free);
	table->groups = 0;
}

void series_table_clear(struct series_table *table)
{
	drop_rows(table);
	subjects_destroy(take_ptr(table->subjects));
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
	int order;

	if (a->probe != b->probe)
		return COMPARE(a->probe, b->probe);
	if (a->series.group.overflow != b->series.group.overflow)
		return COMPARE(a->series.group.overflow, b->series.group.overflow);
	if (a->series.total_ns != b->series.total_ns)
		return COMPARE(b->series.total_ns, a->series.total_ns);
	/* Filtered calls come after the groups, even those that have no timed call. */
	if (!a->series.filtered != !b->series.filtered)
		return COMPARE(a->series.filtered, b->series.filtered);
	order = group_compare(&a->series.group, &b->series.group);
	if (order)
		return order;
	return COMPARE(a->subject, b->subject);
}

/* Moves a row's unfinished calls to the next interval. */
static int carry_over(struct series_table *next, struct series_row *row)
{
	/* Calls that never return must not use up the groups of every later interval. */
	struct series_row *successor = find_like(next, row, LATENCY_GROUPS_MAX / 2);

	if (!successor)
		return -ENOMEM;
	successor->series.unfinished += row->series.unfinished;
	row->series.unfinished = 0;
	return 0;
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
	*table = (struct series_table){ .object = ended.object, .subjects = ended.subjects };
	vec_sort(&ended.rows, by_probe_then_total);
	vec_for_each(entry, &ended.rows) {
		struct series_row *row = *entry;

		if (!last && row->series.unfinished && carry_over(table, row))
			return -ENOMEM;
		if (skipped && skipped[row->probe])
			continue;
		if (series_is_idle(&row->series) && comes_with_calls(table, row))
			continue;
		if (vec_push(&result->series, row->series))
			return -ENOMEM;
		row->series = (struct series){};
	}
	return 0;
}
