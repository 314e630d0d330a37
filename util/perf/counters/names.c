/* The events that have the same name on every machine: hardware, cache, software and raw ones. */
#include "util/perf/counters/lookup.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "util/base/macros.h"
#include "util/base/text.h"
#include "util/model/metric.h"

#define SUGGESTION_EDITS 2

struct named_event {
	char name[32];
	uint32_t type;
	uint64_t config;
};

/* perf's names, other than those in the table of metrics. */
static const struct named_event plain_events[] = {
	{ "cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
	{ "cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES },
	{ "cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES },
	{ "branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES },
	{ "bus-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES },
	{ "stalled-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
	{ "idle-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
	{ "stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
	{ "idle-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
	{ "ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES },
	{ "faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS },
	{ "minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "alignment-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS },
	{ "emulation-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS },
	{ "cgroup-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES },
	{ "dummy", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY },
};

static const char *const caches[] = {
	[PERF_COUNT_HW_CACHE_L1D] = "L1-dcache", [PERF_COUNT_HW_CACHE_L1I] = "L1-icache",
	[PERF_COUNT_HW_CACHE_LL] = "LLC",	 [PERF_COUNT_HW_CACHE_DTLB] = "dTLB",
	[PERF_COUNT_HW_CACHE_ITLB] = "iTLB",	 [PERF_COUNT_HW_CACHE_BPU] = "branch",
	[PERF_COUNT_HW_CACHE_NODE] = "node",
};

/* By operation, then by result. */
static const char *const accesses[][PERF_COUNT_HW_CACHE_RESULT_MAX] = {
	[PERF_COUNT_HW_CACHE_OP_READ] = { "loads", "load-misses" },
	[PERF_COUNT_HW_CACHE_OP_WRITE] = { "stores", "store-misses" },
	[PERF_COUNT_HW_CACHE_OP_PREFETCH] = { "prefetches", "prefetch-misses" },
};

/* All the named events in turn. False past the last. */
static bool event_at(size_t index, struct named_event *event)
{
	size_t cache, operation, outcome;

	for (const struct metric *metric = metrics; metric->name; metric++, index--) {
		if (index)
			continue;
		*event = (struct named_event){ .type = metric->type, .config = metric->config };
		snprintf(event->name, sizeof(event->name), "%s", metric->name);
		return true;
	}
	if (index < ARRAY_SIZE(plain_events)) {
		*event = plain_events[index];
		return true;
	}
	index -= ARRAY_SIZE(plain_events);
	outcome = index % ARRAY_SIZE(*accesses);
	operation = index / ARRAY_SIZE(*accesses) % ARRAY_SIZE(accesses);
	cache = index / ARRAY_SIZE(*accesses) / ARRAY_SIZE(accesses);
	if (cache >= ARRAY_SIZE(caches))
		return false;
	event->type = PERF_TYPE_HW_CACHE;
	event->config = CACHE_CONFIG(cache, operation, outcome);
	snprintf(event->name, sizeof(event->name), "%s-%s", caches[cache],
		 accesses[operation][outcome]);
	return true;
}

int counters_list_generic(int (*visit)(void *context, const char *name), void *context)
{
	struct named_event event;
	int err = 0;

	for (size_t i = 0; !err && event_at(i, &event); i++)
		err = visit(context, event.name);
	return err;
}

static int folded(char c)
{
	return c == '_' ? '-' : tolower((unsigned char)c);
}

static bool same_name(const char *a, const char *b)
{
	for (; *a && folded(*a) == folded(*b); a++)
		b++;
	return !*a && !*b;
}

bool names_find_raw(const char *name, uint64_t *config)
{
	const char *digits = name + (text_starts_with(name, "r0x") ? 3 : 1);
	size_t length = name[0] == 'r' ? strlen(digits) : 0;

	if (!length || length > 16 || strspn(digits, "0123456789abcdefABCDEF") != length)
		return false;
	*config = strtoull(digits, NULL, 16);
	return true;
}

bool names_find(const char *name, struct counter *counter)
{
	struct named_event event;
	bool found = false;

	for (size_t i = 0; !found && event_at(i, &event); i++)
		found = same_name(name, event.name);
	if (!found) {
		event.type = PERF_TYPE_RAW;
		found = names_find_raw(name, &event.config);
	}
	if (found) {
		counter->attr.type = event.type;
		counter->attr.config = event.config;
	}
	return found;
}

bool names_of(uint32_t type, uint64_t config, char *name, size_t size)
{
	struct named_event event;
	bool found = false;

	/*
	 * The first match is the usual name, and later ones are aliases. For a cache event the last
	 * match is wanted: perf's name, which comes after the metric's.
	 */
	for (size_t i = 0; event_at(i, &event); i++) {
		if (event.type != type || event.config != config ||
		    (found && type != PERF_TYPE_HW_CACHE))
			continue;
		snprintf(name, size, "%s", event.name);
		found = true;
	}
	return found;
}

bool names_suggest(const char *name, char *nearest, size_t size)
{
	unsigned int best = SUGGESTION_EDITS + 1;
	struct named_event event;

	for (size_t i = 0; event_at(i, &event); i++) {
		unsigned int edits = text_distance(name, event.name, SUGGESTION_EDITS);

		if (edits < best && edits < strlen(event.name)) {
			best = edits;
			snprintf(nearest, size, "%s", event.name);
		}
	}
	return best <= SUGGESTION_EDITS;
}
