/* One of the calls that --slowest keeps. */
#pragma once

#include <stdint.h>

#include "util/base/vec.h"
#include "util/model/frames.h"
#include "util/model/shared.h"

struct json_t;

struct slow_call {
	uint64_t duration_ns;
	uint64_t time_ns; /* when it began, on CLOCK_MONOTONIC */
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu;
	char comm[COMM_SIZE];
	frame_list stack; /* innermost caller first */
};

typedef VEC(struct slow_call) slow_call_list;

/* For these two, the call to fill is empty, and needs clearing even after a failure. */
int slow_call_copy(struct slow_call *into, const struct slow_call *from);
int slow_call_from_json(const struct json_t *object, struct slow_call *call);

/* NULL if memory runs out. */
struct json_t *slow_call_to_json(const struct slow_call *call);
void slow_call_clear(struct slow_call *call);
