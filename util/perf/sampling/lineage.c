#include "util/perf/sampling/lineage.h"

#include <sys/ioctl.h>
#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/perf/counters/open.h"
#include "util/perf/sampling/ring.h"
#include "util/sys/thread.h"

#define RING_BYTES (256 * 1024)
#define PAUSE_US 200

/* How long to go on without getting any closer. */
#define PATIENCE_NS (3 * NS_PER_SEC)

/* How long the heirs that got only some events may take to exit, while their root lives. */
#define PARTIAL_NS (50 * NS_PER_MS)

/* A clone is taken to have ended after this much CPU time, or else after this long. */
#define CLONE_TICKS 2
#define CLONE_NS (500 * NS_PER_MS)

struct root {
	pid_t tid;
	uint64_t opened_ns;
	uint64_t ticks; /* its CPU time then */
	bool settled; /* any clone that it was in then has ended */
	bool has_heirs;
	bool closed;
	VEC(int) markers;
};

struct lineage {
	const struct tasks *tasks;
	const struct lineage_ops *ops;
	void *context;
	counter_list dummy;
	VEC(struct ring) rings; /* one for each online CPU */
	VEC(struct root) roots;
	struct map by_marker; /* id -> a packed share */
	struct map by_thread; /* tid -> the same */
	size_t closings;
	bool lost_records;
	int error; /* while the rings were drained */
};

/* What a thread has of a root's events. */
struct share {
	uint32_t root; /* or 0 for nothing */
	bool whole;
};

struct marker_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t id;
};

enum verdict {
	COVERED,
	UNCOVERED,
	UNDECIDED, /* it has not run yet */
};

static struct root *root_at(const struct lineage *lineage, uint32_t number)
{
	return &lineage->roots.items[number - 1];
}

static int put_share(struct map *map, uint64_t key, struct share share)
{
	return map_put(map, key, (void *)((uintptr_t)share.root << 1 | share.whole));
}

static struct share get_share(const struct lineage *lineage, const struct map *map, uint64_t key)
{
	uintptr_t packed = (uintptr_t)map_get(map, key);

	if (!packed || root_at(lineage, packed >> 1)->closed)
		return (struct share){};
	return (struct share){ packed >> 1, packed & 1 };
}

static void close_markers(struct root *root)
{
	vec_for_each(fd, &root->markers)
		close(*fd);
	vec_free(&root->markers);
}

static void close_root(struct lineage *lineage, uint32_t number)
{
	root_at(lineage, number)->closed = true;
	close_markers(root_at(lineage, number));
	lineage->ops->close(lineage->context, number);
	lineage->closings++;
}

static void take_record(void *context, const struct perf_event_header *header)
{
	const struct marker_record *record = (const void *)header;
	struct lineage *lineage = context;
	struct share seen, known;

	lineage->lost_records |= header->type == PERF_RECORD_LOST;
	if (header->type != PERF_RECORD_SWITCH)
		return;
	seen = get_share(lineage, &lineage->by_marker, record->id);
	known = get_share(lineage, &lineage->by_thread, record->tid);
	if (!seen.root || (known.root == seen.root && known.whole))
		return;
	root_at(lineage, seen.root)->has_heirs = true;
	/* The later of two roots had already inherited from the earlier one. */
	if (known.root && known.root != seen.root) {
		close_root(lineage, MAX(known.root, seen.root));
		if (known.root < seen.root)
			return;
	}
	if (put_share(&lineage->by_thread, record->tid, seen))
		lineage->error = -ENOMEM;
}

static void drain(struct lineage *lineage)
{
	vec_for_each(ring, &lineage->rings)
		ring_drain(ring, take_record, lineage);
}

/* The rings belong to events on ptool itself, which outlast any root. */
static int open_rings(struct lineage *lineage)
{
	struct cpuset online;
	int err = cpuset_online(&online);

	if (err)
		return err;
	err = counters_parse(PMU_ROOT, "dummy:u", &lineage->dummy);
	if (err)
		return err;
	cpuset_for_each(cpu, &online) {
		const struct counter *dummy = lineage->dummy.items;
		struct ring *ring = vec_add(&lineage->rings);

		if (!ring)
			return -ENOMEM;
		*ring = (struct ring){ cpu, counter_open(dummy, &dummy->attr, 0, cpu, -1) };
		if (ring->fd < 0)
			return ring->fd;
		err = ring_map(ring, RING_BYTES, 0);
		if (err)
			return fail(-err,
				    "cannot map a ring to follow new threads: %m; raise ulimit -l");
	}
	return 0;
}

/* share is what a thread has if it has this marker. */
static int open_markers(struct lineage *lineage, struct share share)
{
	struct root *root = root_at(lineage, share.root);
	struct perf_event_attr attr = lineage->dummy.items->attr;

	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER;
	attr.sample_id_all = attr.context_switch = attr.inherit = 1;
	attr.inherit_thread = lineage->tasks->no_inherit;
	vec_for_each(ring, &lineage->rings) {
		autoclose int fd =
			counter_open(lineage->dummy.items, &attr, root->tid, ring->cpu, -1);
		uint64_t id;

		if (fd < 0)
			return fd;
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ||
		    ioctl(fd, PERF_EVENT_IOC_ID, &id))
			return fail(errno, "cannot follow the threads that task %d starts: %m",
				    root->tid);
		if (put_share(&lineage->by_marker, id, share) || vec_push(&root->markers, fd))
			return -ENOMEM;
		take_fd(&fd);
	}
	return 0;
}

