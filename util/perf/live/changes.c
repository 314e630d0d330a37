#include "util/perf/live/changes.h"

#include <string.h>
#include <time.h>

#include "util/base/cpuset.h"
#include "util/base/error.h"
#include "util/perf/sampling/ring.h"
#include "util/sys/hotplug.h"
#include "util/sys/sys.h"

#define RING_BYTES (128 << 10)

struct held_change {
	uint64_t time_ns;
	uint64_t serial;
	struct perf_event_header *record;
};

struct changes {
	int epoll;
	struct hotplug *hotplug; /* or NULL */
	VEC(struct ring) rings; /* by CPU */
	VEC(struct held_change) held;
	uint64_t serial;
	bool lost;
};

static void close_ring(struct ring *ring)
{
	if (!ring->control)
		return;
	ring_unmap(ring);
	close_fd(&ring->fd);
}

/* Build ids are not asked for: some kernels then garble the records of other tools. */
static int open_ring(struct changes *changes, int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.mmap = 1,
		.mmap2 = 1,
		.comm = 1,
		.task = 1,
		.watermark = 1,
		.wakeup_watermark = 1,
	};
	autoclose int fd = sys_perf_event_open(&attr, -1, cpu, -1);
	struct ring ring = { cpu, fd };

	/* The CPU has just gone offline. */
	if (fd == -ENODEV)
		return 0;
	while (changes->rings.count <= (size_t)cpu) {
		if (!vec_add(&changes->rings))
			return -ENOMEM;
	}
	if (fd < 0)
		return fail(-fd, "cannot follow what processes map: %m");
	if (wake_set_add(&changes->epoll, fd) || ring_map(&ring, RING_BYTES, 0))
		return fail(errno, "cannot follow what processes map: %m");
	close_ring(&changes->rings.items[cpu]);
	changes->rings.items[cpu] = ring;
	take_fd(&fd);
	return 0;
}

static int open_rings(struct changes *changes)
{
	struct cpuset online;
	int err;

	changes->epoll = -1;
	if (hotplug_open(&changes->hotplug) == 0)
		wake_set_add(&changes->epoll, hotplug_fd(changes->hotplug));
	err = cpuset_online(&online);
	if (err)
		return err;
	cpuset_for_each(cpu, &online) {
		err = open_ring(changes, cpu);
		if (err)
			return err;
	}
	return 0;
}

int changes_open(struct changes **result)
{
	struct changes *changes = calloc(1, sizeof(*changes));
	int err;

	if (!changes)
		return fail_nomem();
	err = open_rings(changes);
	if (err)
		changes_close(changes);
	else
		*result = changes;
	return err;
}

void changes_close(struct changes *changes)
{
	if (!changes)
		return;
	vec_for_each(ring, &changes->rings)
		close_ring(ring);
	vec_for_each(change, &changes->held)
		free(change->record);
	vec_free(&changes->rings);
	vec_free(&changes->held);
	hotplug_close(changes->hotplug);
	close_fd(&changes->epoll);
	free(changes);
}

int changes_fd(const struct changes *changes)
{
	return changes->epoll;
}

/* A record's last word is its time. */
static void hold(void *context, const struct perf_event_header *record)
{
	struct changes *changes = context;
	const uint64_t *end = (const void *)((const char *)record + record->size);
	struct held_change change = { end[-1], changes->serial++, malloc(record->size) };

	if (change.record && vec_push(&changes->held, change) == 0) {
		memcpy(change.record, record, record->size);
		return;
	}
	free(change.record);
	changes->lost = true;
}

static int by_time(const void *left, const void *right)
{
	const struct held_change *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->serial, b->serial);
}

/* The kernel ends a CPU's event for good when it goes offline. */
static int follow_new_cpus(struct changes *changes)
{
	struct hotplug_event event;
	int err = 0;

	while (!err && changes->hotplug && hotplug_next(changes->hotplug, &event)) {
		if (event.kind != HOTPLUG_CPU_ONLINE)
			continue;
		changes->lost = true;
		err = open_ring(changes, strtol(event.name, NULL, 10));
	}
	return err;
}

/*
 * A record from after now_ns waits for the next time. What caused it, such as the fork of its
 * process, may have been written to another CPU's ring after that one was read.
 */
int changes_read(struct changes *changes, uint64_t now_ns, change_visitor *visit, void *context)
{
	size_t kept = 0;
	int err;

	vec_for_each(ring, &changes->rings) {
		if (ring->control)
			ring_drain(ring, hold, changes);
	}
	err = follow_new_cpus(changes);
	vec_sort(&changes->held, by_time);
	vec_for_each(change, &changes->held) {
		if (err || change->time_ns > now_ns) {
			changes->held.items[kept++] = *change;
			continue;
		}
		err = visit(context, change->record, change->time_ns);
		free(change->record);
	}
	changes->held.count = kept;
	if (err || !changes->lost)
		return err;
	changes->lost = false;
	return visit(context, &(struct perf_event_header){ .type = PERF_RECORD_LOST }, now_ns);
}
