/* A call that --slowest keeps or --slower prints. It may still be running. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/base/vec.h"
#include "util/model/frames.h"
#include "util/model/shared.h"
#include "util/model/value.h"
#include "util/model/why.h"

struct group;
struct json_t;

/* The member that marks a line of --slower among the results in a JSON file. */
#define SLOW_CALL_KEY "slow_call"

struct slow_call {
	uint64_t duration_ns; /* of an unfinished call, its age */
	uint64_t time_ns; /* when it began, on CLOCK_MONOTONIC */
	char wall_time[sizeof("2000-01-01T00:00:00.000000+00:00")]; /* the same; or empty */
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu;
	char comm[COMM_SIZE];
	bool unfinished; /* its stacks are then where its thread was, and not its callers */
	bool began_earlier; /* than the run, whose start its time and duration count from */
	char *name; /* of its function, for a call that no series holds; else NULL */
	frame_list stack; /* in the kernel; for a user function, user_stack follows */
	frame_list user_stack;
	value_list values; /* --show */
	struct call_why why;
};

/* Slowest first. */
typedef VEC(struct slow_call) slow_call_list;

/* Sets both times, for a call that began on this machine in this run. */
void slow_call_set_time(struct slow_call *call, uint64_t time_ns);

/* How many frames of its stack are not a repetition of its user stack. */
size_t slow_call_own_frames(const struct slow_call *call);

/* False if they have none. */
bool slow_call_same_stacks(const struct slow_call *a, const struct slow_call *b);

/* For these two, the call to fill is empty, and needs clearing even after a failure. */
int slow_call_copy(struct slow_call *into, const struct slow_call *from);
int slow_call_from_json(const struct json_t *object, struct slow_call *call);

/* NULL if memory runs out. */
struct json_t *slow_call_to_json(const struct slow_call *call);
void slow_call_clear(struct slow_call *call);

/* Adds copies of later calls. One that was unfinished is replaced by what became of it. */
int slow_call_list_merge(slow_call_list *into, const slow_call_list *from);
struct json_t *slow_call_list_to_json(const slow_call_list *calls);
void slow_call_list_from_json(struct json_reader *reader, const char *key, slow_call_list *calls);
void slow_call_list_clear(slow_call_list *calls);

/* A call of --slower, as it is printed. */
struct slow_call_line {
	const char *name;
	const struct group *group; /* or NULL */
	const struct slow_call *call;
	uint64_t thinned; /* the slow calls that were left out since the last line */
};

/* Takes the calls of --slower while a run goes on. -EPIPE from either ends the run quietly. */
struct slow_call_sink {
	int (*add)(struct slow_call_sink *sink, const struct slow_call_line *line);
	int (*flush)(struct slow_call_sink *sink);
};
