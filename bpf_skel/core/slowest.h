/*
 * Each CPU keeps a list of the slowest calls of each site. A faster call costs one comparison.
 * A record is claimed before it is written, since a user probe can be preempted by another.
 */
#pragma once

#include "bpf_skel/core/slow_shared.h"
#include "bpf_skel/core/task.h"

#define RECORD_CLAIMED (~0ULL) /* as a duration, so that nobody else picks that record */
#define CLAIM_TRIES 4

/* For each list, the duration that a call must pass. By generation, then CPU, then site. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, __u64);
} slow_floors SEC(".maps");

/* settings.slow_records for each list. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct slow_record)); /* and the values, in each run */
} slow_records SEC(".maps");

struct fastest {
	__u32 first; /* record of the list */
	__u32 index;
	__u64 ns;
	__u64 second_ns;
};

static long compare_record(__u32 offset, struct fastest *fastest)
{
	__u32 index = fastest->first + offset;
	const struct slow_record *record = bpf_map_lookup_elem(&slow_records, &index);
	__u64 ns = record ? READ_ONCE(record->duration_ns) : RECORD_CLAIMED;

	if (ns < fastest->ns) {
		fastest->second_ns = fastest->ns;
		fastest->ns = ns;
		fastest->index = index;
	} else if (ns < fastest->second_ns) {
		fastest->second_ns = ns;
	}
	return 0;
}

/* Claims the list's fastest record for a slower call, and returns its index; or -1. */
__noinline int claim_slow_record(__u32 list, __u64 ns, __u64 *floor_ns)
{
#pragma nounroll
	for (int i = 0; floor_ns && settings.slow_records && i < CLAIM_TRIES; i++) {
		struct fastest fastest = { list * settings.slow_records, 0, RECORD_CLAIMED,
					   RECORD_CLAIMED };
		struct slow_record *record;

		/* Linux 6.1 follows one turn of a loop, and removes what that did not reach. */
		verifier_forget(fastest.ns);
		verifier_forget(fastest.second_ns);
		bpf_loop(settings.slow_records, compare_record, &fastest, 0);
		record = bpf_map_lookup_elem(&slow_records, &fastest.index);
		if (!record || ns <= fastest.ns)
			break;
		if (__sync_val_compare_and_swap(&record->duration_ns, fastest.ns, RECORD_CLAIMED) !=
		    fastest.ns)
			continue;
		*floor_ns = ns < fastest.second_ns ? ns : fastest.second_ns;
		return fastest.index;
	}
	return -1;
}

/* If the call is among the slowest, its record, which setting its duration releases. Else NULL. */
shared_inline struct slow_record *slow_record_claim(__u32 generation, __u32 site, __u64 ns)
{
	__u32 list =
		(generation * settings.cpus + bpf_get_smp_processor_id()) * settings.sites + site;
	__u64 *floor_ns = bpf_map_lookup_elem(&slow_floors, &list);
	int index;

	if (likely(!floor_ns || ns <= *floor_ns))
		return NULL;
	index = claim_slow_record(list, ns, floor_ns);
	return bpf_map_lookup_elem(&slow_records, &index);
}
