/* Whose calls a series holds under --by: a value for each key. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/model/shared.h"
#include "util/model/value.h"

struct json_reader;
struct json_t;

/* Written in place of each value of the overflow group. */
#define GROUP_OVERFLOW_TEXT "(overflow)"

/* The same for the group that counts the calls that --if left out. */
#define GROUP_FILTERED_TEXT "(filtered)"

/* One key, and its value. */
struct group_term {
	enum group_key key; /* follows from the value's name */
	struct value value;
};

/* Zeroed is no group: the series holds all calls. It owns its strings. */
struct group {
	struct group_term terms[GROUP_TERMS_MAX];
	size_t count;
	bool overflow; /* all the groups past the limit; each value is GROUP_OVERFLOW_TEXT */
	char *task_name; /* of the pid or tid, or NULL. It does not tell groups apart */
};

#define group_for_each(term, group) \
	for (__auto_type term = (group)->terms; (term) < (group)->terms + (group)->count; (term)++)

/* Of a built-in key, as in --by and JSON. */
const char *group_key_name(enum group_key key);

/* The built-in key of that name; else GROUP_EXPRESSION. */
enum group_key group_key_find(const char *name);

/* Whether the key's values are ids of tasks, which mean nothing in another run. */
bool group_key_is_task_id(enum group_key key);

/* Appends a term, with a copy of text unless that is NULL. */
int group_add(struct group *group, const char *name, int64_t number, const char *text);

/* into is empty. */
int group_copy(struct group *into, const struct group *from);
void group_clear(struct group *group);

/* Keeps the keys, and drops their values. Without keys it does nothing. */
int group_make_overflow(struct group *group);

/* Takes out the pid and the tid, and keeps the other terms. */
void group_drop_task_ids(struct group *group);

bool group_has_task_id(const struct group *group);
bool group_same_keys(const struct group *a, const struct group *b);

/* Equal for equal groups. */
uint64_t group_hash(const struct group *group);

/* For sorting. 0 means that they are the same group. */
int group_compare(const struct group *a, const struct group *b);

/* An object with a member for each term, such as { "comm": "dd" }. NULL if memory runs out. */
struct json_t *group_to_json(const struct group *group);

/* Reads such an object from the member called key. */
void group_from_json(struct json_reader *reader, const char *key, struct group *group);
