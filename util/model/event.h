/*
 * The events that the ftrace engine pushes into a sink, merged across CPUs in time order. Within
 * a task, calls nest properly: each EVENT_ENTER is closed by exactly one EVENT_RETURN, EVENT_MISSED
 * or EVENT_UNFINISHED, innermost first.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/model/shared.h"

/* One object per address, which lives as long as the engine. */
struct function {
	uint64_t address;
	const char *name;
	const char *module; /* or NULL */
	uint32_t index; /* dense, in order of first use, so that sinks can keep arrays */
};

/* Lives until its EVENT_TASK_END. Each CPU's idle task is a task of its own, with tid 0. */
struct task {
	uint32_t pid;
	uint32_t tid;
	char comm[COMM_SIZE];
	void *sink_data; /* NULL at first; the sink's to set, and to free at EVENT_TASK_END */
};

enum event_type {
	EVENT_ENTER,
	EVENT_RETURN,
	EVENT_MISSED, /* a call whose return was lost; or whose entry was, and is made up */
	EVENT_UNFINISHED, /* an open call when its task or the run ended; it can come late */
	EVENT_HIT, /* the function tracer saw a call; it has no return */
	EVENT_STACK, /* the kernel stack of this CPU's last EVENT_HIT */
	EVENT_OFF_CPU, /* the task is back on a CPU, or the run ends, after call.duration_ns away */
	EVENT_OWN_WORK, /* ptool has just taken call.duration_ns of the task's time */
	EVENT_TASK_END, /* for each task that had an event; up to a second late */
	EVENT_LOSS, /* this CPU's buffer dropped records; task is NULL */
};

/* How a time off the CPU ended. */
enum wait_end {
	WAIT_BLOCKED, /* no wake-up was seen */
	WAIT_WOKEN_BY_TASK,
	WAIT_WOKEN_BY_INTERRUPT,
	WAIT_WOKEN_BY_SOFTIRQ,
	WAIT_PREEMPTED, /* the task was runnable all along */
};

/* Its name lives as long as any task does. */
struct wait {
	uint64_t runnable_ns; /* the last part of it. Until then the task was blocked */
	const char *by_comm; /* the waker, or the task that had the CPU; or NULL */
	uint32_t by_tid;
	enum wait_end end;
};

struct call_event {
	const struct function *function;
	const struct function *caller; /* EVENT_HIT, or EVENT_ENTER with retaddr; else NULL */
	uint32_t depth; /* the task's open calls around this one */
	bool in_irq; /* the call began in a hard interrupt or an NMI */
	bool has_value;
	uint64_t start_ns;
	uint64_t duration_ns; /* EVENT_RETURN and EVENT_OFF_CPU, both less any EVENT_OWN_WORK */
	union {
		struct {
			/* If asked for, at depth 0: what tracing the calls inside it cost. */
			uint64_t tracing_ns;
			uint64_t value; /* the return value */
		};
		struct wait wait; /* EVENT_OFF_CPU, if asked for */
	};
	const char *arguments; /* "fd=0x1, flags=0" with args; else NULL */
};

struct stack_event {
	const struct function *const *frames; /* innermost first */
	uint32_t count;
};

struct event {
	enum event_type type;
	uint32_t cpu;
	uint64_t time_ns;
	struct task *task;
	uint8_t flags; /* the record's common_flags */
	uint8_t preempt_count; /* and its common_preempt_count */
	union {
		struct call_event call;
		struct stack_event stack;
		uint64_t lost; /* 0 if the kernel does not say how many */
	};
};
