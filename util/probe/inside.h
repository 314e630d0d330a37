/*
 * The threads that are already inside a timed function when a run starts. No probe saw them enter,
 * so their calls are never timed, and a hung target would seem to make none.
 */
#pragma once

#include "util/probe/probe.h"
#include "util/sys/tasks.h"

/*
 * Fills in the call's stacks with the thread's present ones, if they can be had. It clears
 * *has_hit_probe if the thread is known to have met no probe. It waits no longer than the deadline.
 */
typedef int thread_reader(void *context, pid_t tid, uint64_t deadline_ns, struct slow_call *call,
			  bool *has_hit_probe);

struct inside_thread {
	const struct probe *probe;
	uint64_t switches; /* of the thread, at the start */
	struct slow_call call; /* unfinished while it is known to be inside still */
};

/* Zeroed is empty, and reads only kernel stacks, from /proc. */
struct inside {
	thread_reader *read_thread; /* or NULL */
	void *context;
	const struct probe_set *probes;
	uint64_t start_ns;
	bool was_shown; /* for its owner's use */
	bool was_described;
	VEC(struct inside_thread) threads;
};

/* Whether the run has targets that may be running before it starts. */
bool inside_is_possible(const struct tasks *tasks);

/* Call it just before measuring starts. probes must outlive inside. */
int inside_find(struct inside *inside, const struct tasks *tasks, const struct probe_set *probes);

/* Brings the calls' ages and stacks up to date. */
int inside_review(struct inside *inside);

/* Gives a result, which has its series, the threads that are still inside or explain its zeros. */
int inside_describe(struct inside *inside, struct result *result);
void inside_clear(struct inside *inside);
