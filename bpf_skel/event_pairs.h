/*
 * Event pairs: from one tracepoint to the next hit of another on the same thread. A second
 * beginning makes the first a missed call. An end without a beginning is not a call.
 */
#pragma once

#include "bpf_skel/core/call.h"

#define X86_IN_COMPAT_SYSCALL 0x2 /* TS_COMPAT */
#define ARM64_32BIT_TASK (1UL << 22) /* TIF_32BIT */

/* For an end of the pair that picks one system call out of all, its number. */
__s64 pair_begin_syscall;
__s64 pair_end_syscall;

/* The record of raw_syscalls:sys_enter, and of sys_exit. */
struct syscall_record {
	__u64 header;
	__s64 number;
};

shared_inline void pair_event(void *ctx, bool begins)
{
	struct hit hit = { .plain = settings.plain,
			   .checks_skips = settings.preempts,
			   .ctx = ctx,
			   .current = bpf_get_current_task_btf(),
			   .site = settings.pair_site };
	struct tally tally;
	struct call *call;

	if (!hit_open(&hit, !begins)) {
		if (begins)
			call_miss_if_no_room(&hit);
		return;
	}
	if (unlikely(hit.state->in_pair_probe)) {
		if (begins)
			call_miss(&hit, CELL_MISSED);
		return;
	}
	call = &hit.state->pair;
	hit.state->in_pair_probe = true;
	barrier();
	if (begins) {
		call_drop(hit.state, call, hit.generation, CELL_MISSED);
		if (call_begin(&hit, call))
			call_start(call);
	} else {
		call_finish(&hit, call, false, &tally);
		call->start_ns = 0;
	}
	barrier();
	hit.state->in_pair_probe = false;
}

/* The events of single system calls leave out the 32-bit ones, which have other numbers. */
shared_inline bool in_32_bit_syscall(void)
{
	struct task_struct *current = bpf_get_current_task_btf();

#ifdef __TARGET_ARCH_x86
	return current->thread_info.status & X86_IN_COMPAT_SYSCALL;
#else
	return current->thread_info.flags & ARM64_32BIT_TASK;
#endif
}

shared_inline bool is_syscall(const struct syscall_record *record, __s64 number)
{
	return record->number == number && !in_32_bit_syscall();
}

SEC("?deferred")
int ptool_raw_begin(void *ctx)
{
	pair_event(ctx, true);
	return 0;
}

SEC("?deferred")
int ptool_raw_end(void *ctx)
{
	pair_event(ctx, false);
	return 0;
}

/* The rest go through perf, where returning 0 would hide the event from everyone else. */
SEC("?deferred")
int ptool_begin(void *ctx)
{
	pair_event(ctx, true);
	return 1;
}

SEC("?deferred")
int ptool_end(void *ctx)
{
	pair_event(ctx, false);
	return 1;
}

SEC("?deferred")
int ptool_sys_begin(void *ctx)
{
	if (is_syscall(ctx, pair_begin_syscall))
		pair_event(ctx, true);
	return 1;
}

SEC("?deferred")
int ptool_sys_end(void *ctx)
{
	if (is_syscall(ctx, pair_end_syscall))
		pair_event(ctx, false);
	return 1;
}

/* Run by ptool, with an open perf event of one system call. Returns that call's number. */
SEC("?raw_tp")
int BPF_PROG(ptool_syscall, __u32 event_fd)
{
	struct perf_event *event = object_of(event_fd);
	struct syscall_metadata *syscall = BPF_CORE_READ(event, tp_event, data);

	return BPF_CORE_READ(syscall, syscall_nr);
}
