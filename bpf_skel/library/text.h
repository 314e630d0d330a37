/* Strings: reading, matching and hashing them. */
#pragma once

#include "bpf_skel/core/values.h"

/* Sized for each run. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct glob_table);
} globs SEC(".maps");

/* Completes a slot whose text has been written. */
shared_inline void text_close(struct text_slot *slot, __u64 length, __u16 marks)
{
	barrier_var(length);
	if (length > TEXT_MAX)
		return;
	*(__u64 *)&slot->text[length] = 0;
	slot->header.length = length;
	slot->header.state = SLOT_READ | SLOT_TEXT | marks;
}

/* Reads at most limit bytes. The slot stays empty if that fails. */
__noinline int expr_string(struct text_slot *slot, __u64 address, __s64 limit, __u64 is_user)
{
	/* One byte more than is kept shows that the string was cut. */
	__u64 size = (limit > TEXT_MAX ? TEXT_MAX + 1 : limit) + 1;
	long copied;

	barrier_var(size);
	if (!slot || !size || size > TEXT_MAX + 2)
		return 0;
	if (is_user || (__s64)address >= 0)
		copied = bpf_probe_read_user_str(slot->text, size, (const void *)address);
	else
		copied = bpf_probe_read_kernel_str(slot->text, size, (const void *)address);
	if (copied > TEXT_MAX + 1)
		text_close(slot, TEXT_MAX, SLOT_CUT_END);
	else if (copied > 0)
		text_close(slot, copied - 1, 0);
	return 0;
}

__noinline __u64 expr_match(const struct text_slot *slot, __u32 index)
{
	const struct glob_table *glob = bpf_map_lookup_elem(&globs, &index);
	__u64 state = 1;

	if (!slot || !glob)
		return 0;
#pragma nounroll
	for (__u64 i = 0; i < TEXT_MAX; i++) {
		__u8 byte = slot->text[i];

		if (!byte)
			break;
		state = (state << 1 & glob->accepts[byte]) | (state & glob->loops);
	}
	return state & glob->final;
}

shared_inline __u64 hash_word(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * GOLDEN_RATIO_64 + value_settings.seed;
	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93ULL;
	return hash ^ hash >> 32;
}

shared_inline __u64 hash_header(__u64 hash, const union slot_header *header)
{
	return hash_word(hash ^ value_settings.seed, header->word);
}

__noinline int expr_hash_number(__u64 *hash, const struct number_slot *slot)
{
	if (hash && slot)
		*hash = hash_word(hash_header(*hash, &slot->header), slot->number);
	return 0;
}

__noinline int expr_hash_text(__u64 *hash, const struct text_slot *slot)
{
	__u64 sum;

	if (!hash || !slot)
		return 0;
	sum = hash_header(*hash, &slot->header);
#pragma nounroll
	for (__u64 i = 0; i < TEXT_MAX / sizeof(__u64); i++) {
		if (i * sizeof(__u64) >= READ_ONCE(slot->header.length))
			break;
		sum = hash_word(sum, slot->words[i]);
	}
	*hash = sum;
	return 0;
}
