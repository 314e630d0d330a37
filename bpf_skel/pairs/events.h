/*
 * A pair of any two events, which are tracepoints or USDT probes. An event is paired with the next
 * hit of the other on the same thread, or with the same key.
 */
#pragma once

#include "bpf_skel/core/syscalls.h"
#include "bpf_skel/pairs/pair.h"

/* For each keyed pair, the ends that found no beginning. */
__u64 lone_ends[PAIR_NUMBERS];

shared_inline void begin_by_key(struct hit *hit)
{
	bool wanted = current_is_wanted();
	struct keyed_call *entry;
	__u64 key = 0, tag = 0;
	int index;

	/* A beginning that is not wanted gets an entry too, which keeps its end from others. */
	if (values_key(hit, false, &key)) {
		tag = keyed_tag(hit->site, key);
		index = keyed_open(tag, hit->generation);
	} else {
		index = keyed_spare();
	}
	entry = keyed_entry(index);
	if (unlikely(!entry)) {
		hit->has_no_room = wanted;
		return;
	}
	if (wanted)
		keyed_note_owner(index, entry);
	if (wanted && keyed_begin(hit, entry)) {
		keyed_note_stacks(hit->ctx, index, hit->in_user_code);
		call_start(hit, &entry->call);
	}
	keyed_publish(index, tag, entry, hit->generation);
}

shared_inline void end_by_key(struct hit *hit)
{
	__u64 key = 0;

	if (values_key(hit, true, &key) && keyed_finish(hit, keyed_tag(hit->site, key)))
		return;
	if (hit->generation < GENERATIONS)
		__sync_fetch_and_add(&lone_ends[loaded_constant(PAIR_NUMBER)], 1);
}

shared_inline bool pair_by_key(void *ctx, void *source, bool in_user_code)
{
	struct hit hit = keyed_hit(ctx, bpf_get_current_task_btf());

	hit.source = source;
	hit.in_user_code = in_user_code;
	if (hit.generation == GENERATION_STOPPED)
		return false;
	if (loaded_constant(PAIR_ENDS))
		end_by_key(&hit);
	if (loaded_constant(PAIR_BEGINS))
		begin_by_key(&hit);
	return hit.has_no_room;
}

shared_inline bool pair_by_thread(void *ctx, void *source, bool in_user_code)
{
	struct hit hit = thread_hit(ctx, !in_user_code);

	hit.source = source;
	hit.in_user_code = in_user_code;
	hit.checks_skips &= !in_user_code;
	if (loaded_constant(PAIR_ENDS) && thread_enter(&hit, false)) {
		thread_end(&hit, loaded_constant(PAIR_SLOT));
		thread_leave(&hit);
	}
	if (loaded_constant(PAIR_BEGINS) && thread_enter(&hit, true)) {
		thread_begin(&hit, loaded_constant(PAIR_SLOT));
		thread_leave(&hit);
	}
	return hit.has_no_room;
}

/* True if a call began and found no room. */
shared_inline bool pair_event(void *ctx, void *source, bool in_user_code)
{
	if (loaded_constant(PAIR_IS_KEYED))
		return pair_by_key(ctx, source, in_user_code);
	return pair_by_thread(ctx, source, in_user_code);
}

/* The events of single system calls leave out the 32-bit ones, which have other numbers. */
shared_inline bool is_other_syscall(const __u64 *record)
{
	if (!loaded_constant(PAIR_SYSCALL))
		return false;
	return record[1] + 1 != loaded_constant(PAIR_SYSCALL) || in_32_bit_syscall();
}

SEC("?deferred")
int ptool_event(void *ctx)
{
	if (!is_other_syscall(ctx) && unlikely(pair_event(ctx, ctx, false)))
		count_without_room();
	return KEEP_EVENT;
}

/* Run by ptool, with an open perf event of one system call. Returns that call's number. */
SEC("?raw_tp")
int BPF_PROG(ptool_syscall, __u32 event_fd)
{
	struct perf_event *event = object_of(event_fd);
	struct syscall_metadata *syscall = BPF_CORE_READ(event, tp_event, data);

	return BPF_CORE_READ(syscall, syscall_nr);
}
