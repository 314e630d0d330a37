/* Timer samples, which show where a call was running. */
#pragma once

#include "bpf_skel/why/cpu.h"

SEC("?perf_event")
int ptool_sample(void *ctx)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct task_state *state = state_if_in_call(current);
	struct place_record *place;
	__u64 now_ns, weight_ns;
	struct cpu_state *cpu = this_cpu();

	/* It may have had the CPU since before the run. */
	if (cpu)
		cpu->task = bpf_get_current_task();
	/* That time has another cause. */
	if (!state || state->clocks.interrupts[SOFT_INTERRUPT].begin_ns ||
	    state->clocks.lock_wait.begin_ns)
		return 0;
	now_ns = bpf_ktime_get_ns();
	weight_ns = place_weight(LANE_OF_SAMPLES, SAMPLE_PERIOD_NS, now_ns);
	place = weight_ns ? place_open(state, WHY_PLACE, CAUSE_RUNNING, now_ns) : NULL;
	if (!place)
		return 0;
	place->ns = weight_ns;
	place->sampled = true;
	place_take_stack(place, ctx);
	place->position = want_user_stack(state, current);
	why_record_send(place);
	send_wanted_user_stack(state);
	return 0;
}
