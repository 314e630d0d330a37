/* The series of a run in user space, one per probe and group, as the kernel's tallies come in. */
#pragma once

#include "util/base/map.h"
#include "util/bpf/latency_object.h"

struct account {
	size_t probe;
	struct group_id group;
	struct series series;
	int64_t open; /* calls that began and have not ended; it outlives an interval */
	uint64_t named_ns; /* when the task had the name in series.group.text */
};

struct ledger {
	const struct latency_object *object;
	struct map by_key;
	VEC(struct account *) accounts;
	size_t groups;
	int cgroups; /* the hierarchy's root under --by cgroup; else -1 */
};

int ledger_open(struct ledger *ledger, const struct latency_object *object);
void ledger_clear(struct ledger *ledger);

/*
 * The account of a group, which is all zeros without --by. Past the limit, and for a NULL group,
 * it is the probe's overflow account. NULL if memory ran out.
 */
struct account *ledger_find(struct ledger *ledger, size_t probe, const struct group_id *group);

/* Adds counts, of which timed calls are in the buckets. */
void account_add(struct account *account, const struct call_counts *counts, uint64_t timed);

/* Keeps the latest name of a process or thread. */
int account_name(struct account *account, const char *comm, uint64_t time_ns);

/* Moves the series to result, but for those of probes whose entry in skipped is not 0. */
int ledger_take(struct ledger *ledger, const int *skipped, bool last, struct result *result);
