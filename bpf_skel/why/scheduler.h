/*
 * A task's time off the CPU. It is blocked from the switch to its wake-up, and runnable from then
 * until it gets a CPU again. These events fire with interrupts off, so the kernel never skips them.
 *
 * Nothing costly is done when a task goes to sleep. Its stack is still there when it wakes, and by
 * then the length of the wait is known.
 */
#pragma once

#include "bpf_skel/core/syscalls.h"
#include "bpf_skel/why/wait_end.h"

#define TASK_INTERRUPTIBLE 1

/* Debian 12's headers lack the newest, and a 32-bit task has other numbers for the oldest. */
#define SYSCALL_FUTEX_32 240
#define SYSCALL_FUTEX_TIME64_32 422
#define SYSCALL_FUTEX_WAITV 449
#define SYSCALL_FUTEX_WAIT 455

struct task_struct___waiting {
	unsigned int in_iowait : 1;
} __attribute__((preserve_access_index));

shared_inline bool in_futex_syscall(void)
{
	long number = current_syscall();

	if (number == SYSCALL_FUTEX_WAITV || number == SYSCALL_FUTEX_WAIT)
		return true;
	if (in_32_bit_syscall())
		return number == SYSCALL_FUTEX_32 || number == SYSCALL_FUTEX_TIME64_32;
	return number == __NR_futex;
}

/* Why the current task goes to sleep. */
shared_inline enum cause blocking_cause(struct task_struct *task, const struct task_clocks *clocks,
					unsigned int task_state)
{
	if (BPF_CORE_READ_BITFIELD((struct task_struct___waiting *)task, in_iowait))
		return CAUSE_IO;
	if (clocks->lock_wait.begin_ns)
		return CAUSE_LOCK;
	if ((task_state & TASK_INTERRUPTIBLE) && in_futex_syscall())
		return CAUSE_FUTEX;
	return CAUSE_SLEEP;
}

shared_inline void enter_queue(struct wait *wait, struct task_struct *task)
{
	wait->is_queued = true;
	wait->cpu = task->thread_info.cpu;
	throttling_begin(wait, task);
}

/* Runs in the waker. In an interrupt, the current task is a bystander. */
shared_inline void send_waker(void *ctx, struct task_state *sleeper, __u64 now_ns)
{
	const struct cpu_state *cpu = this_cpu();
	struct place_record *waker;
	bool is_task;

	waker = cpu ? place_open(sleeper, WHY_WAKER, CAUSE_SLEEP, now_ns) : NULL;
	if (!waker)
		return;
	if (in_interrupt_of(cpu, HARD_INTERRUPT))
		describe_interrupt(&waker->by, cpu, HARD_INTERRUPT);
	else if (in_interrupt_of(cpu, SOFT_INTERRUPT))
		describe_interrupt(&waker->by, cpu, SOFT_INTERRUPT);
	else
		describe_task(&waker->by, ACTOR_WAKER, bpf_get_current_task());
	is_task = waker->by.role == ACTOR_WAKER;
	place_take_stack(waker, ctx);
	why_record_send(waker);
	if (is_task)
		send_user_stack(sleeper, WHY_WAKER_USER_STACK);
}

/* sched_waking can fire before the task has left its CPU, and then it is never blocked. */
SEC("?deferred")
int BPF_PROG(ptool_waking, struct task_struct *task)
{
	struct task_state *state = task_state_find(task);
	struct wait *wait;
	__u64 now_ns, ns;

	if (likely(!state))
		return 0;
	wait = &state->clocks.wait;
	if (!wait->begin_ns || wait->runnable_ns)
		return 0;
	now_ns = bpf_ktime_get_ns();
	ns = time_between(wait->begin_ns, now_ns);
	wait->weight_ns = wait_weight(&state->clocks, ns, now_ns);
	wait->is_sampled = wait->weight_ns != ns;
	if (wait->weight_ns) {
		send_waker(ctx, state, now_ns);
		/* The task cannot run before that is done, so it was not waiting for a CPU. */
		now_ns = bpf_ktime_get_ns();
	}
	wait->runnable_ns = now_ns;
	return 0;
}

/* By sched_wakeup it is settled on which CPU the task waits. */
SEC("?deferred")
int BPF_PROG(ptool_wakeup, struct task_struct *task)
{
	struct task_state *state = task_state_find(task);

	if (unlikely(state) && state->clocks.wait.begin_ns && !state->clocks.wait.is_queued)
		enter_queue(&state->clocks.wait, task);
	return 0;
}

/* The current task begins a wait. task_state is 0 if it stays runnable. */
__noinline int leave_cpu(struct task_state *state, __u32 task_state, __u64 now_ns)
{
	struct task_struct *current = bpf_get_current_task_btf();
	struct wait *wait;

	if (!state)
		return 0;
	wait = &state->clocks.wait;
	*wait = (struct wait){ .begin_ns = now_ns };
	if (task_state) {
		wait->cause = blocking_cause(current, &state->clocks, task_state);
		return 0;
	}
	wait->runnable_ns = now_ns;
	enter_queue(wait, current);
	return 0;
}

SEC("?deferred")
int BPF_PROG(ptool_switch, bool preempted, struct task_struct *previous, struct task_struct *next,
	     unsigned int previous_state)
{
	struct task_state *state = state_if_in_call(previous);
	__u64 now_ns = bpf_ktime_get_ns();
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return 0;
	/* A task that is preempted on its way to sleep has a state, but stays runnable. */
	if (state)
		leave_cpu(state, preempted ? 0 : previous_state, now_ns);
	state = task_state_find(next);
	if (state && state->clocks.wait.begin_ns)
		end_wait(state, next, cpu, now_ns);
	end_turn(cpu, previous, next, now_ns);
	return 0;
}

/*
 * A call in user code goes on after a wait, and changes its user stack. So this runs as soon as a
 * task is back on a CPU: at an event from Linux 6.16 on, and before that at a kprobe.
 */
shared_inline int task_resumes(void)
{
	struct task_state *state = task_state_find(bpf_get_current_task_btf());

	if (state)
		send_wanted_user_stack(state);
	return 0;
}

SEC("?raw_tp")
int ptool_resume(void *ctx)
{
	return task_resumes();
}

SEC("?kprobe")
int ptool_resume_kp(void *ctx)
{
	return task_resumes();
}
