/* The engines that measure loaded BPF programs: "profile --prog" and "latency --prog". */
#pragma once

#include "util/perf/counters/counter.h"
#include "util/model/engine.h"
#include "util/sys/tasks.h"

/*
 * The values of --prog: each a comma-separated list of ids, names, tag:HEX, pinned paths or "all".
 */
typedef VEC(const char *) prog_selectors;

/*
 * Both give a series per program. A program runs on behalf of the whole machine, so of the tasks
 * they heed only the CPUs, and refuse -p and --tid. The arguments must outlive the engine.
 */

/* Runs, time and counters. Without metrics, it picks them and says which. */
int prog_profile_create(const prog_selectors *programs, const counter_list *metrics,
			const struct tasks *tasks, struct engine **engine);

/* The distribution of run times. linear may be NULL. It can take any number of snapshots. */
int prog_latency_create(const prog_selectors *programs, const struct linear_scale *linear,
			const struct tasks *tasks, struct engine **engine);

/* Whether this user can find and measure programs; if not, the error has the remedy. */
int prog_check(void);
