#include "util/model/group.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/hash.h"
#include "util/model/json.h"

static const char *const key_names[GROUP_EXPRESSION] = {
	[GROUP_PID] = "pid", [GROUP_TID] = "tid",	[GROUP_COMM] = "comm",
	[GROUP_CPU] = "cpu", [GROUP_CGROUP] = "cgroup",
};

const char *group_key_name(enum group_key key)
{
	return key_names[key];
}

enum group_key group_key_find(const char *name)
{
	enum group_key key = GROUP_PID;

	while (key < GROUP_EXPRESSION && strcmp(name, key_names[key]) != 0)
		key++;
	return key;
}

bool group_key_is_task_id(enum group_key key)
{
	return key == GROUP_PID || key == GROUP_TID;
}

int group_add(struct group *group, const char *name, int64_t number, const char *text)
{
	struct group_term term = { group_key_find(name) };

	if (group->count == GROUP_TERMS_MAX)
		return fail(E2BIG, "a group has at most %d keys", GROUP_TERMS_MAX);
	if (value_set(&term.value, name, number, text))
		return -ENOMEM;
	group->terms[group->count++] = term;
	return 0;
}

int group_copy(struct group *into, const struct group *from)
{
	group_for_each(term, from) {
		int err = group_add(into, term->value.name, term->value.number, term->value.text);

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
		value_clear(&term->value);
	free(group->task_name);
	*group = (struct group){};
}

int group_make_overflow(struct group *group)
{
	group_for_each(term, group) {
		free(term->value.text);
		term->value.number = 0;
		term->value.text = strdup(GROUP_OVERFLOW_TEXT);
		if (!term->value.text)
			return fail_nomem();
	}
	free(take_ptr(group->task_name));
	group->overflow = group->count > 0;
	return 0;
}

void group_drop_task_ids(struct group *group)
{
	size_t kept = 0;

	group_for_each(term, group) {
		if (group_key_is_task_id(term->key))
			value_clear(&term->value);
		else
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
		order = strcmp(a->terms[i].value.name, b->terms[i].value.name);
	return order;
}

bool group_same_keys(const struct group *a, const struct group *b)
{
	return compare_keys(a, b) == 0;
}

uint64_t group_hash(const struct group *group)
{
	uint64_t hash = HASH_START;

	group_for_each(term, group)
		hash = hash_text(hash_number(hash, term->value.number), term->value.text ?: "");
	return hash;
}

int group_compare(const struct group *a, const struct group *b)
{
	int order = compare_keys(a, b) ?: COMPARE(a->overflow, b->overflow);

	for (size_t i = 0; !order && i < a->count; i++)
		order = value_compare(&a->terms[i].value, &b->terms[i].value);
	return order;
}

json_t *group_to_json(const struct group *group)
{
	json_t *object = json_object();

	group_for_each(term, group)
		json_put(&object, term->value.name, value_to_json(&term->value));
	if (group->overflow)
		json_put(&object, "overflow", json_true());
	return object;
}

static void read_term(struct json_reader *reader, const char *name, struct group *group)
{
	scoped(value_clear) struct value value = {};

	/* A term's value is a number or a string. Other members are marks, such as "overflow". */
	if (json_is_boolean(json_object_get(reader->object, name)))
		return;
	value_from_json(reader, name, &value);
	if (!reader->err)
		reader->err = group_add(group, name, value.number, value.text);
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
		json_refuse(reader, key, "an object with the values of --by");
}
