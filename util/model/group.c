#include "util/model/group.h"

#include <string.h>

#include "util/base/error.h"
#include "util/model/json.h"

static const struct {
	const char *name;
	bool is_text;
	bool is_task_id;
} keys[GROUP_KEY_END] = {
	[GROUP_NONE] = { "" },
	[GROUP_PID] = { "pid", .is_task_id = true },
	[GROUP_TID] = { "tid", .is_task_id = true },
	[GROUP_COMM] = { "comm", .is_text = true },
	[GROUP_CPU] = { "cpu" },
	[GROUP_CGROUP] = { "cgroup", .is_text = true },
};

const char *group_key_name(enum group_key key)
{
	return keys[key].name;
}

enum group_key group_key_find(const char *name)
{
	for (enum group_key key = 0; key < GROUP_KEY_END; key++) {
		if (strcasecmp(name, keys[key].name) == 0)
			return key;
	}
	return GROUP_NONE;
}

bool group_key_is_text(enum group_key key)
{
	return keys[key].is_text;
}

bool group_key_is_task_id(enum group_key key)
{
	return keys[key].is_task_id;
}

int group_add(struct group *group, enum group_key key, uint64_t id, const char *text)
{
	struct group_term term = { .key = key, .id = id };

	if (group->count == GROUP_TERMS_MAX)
		return fail(E2BIG, "a group has at most %d keys", GROUP_TERMS_MAX);
	if (text) {
		term.text = strdup(text);
		if (!term.text)
			return fail_nomem();
	}
	group->terms[group->count++] = term;
	return 0;
}

int group_copy(struct group *into, const struct group *from)
{
	group_for_each(term, from) {
		int err = group_add(into, term->key, term->id, term->text);

		if (err)
			return err;
	}
	into->overflow = from->overflow;
	if (!from->task_name)
		return 0;
	into->task_name = strdup(from->task_name);
	return into->task_name ? 0 : fail_nomem();
}

void group_clear(struct group *group)
{
	group_for_each(term, group)
		free(term->text);
	free(group->task_name);
	*group = (struct group){};
}

void group_make_overflow(struct group *group)
{
	group_for_each(term, group) {
		free(take_ptr(term->text));
		term->id = 0;
	}
	free(take_ptr(group->task_name));
	group->overflow = group->count > 0;
}

void group_drop_task_ids(struct group *group)
{
	size_t kept = 0;

	group_for_each(term, group) {
		if (!group_key_is_task_id(term->key))
			group->terms[kept++] = *term;
	}
	group->count = kept;
	free(take_ptr(group->task_name));
	if (!kept)
		group->overflow = false;
}

bool group_has_task_id(const struct group *group)
{
	group_for_each(term, group) {
		if (group_key_is_task_id(term->key))
			return true;
	}
	return false;
}

static int compare_keys(const struct group *a, const struct group *b)
{
	int order = COMPARE(a->count, b->count);

	for (size_t i = 0; !order && i < a->count; i++)
		order = COMPARE(a->terms[i].key, b->terms[i].key);
	return order;
}

bool group_same_keys(const struct group *a, const struct group *b)
{
	return compare_keys(a, b) == 0;
}

static int compare_values(const struct group_term *a, const struct group_term *b)
{
	if (group_key_is_text(a->key))
		return strcmp(a->text ?: "", b->text ?: "");
	return COMPARE(a->id, b->id);
}

int group_compare(const struct group *a, const struct group *b)
{
	int order = compare_keys(a, b) ?: COMPARE(a->overflow, b->overflow);

	for (size_t i = 0; !order && i < a->count; i++)
		order = compare_values(&a->terms[i], &b->terms[i]);
	return order;
}

json_t *group_to_json(const struct group *group)
{
	json_t *object = json_object();

	group_for_each(term, group) {
		const char *key = group_key_name(term->key);

		if (group->overflow)
			json_put(&object, key, json_text(GROUP_OVERFLOW_TEXT));
		else if (group_key_is_text(term->key))
			json_put(&object, key, json_text(term->text ?: ""));
		else
			json_put(&object, key, json_count(term->id));
	}
	if (group->overflow)
		json_put(&object, "overflow", json_true());
	return object;
}

static void read_term(struct json_reader *reader, const char *name, struct group *group)
{
	enum group_key key = group_key_find(name);
	autofree char *text = NULL;
	uint64_t id = 0;

	if (key == GROUP_NONE || strcmp(name, group_key_name(key)) != 0)
		return;
	if (!group->overflow && group_key_is_text(key))
		json_get_text(reader, name, &text);
	else if (!group->overflow)
		json_get_count(reader, name, &id);
	if (!reader->err)
		reader->err = group_add(group, key, id, text);
}

void group_from_json(struct json_reader *reader, const char *key, struct group *group)
{
	json_t *object = json_object_get(reader->object, key);
	struct json_reader terms = { object, reader->err };

	group->overflow = json_is_true(json_object_get(object, "overflow"));
	for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
		read_term(&terms, json_object_iter_key(at), group);
	reader->err = terms.err;
	if (!group->count)
		json_refuse(reader, key, "a pid, tid, comm, cpu or cgroup");
}
