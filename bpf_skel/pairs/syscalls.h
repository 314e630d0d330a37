/* -e syscalls: each system call of a task, from sys_enter to sys_exit. */
#pragma once

#include "bpf_skel/core/syscalls.h"
#include "bpf_skel/pairs/pair.h"
#include "util/model/syscall_number.h"

/* The record of raw_syscalls:sys_enter, and of sys_exit, whose first value is the result. */
struct syscall_record {
	__u64 header;
	__s64 number;
	__u64 values[SYSCALL_ARGUMENTS];
};

shared_inline __u32 identify_syscall(__u32 number, bool is_32_bit)
{
	if (unlikely(is_32_bit))
		return syscall_id(SYSCALL_32_BIT, number);
	if (likely(number < SYSCALL_NUMBERS))
		return syscall_id(SYSCALL_NATIVE, number);
#ifdef __TARGET_ARCH_x86
	return syscall_id(SYSCALL_X32, number ^ X32_SYSCALL_BIT);
#else
	return 0;
#endif
}

/* Only a record has the arguments. Both forms of the event have the number in their second word. */
SEC("?deferred")
int ptool_sys_enter(struct syscall_record *record)
{
	struct hit hit = thread_hit(record, false);
	struct syscall_entry entry;

	if (!thread_enter(&hit, true)) {
		call_miss_if_no_room(&hit);
		return KEEP_EVENT;
	}
	hit.subject = identify_syscall(record->number, task_in_32_bit_syscall(hit.current));
	if (loaded_constant(PAIR_FILLS_SOURCE)) {
		__u64 mask = in_32_bit_syscall() ? 0xffffffff : ~0ULL;

		entry.id = hit.subject;
#pragma unroll
		for (int i = 0; i < SYSCALL_ARGUMENTS; i++)
			entry.arguments[i] = record->values[i] & mask;
	}
	hit.source = &entry;
	thread_begin(&hit, loaded_constant(PAIR_SLOT));
	thread_leave(&hit);
	return KEEP_EVENT;
}

SEC("?deferred")
int ptool_sys_exit(void *ctx)
{
	struct hit hit = thread_hit(ctx, false);
	struct pair_result end;

	if (!thread_enter(&hit, false))
		return KEEP_EVENT;
	if (loaded_constant(PAIR_FILLS_SOURCE)) {
		end.result = event_word(ctx, 1);
		/* arm64 leaves the high half of a 32-bit call's error number empty. */
		if (in_32_bit_syscall() && (__u32)end.result >= (__u32)-ERRNO_MAX)
			end.result = (__s32)end.result;
	}
	hit.source = &end;
	thread_end(&hit, loaded_constant(PAIR_SLOT));
	thread_leave(&hit);
	return KEEP_EVENT;
}
