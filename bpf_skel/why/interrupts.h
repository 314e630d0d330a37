/* The time that hard and soft interrupts take from a task. */
#pragma once

#include "bpf_skel/why/cpu.h"

struct irqaction {
	const char *name;
} __attribute__((preserve_access_index));

shared_inline int interrupt_begins(enum interrupt_level level, const char *name, __u32 number)
{
	struct task_state *state = state_if_in_call(bpf_get_current_task_btf());
	struct cpu_state *cpu;

	if (state)
		span_open(&state->clocks, &state->clocks.interrupts[level]);
	cpu = this_cpu();
	if (cpu)
		cpu->interrupts[level] = (struct interrupt){ bpf_get_current_task(), name, number };
	return 0;
}

/* The place is the interrupt itself. What the task was doing has no bearing on it. */
shared_inline void charge_interrupt(struct task_state *state, const struct cpu_state *cpu,
				    enum interrupt_level level)
{
	__u64 now_ns = bpf_ktime_get_ns();
	__u64 ns = span_close(&state->clocks, &state->clocks.interrupts[level], CAUSE_IRQ, now_ns);
	__u64 weight_ns = place_weight(LANE_OF_INTERRUPTS, ns, now_ns);
	struct place_record *place;

	place = weight_ns ? place_open(state, WHY_PLACE, CAUSE_IRQ, now_ns) : NULL;
	if (!place)
		return;
	place_set_time(place, ns, weight_ns);
	describe_interrupt(&place->by, cpu, level);
	why_record_send(place);
}

shared_inline int interrupt_ends(enum interrupt_level level)
{
	struct task_state *state = task_state_find(bpf_get_current_task_btf());
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return 0;
	if (state && state->clocks.interrupts[level].begin_ns)
		charge_interrupt(state, cpu, level);
	cpu->interrupts[level].task = 0;
	return 0;
}

SEC("?raw_tp")
int BPF_PROG(ptool_irq_in, int irq, struct irqaction *action)
{
	return interrupt_begins(HARD_INTERRUPT, BPF_CORE_READ(action, name), irq);
}

/* x86's local timer and its interrupts between CPUs have no handler, and events of their own. */
SEC("?raw_tp")
int BPF_PROG(ptool_vector_in, int vector)
{
	return interrupt_begins(HARD_INTERRUPT, NULL, vector);
}

SEC("?raw_tp")
int ptool_irq_out(void *ctx)
{
	return interrupt_ends(HARD_INTERRUPT);
}

SEC("?raw_tp")
int BPF_PROG(ptool_soft_in, unsigned int number)
{
	return interrupt_begins(SOFT_INTERRUPT, NULL, number);
}

SEC("?raw_tp")
int ptool_soft_out(void *ctx)
{
	return interrupt_ends(SOFT_INTERRUPT);
}
