/*
 * The values of a call's expressions. ptool generates the code that evaluates them; see
 * util/expr/generate.h.
 *
 * A few numbers fit in the id of the call's group. For more, the call holds a block from its
 * beginning to its end. Its group's id is then a hash, and the first call of each generation to end
 * with that hash leaves its values in a table.
 */
#pragma once

#include "bpf_skel/core/task.h"
#include "bpf_skel/core/values_shared.h"

#define BLOCK_TRIES 64

const volatile struct value_settings value_settings = {};

__u64 group_values_used[GENERATIONS];

/* Both are sized for each run. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct value_block));
} value_blocks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct group_values));
} group_values SEC(".maps");

typedef long evaluator(void *source, struct task_struct *task, struct group_id *group, void *slots,
		       __u64 site);

/* NULL for the index -1. */
shared_inline struct value_block *block_at(int index)
{
	return bpf_map_lookup_elem(&value_blocks, &index);
}

/* The index of a block that was free; or -1. One owner tends to get the same block each time. */
__noinline int block_take(__u32 owner)
{
	__u32 bits = value_settings.block_bits % 32;

#pragma nounroll
	for (int i = 0; bits && i < BLOCK_TRIES; i++) {
		int index = ((owner * GOLDEN_RATIO_32 >> (32 - bits)) + i) & ((1 << bits) - 1);
		struct value_block *block = block_at(index);

		if (block && !READ_ONCE(block->is_taken) &&
		    !__sync_val_compare_and_swap(&block->is_taken, 0, 1))
			return index;
	}
	return -1;
}

/* The exchange lets the next owner write only after all that this one has read. */
shared_inline void block_free(struct value_block *block)
{
	__sync_lock_test_and_set(&block->is_taken, 0);
}

/* Runs the generated code. False if it says no, or if there is no such block. */
shared_inline bool evaluate(enum stage stage, void *source, struct task_struct *task,
			    struct group_id *group, int block_index, __u32 site)
{
	struct value_block *block = NULL;

	if (stage >= STAGE_KEY_AT_ENTRY ? value_settings.keys_have_texts : value_settings.size) {
		block = block_at(block_index);
		if (!block)
			return false;
	}
	return ((evaluator *)(long)(CALL_EVALUATE + stage))(source, task, group, block + 1, site);
}

/* Puts the values of a call's group in the table. Do it before user space learns of the call. */
shared_inline void leave_group_values(const struct call *call, const struct value_block *block,
				      __u32 generation)
{
	__u64 hash = call->group.words[0];

	if (!value_settings.group_size || !hash || generation >= GENERATIONS)
		return;
#pragma nounroll
	for (__u32 i = 0; i < GROUP_VALUES_TRIES; i++) {
		__u32 index = group_values_index(generation, hash, i);
		struct group_values *entry = bpf_map_lookup_elem(&group_values, &index);

		if (!entry || likely(READ_ONCE(entry->hash) == hash))
			return;
		if (READ_ONCE(entry->time_ns) ||
		    __sync_val_compare_and_swap(&entry->time_ns, 0, call->start_ns))
			continue;
		bpf_probe_read_kernel(entry->slots, value_settings.group_size, block->slots);
		__sync_lock_test_and_set(&entry->hash, hash);
		__sync_fetch_and_add(&group_values_used[generation % GENERATIONS], 1);
		return;
	}
}

/* For a call that ends in this generation. If this is its last use, it gives up its block. */
__noinline int values_end(const struct call *call, __u32 generation, bool is_last_use)
{
	struct value_block *block = value_settings.size && call ? block_at(call->values) : NULL;

	if (!block)
		return 0;
	leave_group_values(call, block, generation);
	if (is_last_use)
		block_free(block);
	return 0;
}

/* Copies value_settings.kept_size bytes from an open call, for util/bpf/object/values.h to read. */
shared_inline void values_copy(const struct call *call, void *into)
{
	const struct value_block *block = value_settings.kept_size ? block_at(call->values) : NULL;

	if (block)
		bpf_probe_read_kernel(into, value_settings.kept_size, block->slots);
}
