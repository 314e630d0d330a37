/* Whose calls a series holds under --by: a value for each key. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/model/group_key.h"

struct json_reader;
struct json_t;

/* Written in place of each value of the overflow group. */
#define GROUP_OVERFLOW_TEXT "(overflow)"

/* One key, and its value. */
struct group_term {
	enum group_key key;
	uint64_t id; /* unless the key's values are text */
	char *text; /* if they are */
};

/* Zeroed is no group: the series holds all calls. It owns its strings. */
struct group {
	struct group_term terms[GROUP_TERMS_MAX];
	size_t count;
	bool overflow; /* all the groups past the limit; the terms have keys, but no values */
	char *task_name; /* of the pid or tid, or NULL. It does not tell groups apart */
};

#define group_for_each(term, group) \
	for (__auto_type term = (group)->terms; (term) < (group)->terms + (group)->count; (term)++)

/* As in --by and JSON. */
const char *group_key_name(enum group_key key);

/* By name, in any case. GROUP_NONE if there is no such key. */
enum group_key group_key_find(const char *name);

/* Whether the key's values are text rather than numbers. */
bool group_key_is_text(enum group_key key);

/* Whether the key's values are ids of tasks, which mean nothing in another run. */
bool group_key_is_task_id(enum group_key key);

/* Appends a term, with a copy of text unless that is NULL. */
int group_add(struct group *group, enum group_key key, uint64_t id, const char *text);

/* into is empty. */
int group_copy(struct group *into, const struct group *from);
void group_clear(struct group *group);

/* Keeps the keys, and drops their values. Without keys it does nothing. */
void group_make_overflow(struct group *group);

/* Takes out the pid and the tid, and keeps the other terms. */
void group_drop_task_ids(struct group *group);

bool group_has_task_id(const struct group *group);
bool group_same_keys(const struct group *a, const struct group *b);

/* For sorting. 0 means that they are the same group. */
int group_compare(const struct group *a, const struct group *b);

/* An object with a member for each term, such as { "comm": "dd" }. NULL if memory runs out. */
struct json_t *group_to_json(const struct group *group);

/* Reads such an object from the member called key. Terms with unknown keys are ignored. */
void group_from_json(struct json_reader *reader, const char *key, struct group *group);
