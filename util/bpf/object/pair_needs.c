/* The slots that pairs take in each task, and their tables. */
#include "util/bpf/object/needs.h"

#include <sys/param.h>

#include "bpf_skel/core/slow_shared.h"
#include "bpf_skel/pairs/shared.h"
#include "util/pairs/resolve.h"

/* Room in the map of deep calls, for each slot but the first and for all of them. */
#define DEEP_CALLS_PER_SLOT 8192
#define DEEP_PAIR_CALLS_MAX 65536

_Static_assert(PAIRS_MAX == PAIR_NUMBERS, "the option's limit is that of the programs");

static uint32_t slots_taken(const struct probe *probe)
{
	if (!probe_is_pair(probe) || probe_is_keyed(probe))
		return 0;
	return probe->kind == PROBE_LOCKS ? LOCK_LEVELS : 1;
}

void pairs_choose_settings(const struct latency_config *config, struct tracker_settings *settings)
{
	bool wants_stacks = slow_calls_wanted(config);

	vec_for_each(probe, &config->probes->probes) {
		/* A task that waits for a CPU still has its stack at the end. */
		settings->has_keyed_stacks |=
			wants_stacks && probe_is_keyed(probe) && probe->kind != PROBE_RUNQUEUE;
		settings->pair_slots += slots_taken(probe);
		settings->has_keys |= probe_is_keyed(probe);
		settings->has_subjects |= probe_has_subjects(probe);
	}
}

void pairs_size_maps(const struct object *object)
{
	const struct tracker_settings *settings = &object->settings;
	const struct tracker_bpf *skeleton = object->skeleton;
	uint32_t deep_calls = bpf_map__max_entries(skeleton->maps.deep_calls), usdt_locations = 0;

	if (settings->pair_slots > 1)
		deep_calls +=
			MIN((settings->pair_slots - 1) * DEEP_CALLS_PER_SLOT, DEEP_PAIR_CALLS_MAX);
	bpf_map__set_max_entries(skeleton->maps.deep_calls, deep_calls);
	if (settings->has_keys) {
		/* The verifier thinks that a search can begin at the last entry. */
		bpf_map__set_value_size(skeleton->maps.keyed_tags,
					(KEYED_ENTRIES + KEYED_WAYS) * sizeof(__u64));
		bpf_map__set_max_entries(skeleton->maps.keyed_calls, KEYED_ENTRIES);
	}
	if (settings->has_keyed_stacks) {
		bpf_map__set_max_entries(skeleton->maps.keyed_callers, KEYED_ENTRIES);
		bpf_map__set_max_entries(skeleton->maps.keyed_users, KEYED_USER_STACKS);
	}
	if (object_has_probe(object, PROBE_BLOCK) || object_has_probe(object, PROBE_LOCKS))
		bpf_map__set_max_entries(skeleton->maps.subjects, 1 << SUBJECT_BITS);
	vec_for_each(probe, &object->config->probes->probes)
		usdt_locations += probe->begin.locations.count + probe->end.locations.count;
	bpf_map__set_max_entries(skeleton->maps.usdt_locations, MAX(usdt_locations, 1));
}

uint32_t pair_number(const struct probe_set *probes, const struct probe *pair)
{
	uint32_t number = 0;

	for (const struct probe *probe = probes->probes.items; probe < pair; probe++)
		number += probe_is_pair(probe);
	return number;
}

/* System calls go first, since the first slot is the quickest and never lacks room. */
static bool goes_before(const struct probe *a, const struct probe *b)
{
	if (a->kind == PROBE_SYSCALLS || b->kind == PROBE_SYSCALLS)
		return b->kind != PROBE_SYSCALLS;
	return a < b;
}

uint32_t pair_slot(const struct probe_set *probes, const struct probe *pair)
{
	uint32_t slot = 0;

	vec_for_each(probe, &probes->probes) {
		if (goes_before(probe, pair))
			slot += slots_taken(probe);
	}
	return slot;
}
