/* The types that a field of a series can have, for the table in series_fields.c. */
#pragma once

#include "util/model/json.h"
#include "util/model/result.h"

/* A field that is being written. */
struct field_value {
	const char *key;
	const void *member;
	const struct result *result;
};

/* One field of two series that are being merged. */
struct field_merge {
	void *into;
	const void *from;
	bool into_has_calls; /* timed ones, before the merge */
	bool from_has_calls;
	size_t linear_rows;
};

/* An operation is NULL where there is nothing to do. copy and merge can only lack memory. */
struct field_type {
	void (*clear)(void *member);
	/* A field that says what the series is of has copy. One that counts calls has merge. */
	int (*copy)(void *into, const void *from);
	int (*merge)(const struct field_merge *merge);
	/* Not needed by a figure. */
	void (*write)(json_t **object, const struct field_value *value);
	void (*read)(struct json_reader *reader, const char *key, void *member);
};

extern const struct field_type field_text; /* char * */
extern const struct field_type field_id; /* uint32_t */
extern const struct field_type field_group; /* struct group */
extern const struct field_type field_sum; /* uint64_t */
extern const struct field_type field_minimum; /* uint64_t, over the timed calls */
extern const struct field_type field_maximum; /* uint64_t */
extern const struct field_type field_derived; /* no member: a figure computed from the others */
extern const struct field_type field_counters; /* series_counter_list */
extern const struct field_type field_histogram; /* struct histogram */
extern const struct field_type field_linear_rows; /* uint64_t * */
extern const struct field_type field_slow_calls; /* slow_call_list */
extern const struct field_type field_why; /* struct why; in why_json.c */
