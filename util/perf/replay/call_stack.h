/* A sample's stack as frames: its call chain, its unwound user stack, and what is inlined there. */
#pragma once

#include "util/perf/machine/machine.h"
#include "util/perf/report/report.h"
#include "util/symbols/unwind.h"

/* Set machine and options, and leave the rest zero. */
struct call_stacks {
	struct machine *machine;
	const struct report_options *options;
	struct map instructions; /* the frames at each address that was seen */
	struct map frames; /* each distinct one */
	report_stack stack; /* of the last sample */
};

/* Fills in stacks->stack. A sample with no chain gives the frames of its own address. */
int call_stack_read(struct call_stacks *stacks, const struct task_view *task,
		    const struct sample *sample);
void call_stacks_clear(struct call_stacks *stacks);

/*
 * The sample's user frames, innermost first; none if it has no copy of its stack. A frame's owner
 * is its struct binary, or NULL if nothing is mapped there.
 */
size_t user_stack_unwind(const struct recording *recording, const struct task_view *task,
			 const struct sample *sample,
			 struct unwind_frame frames[UNWIND_FRAMES_MAX]);

/* What was mapped at an address in a mode such as PERF_RECORD_MISC_USER; or NULL. */
static inline const struct mapping *mapping_in_mode(const struct machine *machine,
						    const struct task_view *task, uint64_t time,
						    uint8_t mode, uint64_t address)
{
	if (mode == PERF_RECORD_MISC_KERNEL)
		return space_find(&machine->kernel, time, address);
	return mode == PERF_RECORD_MISC_USER ? space_find(task->space, time, address) : NULL;
}

/* The letter that perf shows for a mode. */
static inline char level_of_mode(uint8_t mode)
{
	static const char levels[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
		[PERF_RECORD_MISC_KERNEL] = 'k',
		[PERF_RECORD_MISC_USER] = '.',
		[PERF_RECORD_MISC_GUEST_KERNEL] = 'g',
		[PERF_RECORD_MISC_GUEST_USER] = 'u',
	};

	return levels[mode & PERF_RECORD_MISC_CPUMODE_MASK] ?: 'H';
}

/* As the binary of an address that is in none. */
#define UNKNOWN_DSO "[unknown]"
