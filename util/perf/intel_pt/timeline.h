/* What happened to CPUs or threads, for looking up by time. */
#pragma once

#include <stdint.h>

#include "util/base/vec.h"

/* Something that happened to a CPU or a thread, its subject. */
struct timeline_entry {
	int32_t subject;
	int32_t pid, tid; /* of a switch: who runs from now on, or -1 if not said */
	uint64_t when;
};

/* Sorted by subject, then by when. */
typedef VEC(struct timeline_entry) timeline;

/* Must follow the last addition, and precede the first lookup. */
void timeline_sort(timeline *line);

/* The subject's last entry at or before when, or NULL. */
const struct timeline_entry *timeline_last(const timeline *line, int32_t subject, uint64_t when);

/* Its first one after when, or NULL. */
const struct timeline_entry *timeline_next(const timeline *line, int32_t subject, uint64_t when);
