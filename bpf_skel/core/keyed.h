/*
 * The open calls that are paired by a key, and so can end in any task or interrupt.
 *
 * A call lies in one of the KEYED_WAYS entries that follow the hash of its site and key. That hash
 * is the entry's tag, and whoever exchanges the tag has the entry to itself. There is no lock, so
 * a probe can interrupt another. The kernel's hash maps would refuse it then.
 */
#pragma once

#include "bpf_skel/core/call.h"

/* The low bits of a tag are flags. A free entry has the tag 0. */
#define KEYED_BUSY 1ULL /* somebody is writing the entry; without a hash, its call is ending */
#define KEYED_UNCOUNTED 2ULL /* it only shows that the key is known, and gives way to any other */
#define KEYED_FLAGS (KEYED_BUSY | KEYED_UNCOUNTED)

struct keyed_call {
	struct call call;
	struct call_owner owner; /* zeros unless something asks for it */
	__u32 stage; /* for the kind of call to use */
	__u32 is_wanted; /* likewise */
};

/* Both are sized for each run. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u64));
} keyed_tags SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct keyed_call);
} keyed_calls SEC(".maps");

/* No key has needed more ways so far, so a search can stop there. */
__u64 keyed_ways_used;

shared_inline __u64 keyed_tag(__u32 site, __u64 key)
{
	__u64 hash = (key + site * 0xd6e8feb86659fd93ULL) * GOLDEN_RATIO_64;

	return (hash & ~KEYED_FLAGS) | (KEYED_FLAGS + 1);
}

shared_inline __u64 keyed_home(__u64 tag)
{
	return tag >> (64 - KEYED_BITS);
}

/* The tags from this entry's on; NULL if there is no such entry. */
shared_inline __u64 *keyed_tags_at(__u64 index)
{
	__u64 *tags;

	/* Older verifiers check even the functions that nothing calls, against the map's size. */
	if (!settings.has_keys)
		return NULL;
	tags = bpf_map_lookup_elem(&keyed_tags, &(__u32){ 0 });
	if (!tags)
		return NULL;
	/* The verifier wants these very registers to be checked before they are added. */
	barrier_var(tags);
	barrier_var(index);
	if (index >= KEYED_ENTRIES)
		return NULL;
	barrier_var(index);
	return tags + index;
}

/* NULL for the index -1. */
shared_inline struct keyed_call *keyed_entry(int index)
{
	return bpf_map_lookup_elem(&keyed_calls, &index);
}

/* The index of the entry that has the tag; or -1. */
__noinline int keyed_find(__u64 tag)
{
	const __u64 *tags = keyed_tags_at(keyed_home(tag));

	if (!tags)
		return -1;
#pragma unroll
	for (__u64 way = 0; way < KEYED_WAYS; way++) {
		if (way >= READ_ONCE(keyed_ways_used))
			break;
		if ((READ_ONCE(tags[way]) ^ tag) <= KEYED_FLAGS)
			return keyed_home(tag) + way;
	}
	return -1;
}

/* Gives up a busy entry. The exchange lets nobody see the tag before what was written. */
shared_inline void keyed_set_tag(int index, __u64 tag)
{
	__u64 *stored = keyed_tags_at((__u32)index);

	if (stored)
		__sync_lock_test_and_set(stored, tag);
}

/* Makes the entry that has the tag busy, under a new one. Its index; or -1. */
shared_inline int keyed_seize(__u64 tag, __u64 busy_tag)
{
	int index = keyed_find(tag);
	__u64 *stored = index < 0 ? NULL : keyed_tags_at((__u32)index);
	__u64 expected;

	if (!stored)
		return -1;
	expected = tag | (READ_ONCE(*stored) & KEYED_UNCOUNTED);
	return __sync_val_compare_and_swap(stored, expected, busy_tag) == expected ? index : -1;
}

/*
 * A busy entry for a call that can't be kept, so that it is missed in the right group; or -1.
 * keyed_publish() frees it again.
 */
