/* A hybrid CPU has a PMU for each kind of core, and a plain "cycles" opens on only one kind. */
#include "util/perf/counters/counter.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/perf/counters/lookup.h"

static bool is_generic(const struct counter *counter)
{
	return counter_is_hardware(counter) && !*counter->pmu;
}

static bool runs_on_any_core(const struct counter *group, size_t count)
{
	bool generic = false;

	for (size_t i = 0; i < count; i++) {
		if (group[i].has_cpus)
			return false;
		generic |= is_generic(&group[i]);
	}
	return generic;
}

/* Returns the event's new name, in which the modifiers follow the last slash. */
static char *move_to_kind(struct counter *counter, const struct counter *kind)
{
	const char *name = counter->name, *colon = strchrnul(name, ':');

	if (counter->attr.type == PERF_TYPE_RAW)
		counter->attr.type = kind->attr.type;
	else
		counter->attr.config |= (uint64_t)kind->attr.type << PERF_PMU_TYPE_SHIFT;
	memcpy(counter->pmu, kind->pmu, sizeof(counter->pmu));
	return text_format("%s/%.*s/%s", kind->pmu, (int)(colon - name), name,
			   colon + (*colon == ':'));
}

/* kind is NULL to copy the group as it is. */
static int copy_group(counter_list *list, const struct counter *group, size_t count,
		      const struct counter *kind)
{
	size_t leader = list->count;

	for (size_t i = 0; i < count; i++) {
		struct counter *copy = vec_add(list);

		if (!copy)
			return -ENOMEM;
		*copy = group[i];
		copy->leader = leader;
		if (kind) {
			copy->has_cpus = true;
			copy->cpus = kind->cpus;
		}
		if (kind && is_generic(copy))
			copy->name = move_to_kind(copy, kind);
		else
			copy->name = strdup(copy->name);
		if (!copy->name)
			return fail_nomem();
	}
	return 0;
}

static bool has_any(const struct counter *kind, const struct cpuset *cpus)
{
	cpuset_for_each(cpu, &kind->cpus) {
		if (cpuset_has(cpus, cpu))
			return true;
	}
	return false;
}

int hybrid_expand(const char *pmu_root, const struct cpuset *cpus, counter_list *events)
{
	static const char *const names[] = { "cpu_core", "cpu_atom", "cpu_lowpower" };
	scoped(counters_clear) counter_list kinds = {};
	scoped(counters_clear) counter_list expanded = {};
	int err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (pmu_add_events(pmu_root, names[i], "", &kinds) == -ENOMEM)
			return -ENOMEM;
	}
	if (kinds.count < 2)
		return 0;
	for (size_t first = 0, count; !err && first < events->count; first += count) {
		const struct counter *group = &events->items[first];

		for (count = 1; first + count < events->count && group[count].leader == first;)
			count++;
		if (!runs_on_any_core(group, count)) {
			err = copy_group(&expanded, group, count, NULL);
			continue;
		}
		vec_for_each(kind, &kinds) {
			if (!err && has_any(kind, cpus))
				err = copy_group(&expanded, group, count, kind);
		}
	}
	counters_clear(events);
	*events = expanded;
	expanded = (counter_list){};
	return err;
}
