/* The maps, programs and stacks of --slowest and --slower. */
#include "util/bpf/object/needs.h"

#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/number.h"
#include "util/bpf/object/stack_names.h"
#include "util/bpf/object/task_stacks.h"
#include "util/probe/inside.h"

#define SLOWEST_BYTES_MAX (UINT64_C(256) << 20)
#define RING_BYTES_MIN (UINT64_C(2) << 20)
#define SLOWER_RING_BYTES (UINT64_C(16) << 20)

/* A list of n takes about n * ln(calls / n) calls, most of them before ptool can wake. */
#define MESSAGES_PER_RECORD 8

/* Whether a thread can be inside a user function at the start, which only its stack would show. */
static bool needs_snapshots_at_start(const struct latency_config *config)
{
	if (!inside_is_possible(config->tasks))
		return false;
	vec_for_each(probe, &config->probes->probes) {
		if (probe->kind == PROBE_USER)
			return true;
	}
	return false;
}

unsigned int slow_calls_stack_needs(const struct latency_config *config)
{
	unsigned int needs = needs_snapshots_at_start(config) ? STACKS_PRESENT : 0;

	if (!slow_calls_wanted(config))
		return needs;
	vec_for_each(probe, &config->probes->probes) {
		needs |= probe->kind == PROBE_USER ? STACKS_USER : STACKS_USER | STACKS_KERNEL;
		needs |= probe->kind == PROBE_BLOCK ? STACKS_ANY_USER : 0;
	}
	return needs;
}

static uint32_t ring_bytes(const struct object *object)
{
	const struct tracker_settings *settings = &object->settings;
	uint64_t records = (uint64_t)settings->sites * settings->cpus * settings->slow_records;
	uint64_t wanted = records * MESSAGES_PER_RECORD * sizeof(struct slow_message);
	uint64_t bytes = settings->sends_slower ? SLOWER_RING_BYTES : RING_BYTES_MIN;

	while (bytes < MIN(wanted, SLOW_RING_BYTES_MAX))
		bytes *= 2;
	return bytes;
}

/* A map that the run does not use is not made. */
static void make_map_if(struct bpf_map *map, bool used, uint32_t entries)
{
	bpf_map__set_autocreate(map, used);
	bpf_map__set_max_entries(map, used ? entries : 0);
}

int slow_calls_configure(const struct object *object)
{
	const struct tracker_settings *settings = &object->settings;
	const struct latency_config *config = object->config;
	const struct tracker_bpf *skeleton = object->skeleton;
	uint32_t lists = object->slow_generations * settings->sites * settings->cpus;
	uint32_t record_bytes = slow_record_bytes(object->values.settings.kept_size);
	bool wanted = slow_calls_wanted(config);

	if ((uint64_t)lists * config->slowest * record_bytes > SLOWEST_BYTES_MAX)
		return fail(
			E2BIG,
			"--slowest %u would take more than %s of kernel memory; ask for fewer calls or functions",
			config->slowest, format_size(SLOWEST_BYTES_MAX).text);
	bpf_map__set_value_size(skeleton->maps.slow_records, record_bytes);
	bpf_map__set_value_size(skeleton->maps.open_calls, record_bytes);
	make_map_if(skeleton->maps.slow_floors, config->slowest, lists);
	make_map_if(skeleton->maps.slow_records, config->slowest, lists * settings->slow_records);
	make_map_if(skeleton->maps.slow_messages, wanted, ring_bytes(object));
	make_map_if(skeleton->maps.thinned_counts, settings->sends_slower, settings->cpus);
	make_map_if(skeleton->maps.open_calls, wanted, OPEN_CALLS_MAX);
	bpf_program__set_autoload(skeleton->progs.ptool_open_calls, wanted);
	task_stacks_configure(object, slow_calls_stack_needs(config) != 0);
	return 0;
}
