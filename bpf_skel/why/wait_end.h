/*
 * A task gets a CPU again, and its wait goes to its clocks, in up to three parts: blocked,
 * throttled, and waiting for the CPU. The functions are global, so that each is verified once.
 */
#pragma once

#include "bpf_skel/why/cpu.h"
#include "bpf_skel/why/throttling.h"

/* A task that has had the CPU for less is not remembered as the one that kept others waiting. */
#define LONG_TURN_NS 100000

shared_inline void charge_blocked(struct task_clocks *clocks, struct wait_part *part, __u64 now_ns)
{
	const struct wait *wait = &clocks->wait;

	part->ns = time_between(wait->begin_ns, wait->runnable_ns);
	part->weight_ns = wait->weight_ns && !wait->is_sampled ? part->ns : wait->weight_ns;
	if (part->ns)
		clock_advance(clocks, wait->cause, part->ns, now_ns);
}

shared_inline void charge_runnable(struct task_clocks *clocks, struct wait_part *part,
				   enum cause cause, __u64 now_ns)
{
	part->weight_ns = 0;
	if (!part->ns)
		return;
	clock_advance(clocks, cause, part->ns, now_ns);
	part->weight_ns = wait_weight(clocks, part->ns, now_ns);
}

/* Returns whether any part is to have a place. */
__noinline int charge_wait(struct task_state *state, struct ended_wait *ended, __u64 now_ns)
{
	struct wait *wait;
	__u64 runnable_ns;

	if (!state || !ended)
		return false;
	wait = &state->clocks.wait;
	/* The wake-up came before the switch, or a signal kept the task on its queue. */
	if (!wait->runnable_ns)
		wait->runnable_ns = wait->begin_ns;
	runnable_ns = time_between(wait->runnable_ns, now_ns);
	ended->throttled.ns = throttling_end(wait, runnable_ns);
	ended->runqueue.ns = runnable_ns - ended->throttled.ns;
	charge_blocked(&state->clocks, &ended->blocked, now_ns);
	charge_runnable(&state->clocks, &ended->throttled, CAUSE_THROTTLED, now_ns);
	charge_runnable(&state->clocks, &ended->runqueue, CAUSE_RUNQUEUE, now_ns);
	wait->begin_ns = 0;
	return ended->blocked.weight_ns || ended->throttled.weight_ns || ended->runqueue.weight_ns;
}

/*
 * The blame lies on the CPU where the task was queued, though another may have taken it over. Of
 * the task there now and the last that kept it long, it goes to the one that had more of the wait.
 */
shared_inline void blame_for_cpu(struct actor *actor, const struct wait *wait, __u64 ns,
				 __u64 now_ns)
{
	__u32 here = bpf_get_smp_processor_id(), number = wait->is_queued ? wait->cpu : here;
	const struct cpu_state *cpu =
		bpf_map_lookup_percpu_elem(&cpu_states, &(__u32){ 0 }, number);
	__u64 begin_ns = now_ns - ns, turn_begin_ns, task;

	if (!cpu)
		return;
	turn_begin_ns = cpu->turn_begin_ns > begin_ns ? cpu->turn_begin_ns : begin_ns;
	task = number == here ? bpf_get_current_task() : cpu->task;
	if (time_between(turn_begin_ns, cpu->turn_end_ns) > time_between(cpu->switched_ns, now_ns))
		*actor = cpu->turn_holder;
	else if (task)
		describe_task(actor, ACTOR_CPU_HOLDER, task);
}

__noinline int send_wait_part(struct task_state *state, const struct cpu_state *cpu,
			      const struct wait_part *part, __u32 cause, __u64 now_ns)
{
	struct place_record *place;

	if (!state || !cpu || !part || !part->weight_ns)
		return 0;
	if (cause == CAUSE_THROTTLED)
		send_limit(state);
	place = place_open(state, WHY_PLACE, cause, now_ns);
	if (!place)
		return 0;
	place_set_time(place, part->ns, part->weight_ns);
	place_set_frames(place, cpu->ended_wait.frames_size);
	bpf_probe_read_kernel(place->frames, sizeof(place->frames), cpu->ended_wait.frames);
	place->position = state->clocks.wanted_stack;
	place->was_woken = cause != CAUSE_THROTTLED && cause != CAUSE_RUNQUEUE;
	if (cause == CAUSE_LOCK)
		place->lock = state->clocks.lock;
	if (cause == CAUSE_RUNQUEUE)
		blame_for_cpu(&place->by, &state->clocks.wait, part->ns, now_ns);
	why_record_send(place);
	return 0;
}

shared_inline void end_wait(struct task_state *state, struct task_struct *task,
			    struct cpu_state *cpu, __u64 now_ns)
{
	struct ended_wait *ended = &cpu->ended_wait;

	if (likely(!charge_wait(state, ended, now_ns)))
		return;
	ended->frames_size = bpf_get_task_stack(task, ended->frames, sizeof(ended->frames), 0);
	want_user_stack(state, task);
	send_wait_part(state, cpu, &ended->blocked, state->clocks.wait.cause, now_ns);
	send_wait_part(state, cpu, &ended->throttled, CAUSE_THROTTLED, now_ns);
	send_wait_part(state, cpu, &ended->runqueue, CAUSE_RUNQUEUE, now_ns);
}

/* The current task leaves the CPU. The idle task keeps nobody waiting. */
shared_inline void end_turn(struct cpu_state *cpu, const struct task_struct *current,
			    const struct task_struct *next, __u64 now_ns)
{
	if (now_ns - cpu->switched_ns >= LONG_TURN_NS && current->pid) {
		cpu->turn_begin_ns = cpu->switched_ns;
		cpu->turn_end_ns = now_ns;
		describe_task(&cpu->turn_holder, ACTOR_CPU_HOLDER, bpf_get_current_task());
	}
	cpu->task = (__u64)next;
	cpu->switched_ns = now_ns;
}
