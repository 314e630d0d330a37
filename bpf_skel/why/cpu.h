/* What each CPU has been doing, as far as that names who is to blame for another task's time. */
#pragma once

#include "bpf_skel/core/places.h"

/* An interrupt that is being handled. */
struct interrupt {
	__u64 task; /* that it has interrupted; 0 if there is none. PREEMPT_RT preempts soft ones */
	const char *name; /* in the kernel's memory; or NULL, and then the number tells */
	__u64 number;
};

struct wait_part {
	__u64 ns;
	__u64 weight_ns; /* 0 if it is to have no place */
};

/* A wait that has just ended, on its way to becoming places. */
struct ended_wait {
	struct wait_part blocked;
	struct wait_part throttled;
	struct wait_part runqueue;
	__s64 frames_size;
	__u64 frames[PLACE_FRAMES_MAX];
};

struct cpu_state {
	struct interrupt interrupts[INTERRUPT_LEVELS];
	__u64 task; /* that has it, for other CPUs to read; or 0 */
	__u64 switched_ns; /* when that got it */
	/* The last task that kept the CPU for long. */
	__u64 turn_begin_ns;
	__u64 turn_end_ns;
	struct actor turn_holder;
	struct ended_wait ended_wait;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct cpu_state);
} cpu_states SEC(".maps");

shared_inline struct cpu_state *this_cpu(void)
{
	return bpf_map_lookup_elem(&cpu_states, &(__u32){ 0 });
}

shared_inline bool in_interrupt_of(const struct cpu_state *cpu, enum interrupt_level level)
{
	return cpu->interrupts[level].task == bpf_get_current_task();
}

/* An interrupt with no name has its number in place of a pid, and user space names it. */
shared_inline void describe_interrupt(struct actor *actor, const struct cpu_state *cpu,
				      enum interrupt_level level)
{
	const struct interrupt *interrupt = &cpu->interrupts[level];

	actor->role = level == HARD_INTERRUPT ? ACTOR_HARD_INTERRUPT : ACTOR_SOFT_INTERRUPT;
	actor->pid = interrupt->number;
	if (interrupt->name)
		bpf_probe_read_kernel_str(actor->name, sizeof(actor->name), interrupt->name);
}

/* The state of a task whose clocks are running, or NULL. */
shared_inline struct task_state *state_if_in_call(const struct task_struct *task)
{
	struct task_state *state = task_state_find(task);

	return state && task_has_open_calls(state) ? state : NULL;
}
