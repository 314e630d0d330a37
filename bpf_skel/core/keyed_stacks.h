/*
 * The stacks of a keyed call's beginning. Nobody knows then whether it will be slow, so under
 * --slowest and --slower every such call keeps them.
 */
#pragma once

#include "bpf_skel/core/callers.h"
#include "bpf_skel/core/user_stack_copy.h"

/* By the index of a call's entry. Both are sized for each run. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct kernel_stack);
} keyed_callers SEC(".maps");

/* A copy of a user stack is large, so several entries share the place for one. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct keyed_user_stack);
} keyed_users SEC(".maps");

shared_inline struct kernel_stack *keyed_kernel_stack(__u32 index)
{
	return settings.has_keyed_stacks ? bpf_map_lookup_elem(&keyed_callers, &index) : NULL;
}

shared_inline struct keyed_user_stack *keyed_user_stack(__u32 index)
{
	index %= KEYED_USER_STACKS;
	return settings.has_keyed_stacks ? bpf_map_lookup_elem(&keyed_users, &index) : NULL;
}

/* These two leave into as it is if the entry's call has no such stack. */
shared_inline void copy_keyed_callers(__u32 index, struct kernel_stack *into)
{
	const struct kernel_stack *kept = keyed_kernel_stack(index);

	if (kept)
		bpf_probe_read_kernel(into, sizeof(*into), kept);
}

shared_inline void copy_keyed_user_stack(__u32 index, struct user_stack *into)
{
	const struct keyed_user_stack *kept = keyed_user_stack(index);

	if (!kept || READ_ONCE(kept->holder) != index + 1)
		return;
	bpf_probe_read_kernel(into, sizeof(*into), &kept->stack);
	/* Another call has taken the place meanwhile. */
	if (READ_ONCE(kept->holder) != index + 1)
		into->size = 0;
}
