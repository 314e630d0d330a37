/* Which events "profile --prog" takes as its metrics, and their perf events on each CPU. */
#pragma once

#include "util/perf/counters/counter.h"
#include "util/perf/counters/open.h"

/*
 * Appends the events of a -e list as metrics: named as in the table of metrics, hardware ones in
 * kernel mode only, none twice. Refuses what cannot be read around a program, and too many.
 */
int prog_metrics_parse(const char *pmu_root, const char *text, counter_list *list);

/* Fails, pointing to cpu-clock, if one of them needs a PMU and there is none. */
int prog_metrics_check(const counter_list *list);

/* The probes take these two from the clock and from the task, which costs less than an event. */
bool prog_metric_is_clock(const struct counter *metric);
bool prog_metric_is_switches(const struct counter *metric);

/* A bit for each metric that has perf events. */
uint32_t prog_metrics_event_mask(const counter_list *list);

/* One metric on one CPU. */
struct prog_event {
	int fd; /* or -1: the CPU is offline or unwanted, or the metric needs no event */
	struct counter_reading last;
	/* Since the last prog_events_advance. */
	uint64_t enabled_ns;
	uint64_t running_ns;
};

/* Zeroed is empty. */
struct prog_events {
	const counter_list *metrics;
	unsigned int cpu_count; /* one past the last possible CPU */
	struct cpuset opened;
	struct prog_event *events; /* at metric * cpu_count + cpu */
};

int prog_events_init(struct prog_events *events, const counter_list *list);

/*
 * Opens and closes events so that they are on the online CPUs among wanted, which is NULL for all.
 * Returns 1 if that changed anything.
 */
int prog_events_follow_cpus(struct prog_events *events, const struct cpuset *wanted);

/* Sets each event's times to those since the last call. */
int prog_events_advance(struct prog_events *events);
void prog_events_clear(struct prog_events *events);