static int open_root(struct lineage *lineage, pid_t tid)
{
	struct share whole = { lineage->roots.count + 1, true };
	struct root *root = vec_add(&lineage->roots);
	int err;

	if (!root || put_share(&lineage->by_thread, tid, whole))
		return -ENOMEM;
	root->tid = tid;
	err = open_markers(lineage, (struct share){ whole.root, false });
	if (!err)
		err = lineage->ops->open(lineage->context, tid, whole.root);
	if (!err)
		err = open_markers(lineage, whole);
	if (err && err != -ESRCH)
		return err;
	/* One that got nothing is kept: a process's first thread stays listed after its exit. */
	if (err && root->markers.count)
		close_root(lineage, whole.root);
	root->opened_ns = clock_now_ns();
	root->ticks = thread_progress_read(tid).ticks;
	return 0;
}

/* A root that has exited without an heir only takes up descriptors. */
static void close_barren_roots(struct lineage *lineage)
{
	for (uint32_t number = 1; number <= lineage->roots.count; number++) {
		const struct root *root = root_at(lineage, number);

		if (root->has_heirs || !root->markers.count ||
		    !thread_progress_read(root->tid).gone)
			continue;
		drain(lineage);
		if (!root->has_heirs && !root->closed &&
		    clock_now_ns() > root->opened_ns + PARTIAL_NS)
			close_root(lineage, number);
	}
}

/* A clone that was under way when a root was opened makes a thread that no listing shows yet. */
static bool settle_roots(struct lineage *lineage)
{
	bool all = true;

	vec_for_each(root, &lineage->roots) {
		struct thread_progress progress;

		if (root->closed || root->settled)
			continue;
		progress = thread_progress_read(root->tid);
		root->settled = !progress.busy || progress.ticks >= root->ticks + CLONE_TICKS ||
				clock_now_ns() > root->opened_ns + CLONE_NS;
		all &= root->settled;
	}
	return all;
}

static void close_if_hopeless(struct lineage *lineage, uint32_t number)
{
	const struct root *root = root_at(lineage, number);

	if (!thread_lives(root->tid) || clock_now_ns() > root->opened_ns + PARTIAL_NS)
		close_root(lineage, number);
}

/* Returns the thread's verdict, or an error. If it is uncovered, this also works on that. */
static int examine(struct lineage *lineage, pid_t tid)
{
	struct thread_progress progress;
	struct share share = get_share(lineage, &lineage->by_thread, tid);
	int err;

	if (share.whole)
		return COVERED;
	progress = thread_progress_read(tid);
	drain(lineage);
	share = get_share(lineage, &lineage->by_thread, tid);
	if (share.whole)
		return COVERED;
	if (share.root) {
		close_if_hopeless(lineage, share.root);
		return UNCOVERED;
	}
	if (!progress.has_run)
		return UNDECIDED;
	if (progress.gone)
		return UNCOVERED;
	err = open_root(lineage, tid);
	if (err)
		return err;
	return UNCOVERED;
}

/* Examines the threads, and leaves the undecided ones in the list. The newest will live longest. */
static int examine_all(struct lineage *lineage, pid_list *tids, size_t *uncovered)
{
	for (size_t i = tids->count; i--;) {
		int verdict = examine(lineage, tids->items[i]);

		if (verdict < 0)
			return verdict;
		*uncovered += verdict == UNCOVERED;
		if (verdict != UNDECIDED)
			tids->items[i] = tids->items[--tids->count];
	}
	return 0;
}

/* Counts what stands in the way of completeness. If nothing does, every later thread is covered. */
static int run_round(struct lineage *lineage, uint64_t deadline, size_t *obstacles)
{
	struct tasks processes = { .scope = TASKS_LISTED, .pids = lineage->tasks->pids };
	scoped(pid_list_clear) pid_list tids = {};
	size_t closings;
	int err;

	close_barren_roots(lineage);
	closings = lineage->closings;
	*obstacles = !settle_roots(lineage);
	err = tasks_current_threads(&processes, &tids);
	if (!err)
		err = examine_all(lineage, &tids, obstacles);
	while (!err && tids.count && !*obstacles && clock_now_ns() < deadline) {
		usleep(PAUSE_US);
		err = examine_all(lineage, &tids, obstacles);
	}
	drain(lineage);
	*obstacles += tids.count + (lineage->closings != closings);
	if (err)
		return err;
	return lineage->error;
}

static void lineage_clear(struct lineage *lineage)
{
	vec_for_each(root, &lineage->roots)
		close_markers(root);
	vec_for_each(ring, &lineage->rings) {
		ring_unmap(ring);
		close_fd(&ring->fd);
	}
	vec_free(&lineage->roots);
	vec_free(&lineage->rings);
	map_clear(&lineage->by_marker, NULL);
	map_clear(&lineage->by_thread, NULL);
	counters_clear(&lineage->dummy);
}

int lineage_cover(const struct tasks *tasks, const struct lineage_ops *ops, void *context,
		  bool *complete)
{
	scoped(lineage_clear) struct lineage lineage = { tasks, ops, context };
	uint64_t deadline = clock_now_ns() + PATIENCE_NS;
	size_t obstacles = SIZE_MAX, fewest = SIZE_MAX;
	int err = open_rings(&lineage);

	while (!err && obstacles && clock_now_ns() < deadline) {
		err = run_round(&lineage, deadline, &obstacles);
		if (obstacles < fewest)
			deadline = clock_now_ns() + PATIENCE_NS;
		else
			usleep(PAUSE_US);
		fewest = MIN(fewest, obstacles);
	}
	*complete = !obstacles && !lineage.lost_records;
	return err;
}
