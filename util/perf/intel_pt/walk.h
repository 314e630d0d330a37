/* Follows the code from one point that the trace gives to the next, and samples it on the way. */
#pragma once

#include "util/perf/intel_pt/context.h"

/* As deep as the processor's own, which it compresses returns against. */
#define RETURN_STACK_SIZE 64

struct trace_walk {
	struct context context;
	struct sampler sampler;
	uint64_t ip;
	enum pt_exec_mode mode;
	const struct block *block; /* at ip, once a function below has stopped there */
	uint64_t returns[RETURN_STACK_SIZE];
	unsigned int return_top, return_count;
};

/* Runs up to the block whose branch needs the trace, and stops before that block. */
int walk_to_branch(struct trace_walk *walk);

/* The same, but also stops before a direct branch to target, as when that leaves a filter. */
int walk_to_exit(struct trace_walk *walk, uint64_t target);

/* Runs up to the instruction at address, which no branch that needs the trace may precede. */
int walk_to_address(struct trace_walk *walk, uint64_t address);

/* Runs walk->block, which ends in a conditional branch or a compressed return, by a TNT bit. */
int walk_take_bit(struct trace_walk *walk, bool taken);

/* Runs walk->block, whose branch leads to target. settles: this is the point that packets date. */
int walk_take_target(struct trace_walk *walk, uint64_t target, bool settles);

/* Runs walk->block, whose branch ends tracing. */
int walk_leave(struct trace_walk *walk);

/* Forgets all calls, since some of the flow is unknown. */
void walk_forget(struct trace_walk *walk);

/* Prints a line about an error here, if the options ask for errors. offset is in the stream. */
void walk_note_error(const struct trace_walk *walk, enum decode_status status, uint64_t offset);
