/* What the kernel says of one CPU's trace buffer. Emptying the buffer zeroes the counts. */
#pragma once

#include "util/ftrace/session/session.h"

struct buffer_stats {
	uint64_t waiting; /* records */
	uint64_t given_out; /* to any reader */
	uint64_t lost; /* for lack of room */
	uint64_t now_ns; /* on the trace clock, if that counts time */
	bool counts_time;
};

int buffer_stats_read(const struct session *session, uint32_t cpu, struct buffer_stats *stats);
