/* Sets of CPUs, and the "0-3,8" lists that users and sysfs write them in. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CPUSET_MAX 8192

/* Zeroed is empty. */
struct cpuset {
	uint64_t words[CPUSET_MAX / 64];
};

static inline bool cpuset_has(const struct cpuset *set, unsigned int cpu)
{
	return cpu < CPUSET_MAX && (set->words[cpu / 64] >> cpu % 64 & 1);
}

static inline void cpuset_add(struct cpuset *set, unsigned int cpu)
{
	set->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

/* The lowest member that is at least from, or -1. */
int cpuset_next(const struct cpuset *set, int from);
unsigned int cpuset_count(const struct cpuset *set);

/* The highest member, or -1. */
int cpuset_last(const struct cpuset *set);

#define cpuset_for_each(cpu, set) \
	for (int cpu = cpuset_next(set, 0); (cpu) >= 0; (cpu) = cpuset_next(set, (cpu) + 1))

/* Adds the list's CPUs to set. */
int cpuset_parse(const char *list, struct cpuset *set);

/* The set as a malloc'ed list, or NULL. */
char *cpuset_format(const struct cpuset *set);

/* These three replace the set. A file may hold an empty list. */
int cpuset_read(const char *path, struct cpuset *set);
int cpuset_online(struct cpuset *set);
int cpuset_possible(struct cpuset *set);
