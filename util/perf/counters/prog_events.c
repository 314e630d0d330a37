/* The perf events of "profile --prog", on each CPU. */
#include "util/perf/counters/prog_metrics.h"

#include <string.h>

#include "util/base/error.h"
#include "util/model/shared.h"

int prog_events_init(struct prog_events *events, const counter_list *list)
{
	struct cpuset possible;
	int err = cpuset_possible(&possible);

	if (err)
		return err;
	*events = (struct prog_events){ .metrics = list, .cpu_count = cpuset_last(&possible) + 1 };
	events->events = calloc(PROG_METRICS_MAX * events->cpu_count, sizeof(*events->events));
	if (!events->events)
		return fail_nomem();
	for (size_t i = 0; i < PROG_METRICS_MAX * events->cpu_count; i++)
		events->events[i].fd = -1;
	return 0;
}

static int open_cpu(struct prog_events *events, unsigned int cpu)
{
	for (size_t i = 0; i < events->metrics->count; i++) {
		const struct counter *metric = &events->metrics->items[i];
		int fd = events->events[metric->leader * events->cpu_count + cpu].fd;

		if (!(prog_metrics_event_mask(events->metrics) >> i & 1) ||
		    (metric->has_cpus && !cpuset_has(&metric->cpus, cpu)))
			continue;
		fd = counter_open(metric, &metric->attr, -1, cpu, fd);
		if (fd < 0)
			return fd;
		events->events[i * events->cpu_count + cpu] = (struct prog_event){ .fd = fd };
	}
	return 0;
}

static void close_cpu(struct prog_events *events, unsigned int cpu)
{
	for (size_t i = 0; i < PROG_METRICS_MAX; i++)
		close_fd(&events->events[i * events->cpu_count + cpu].fd);
}

int prog_events_follow_cpus(struct prog_events *events, const struct cpuset *wanted)
{
	struct cpuset online, opened = {};
	int err = cpuset_online(&online);
	bool changed;

	for (unsigned int cpu = 0; !err && cpu < events->cpu_count; cpu++) {
		bool keep = cpuset_has(&online, cpu) && (!wanted || cpuset_has(wanted, cpu));

		if (keep && !cpuset_has(&events->opened, cpu))
			err = open_cpu(events, cpu);
		/*
		 * ENODEV means that the CPU is just coming or going. An event never counts again
		 * once its CPU was offline, so it is closed, and opened anew when the CPU is back.
		 */
		if (err == -ENODEV || !keep) {
			close_cpu(events, cpu);
			err = 0;
		} else {
			cpuset_add(&opened, cpu);
		}
	}
	changed = memcmp(&opened, &events->opened, sizeof(opened)) != 0;
	events->opened = opened;
	if (err)
		return err;
	return changed;
}

int prog_events_advance(struct prog_events *events)
{
	for (size_t i = 0; i < events->metrics->count * events->cpu_count; i++) {
		struct prog_event *event = &events->events[i];
		struct counter_reading now = event->last;

		if (event->fd >= 0) {
			int err = counter_read(event->fd, &now);

			if (err)
				return err;
		}
		event->enabled_ns = now.enabled_ns - event->last.enabled_ns;
		event->running_ns = now.running_ns - event->last.running_ns;
		event->last = now;
	}
	return 0;
}

void prog_events_clear(struct prog_events *events)
{
	for (unsigned int cpu = 0; events->events && cpu < events->cpu_count; cpu++)
		close_cpu(events, cpu);
	free(events->events);
	*events = (struct prog_events){};
}
