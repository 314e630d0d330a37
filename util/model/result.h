/*
 * What a run or an interval measured. Engines and sinks fill it in, util/render writes it, and it
 * mirrors the JSON result. It owns all that it points to; zeroed is empty.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/base/vec.h"
#include "util/model/histogram.h"

enum group_key {
	GROUP_NONE,
	GROUP_PID,
	GROUP_TID,
	GROUP_COMM,
	GROUP_CPU,
	GROUP_CGROUP,
};

/* Whose calls a series holds under --by. */
struct group {
	enum group_key key;
	bool overflow; /* all the groups past the limit; id and text are unset */
	uint64_t id; /* the pid, tid or CPU */
	char *text; /* the task name or cgroup path; for a pid or tid, its task name or NULL */
};

struct slow_call {
	uint64_t duration_ns;
	uint64_t time_ns; /* when it began, on CLOCK_MONOTONIC */
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu;
	char comm[COMM_SIZE];
	VEC(char *) stack; /* innermost caller first */
};

/* One counter of a BPF program, summed over its runs and scaled for multiplexing. */
struct series_counter {
	char *name;
	uint64_t value;
	double counted_share; /* 1 unless it was multiplexed */
};

struct series {
	char *name;
	struct group group;
	/* These three add up to the calls that began. */
	uint64_t count;
	uint64_t missed;
	uint64_t unfinished;
	uint64_t total_ns;
	uint64_t min_ns;
	uint64_t max_ns;
	struct histogram buckets;
	uint64_t *linear_rows; /* result.linear.rows counters, or NULL while all are 0 */
	VEC(struct slow_call) slowest; /* slowest first */
	char *module; /* profile; or NULL */
	uint64_t self_ns; /* profile */
	uint64_t recursive_ns; /* profile: calls inside one of the same function, not in total_ns */
	uint32_t program_id; /* --prog; else 0 */
	VEC(struct series_counter) counters; /* profile --prog */
};

/* A match of a glob that could not be traced. */
struct skipped {
	char *name;
	char *reason;
};

typedef VEC(struct skipped) skipped_list;

struct result {
	char command[16];
	char engine[16];
	char kernel[65];
	uint64_t elapsed_ns;
	uint64_t lost_events;
	uint64_t interval; /* counted from 1 under -i; else 0 */
	uint64_t start_ns; /* under -i, from the start of the run to that of the interval */
	uint64_t tracer_cost_ns; /* profile: what tracing adds to each call */
	struct linear_scale linear;
	uint32_t slowest_limit; /* --slowest: how many calls a function keeps, over all groups */
	VEC(struct series) series;
	skipped_list skipped;
	VEC(struct result) runs; /* --repeat */
};

/* Appends an empty series; or returns NULL with the error recorded. Earlier ones may move. */
struct series *result_add_series(struct result *result, const char *name);
void result_set_engine(struct result *result, const char *engine);

int skipped_add(skipped_list *list, const char *name, const char *reason);
int skipped_add_all(skipped_list *list, const skipped_list *from);

/* These free the contents and leave the struct empty. */
void skipped_clear(skipped_list *list);
void slow_call_clear(struct slow_call *call);
void series_clear(struct series *series);
void result_clear(struct result *result);

/* As in --by and JSON. */
const char *group_key_name(enum group_key key);

/* GROUP_NONE if there is no such key. */
enum group_key group_key_find(const char *name);