__noinline int keyed_spare(void)
{
#pragma nounroll
	for (int index = KEYED_FIRST_SPARE; index < KEYED_ENTRIES; index++) {
		__u64 *stored = keyed_tags_at(index);

		if (stored && !__sync_val_compare_and_swap(stored, 0, KEYED_BUSY))
			return index;
	}
	return -1;
}

/* A new, busy entry for a tag that has none; or what keyed_spare() returns. */
__noinline int keyed_add(__u64 tag)
{
	__u64 *tags = keyed_tags_at(keyed_home(tag));

	if (!tags)
		return -1;
#pragma nounroll
	for (__u64 i = 0; i < 2 * KEYED_WAYS; i++) {
		__u64 *stored = &tags[i % KEYED_WAYS], seen = READ_ONCE(*stored);
		bool gives_way = i >= KEYED_WAYS && (seen & KEYED_FLAGS) == KEYED_UNCOUNTED;

		if (!seen || gives_way) {
			__u64 found;

			if (unlikely(i >= READ_ONCE(keyed_ways_used)))
				raise_atomically(&keyed_ways_used, i + 1);
			found = __sync_val_compare_and_swap(stored, seen, tag | KEYED_BUSY);
			if (found == seen)
				return keyed_home(tag) + i % KEYED_WAYS;
			seen = found;
		}
		/* Another CPU is beginning a call with this very key. */
		if ((seen ^ tag) <= KEYED_FLAGS)
			break;
	}
	return keyed_spare();
}

/* Forgets an owner that the kernel has freed, whose memory would give its group a wrong name. */
shared_inline void keyed_check_owner(struct keyed_call *entry)
{
	struct task_struct *task = (struct task_struct *)entry->owner.task;

	if (task && (__u32)BPF_CORE_READ(task, pid) != entry->owner.global_tid)
		entry->owner.task = 0;
}

/* Ends the call of a busy entry, if it has one, without a duration. */
__noinline int keyed_drop(int index, __u32 generation, __u32 outcome)
{
	struct keyed_call *entry = keyed_entry(index);

	if (!settings.has_keys || !entry || !entry->call.start_ns)
		return 0;
	keyed_check_owner(entry);
	call_drop_for(entry->owner.task, &entry->call, generation, outcome);
	entry->call.start_ns = 0;
	return 0;
}

/* A busy entry for a call that begins; or -1. A call that the key still has is missed. */
shared_inline int keyed_open(__u64 tag, __u32 generation)
{
	int index = keyed_seize(tag, tag | KEYED_BUSY);

	if (index < 0)
		return keyed_add(tag);
	keyed_drop(index, generation, CELL_MISSED);
	return index;
}

/* Follows keyed_open() or keyed_add(), once the entry is filled in. */
shared_inline void keyed_publish(int index, __u64 tag, const struct keyed_call *entry,
				 __u32 generation)
{
	if (unlikely(index >= KEYED_FIRST_SPARE)) {
		keyed_drop(index, generation, CELL_MISSED);
		tag = 0;
	} else if (!entry->call.start_ns) {
		tag |= KEYED_UNCOUNTED;
	}
	keyed_set_tag(index, tag);
}

/* Ends the call that has the tag. False if there is none. */
shared_inline bool keyed_finish(struct hit *hit, __u64 tag)
{
	int index = keyed_seize(tag, KEYED_BUSY);
	struct keyed_call *entry;
	struct tally tally;

	if (index < 0)
		return false;
	entry = keyed_entry(index);
	if (entry && entry->call.start_ns) {
		hit->now_ns = bpf_ktime_get_ns();
		keyed_check_owner(entry);
		hit->owner = &entry->owner;
		call_finish(hit, &entry->call, false, &tally);
		entry->call.start_ns = 0;
	}
	keyed_set_tag(index, 0);
	return true;
}

static long sweep_keyed(__u32 index, const __u32 *generation)
{
	const __u64 *tag = keyed_tags_at(index);

	if (tag && *tag)
		keyed_drop(index, *generation, CELL_UNFINISHED);
	return 0;
}

/* Once the probes have stopped. */
shared_inline void keyed_sweep(__u32 generation)
{
	if (settings.has_keys)
		bpf_loop(KEYED_ENTRIES, sweep_keyed, &generation, 0);
}
