/* The present stacks of any thread, whether it sleeps or runs. */
#pragma once

#include "bpf_skel/core/slow_shared.h"
#include "util/base/clock.h"
#include "util/bpf/object/object.h"

/* How long one round of snapshots may wait, in all, for the threads that are running. */
#define SNAPSHOTS_WAIT_NS (100 * NS_PER_MS)

/* Before the object is loaded: says whether the run will take any. */
void task_stacks_configure(const struct object *object, bool wanted);

/*
 * A malloc'ed snapshot; or NULL if the thread is gone or the kernel refuses. A running thread is
 * interrupted for it. Its stacks are empty if that takes until the deadline, and over 2 ms.
 */
struct task_snapshot *task_stacks_take(const struct object *object, pid_t tid,
				       uint64_t deadline_ns);
