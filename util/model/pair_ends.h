/* How well the two events of each pair found each other, over all its series. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/base/vec.h"

struct json_reader;
struct json_t;

struct pair_ends {
	char *name;
	uint64_t beginnings;
	uint64_t without_end; /* of those */
	uint64_t without_beginning; /* ends; only --key counts them */
};

/* It owns its names; zeroed is empty. */
typedef VEC(struct pair_ends) pair_ends_list;

/* Adds the counts to those of the same name, or appends a copy. */
int pair_ends_add(pair_ends_list *list, const struct pair_ends *ends);
int pair_ends_merge(pair_ends_list *into, const pair_ends_list *from);
void pair_ends_clear(pair_ends_list *list);

struct pair_warning {
	char text[256];
};

/* What to say after the pair's name if most of its beginnings found no end. Else it is empty. */
struct pair_warning pair_ends_warning(const struct pair_ends *ends);

/* NULL if memory runs out. */
struct json_t *pair_ends_to_json(const pair_ends_list *list);

/* Reads the member called key, which may be absent. */
void pair_ends_from_json(struct json_reader *reader, const char *key, pair_ends_list *list);
