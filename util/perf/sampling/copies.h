/*
 * A thread that is born during set-up can end up with two copies of an event, and passes both on to
 * its children. This keeps the samples of one copy per thread, event and CPU.
 */
#pragma once

#include "util/base/map.h"
#include "util/perf/sampling/attach.h"

/* Zeroed is empty. */
struct copies {
	struct map descriptors; /* by id */
	struct map threads; /* by tid: the descriptors whose samples are kept */
};

/* The attachment must outlive copies. */
int copies_init(struct copies *copies, const struct attachment *attachment);

/* Whether to keep a sample that came with this id. */
bool copies_keep(struct copies *copies, uint32_t tid, uint64_t id);

/* The thread has exited, and another may get its number. */
void copies_forget(struct copies *copies, uint32_t tid);

void copies_clear(struct copies *copies);
