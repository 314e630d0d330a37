/* Gives each disk and lock a subject, and keeps what ptool needs to name it. */
#pragma once

#include "bpf_skel/pairs/pair.h"

#define SUBJECT_TRIES 16

/* Its size is set for each run. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct subject);
} subjects SEC(".maps");

/* Set in what subject_find() returns, if the caller must describe the subject. */
#define SUBJECT_IS_NEW (1 << 16)

/* The subject that has this key, which is made if need be; SUBJECT_OTHER if there is no room. */
__noinline int subject_find(__u32 site, __u64 key)
{
	__u64 tag = keyed_tag(site, key);

#pragma nounroll
	for (__u32 i = 0; i < SUBJECT_TRIES; i++) {
		__u32 index = ((tag >> (64 - SUBJECT_BITS)) + i) % (1 << SUBJECT_BITS);
		struct subject *subject = bpf_map_lookup_elem(&subjects, &(__u32){ index });
		__u64 seen;

		if (!subject)
			break;
		seen = READ_ONCE(subject->key);
		if (!seen)
			seen = __sync_val_compare_and_swap(&subject->key, 0, tag);
		if (!seen)
			return (index + 1) | SUBJECT_IS_NEW;
		if (seen == tag)
			return index + 1;
	}
	return SUBJECT_OTHER;
}

/* The description to fill in, for what subject_find() returned; NULL if it has one. */
shared_inline struct subject *new_subject(int found)
{
	__u32 index = (__u16)found - 1;

	return found & SUBJECT_IS_NEW ? bpf_map_lookup_elem(&subjects, &index) : NULL;
}
