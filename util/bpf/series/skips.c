#include "util/bpf/series/skips.h"

#include <sys/param.h>

#include "util/base/error.h"
#include "util/bpf/load/support.h"

/* struct bpf_link_info for kprobe.multi, which Debian 12's headers lack. */
struct multi_link_info {
	uint32_t type;
	uint32_t id;
	uint32_t program_id;
	uint64_t addresses;
	uint32_t count;
	uint32_t flags;
	uint64_t missed;
};

static uint64_t program_skips(int fd)
{
	struct bpf_prog_info info = {};

	bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) });
	return info.recursion_misses;
}

static uint64_t multi_link_skips(int fd)
{
	struct multi_link_info info = {};

	bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) });
	return info.missed;
}

static uint64_t read_source(const struct skip_source *source, const uint64_t *event_misses)
{
	switch (source->kind) {
	case SKIPS_OF_PROGRAM:
	case SKIPS_OF_KPROBE:
	case SKIPS_OF_SESSION:
		return program_skips(source->fd);
	case SKIPS_OF_TRAMPOLINE:
		return program_skips(source->fd) + program_skips(source->return_fd);
	case SKIPS_OF_MULTI_LINK:
		return multi_link_skips(source->fd);
	default:
		return event_misses ? event_misses[source->fd] : 0;
	}
}

int skips_add(struct skips *skips, struct skip_source source)
{
	if (skips->started)
		source.at_start = source.latest = read_source(&source, NULL);
	return vec_push(&skips->sources, source);
}

int skips_show_to_programs(const struct object *object, const struct site *site, int return_fd)
{
	const struct tracker_bpf *skeleton = object->skeleton;
	const uint64_t arguments[] = { site_number(site), return_fd,
				       bpf_map__fd(skeleton->maps.skip_counters) };
	int err = support_run(skeleton->progs.ptool_skips, arguments, ARRAY_SIZE(arguments));

	return err ? support_fail(err, "find the kernel's count of skipped calls") : 0;
}

bool skips_are_attributable(const struct object *object)
{
	const struct tracker_settings *settings = &object->settings;

	return settings->all_tasks && !settings->has_cpus && !settings->has_cgroup &&
	       settings->grouping == GROUP_NONE;
}

int skips_read(struct skips *skips)
{
	autofree uint64_t *event_misses = NULL;
	int err = skips->state ? state_read_event_misses(skips->state, &event_misses) : 0;

	if (err)
		return err;
	vec_for_each(source, &skips->sources) {
		source->latest = read_source(source, event_misses);
		if (!skips->started)
			source->at_start = source->latest;
	}
	skips->started = true;
	return 0;
}

/* The skips of a source that the programs have counted too, as calls that lack a half. */
static uint64_t skips_noticed(const struct object *object, const struct skip_source *source)
{
	bool trampoline = source->kind == SKIPS_OF_TRAMPOLINE;
	uint64_t skips = 0;
	const struct site *first = object->sites.items + MAX(source->site, 0);
	size_t count = source->site < 0 ? object->sites.count : 1;

	for (const struct site *site = first; site < first + count; site++) {
		if (trampoline || source->kind == SKIPS_OF_KPROBE)
			skips += site->without_entry;
		if (trampoline || source->kind == SKIPS_OF_SESSION)
			skips += site->without_return;
	}
	return skips;
}

/* Since the start. A call that a trampoline never saw was skipped twice. */
static uint64_t calls_not_seen(const struct object *object, const struct skip_source *source)
{
	uint64_t skips = source->latest - source->at_start;

	if (skips)
		skips -= MIN(skips, skips_noticed(object, source));
	return source->kind == SKIPS_OF_TRAMPOLINE ? skips / 2 : skips;
}

int skips_count(struct skips *skips, struct series_table *table, uint64_t *lost_events)
{
	const struct object *object = table->object;
	uint64_t overruns =
		__atomic_load_n(&object->skeleton->bss->session_overruns, __ATOMIC_RELAXED);

	*lost_events += overruns - skips->overruns_counted;
	skips->overruns_counted = overruns;
	vec_for_each(source, &skips->sources) {
		uint64_t calls = calls_not_seen(object, source), *sum = lost_events;

		if (calls <= source->counted)
			continue;
		if (source->site >= 0 && skips_are_attributable(object)) {
			size_t probe = object->sites.items[source->site].probe;
			struct series_row *row = series_table_find(table, probe, NULL);

			if (!row)
				return -ENOMEM;
			sum = &row->series.missed;
		}
		*sum += calls - source->counted;
		source->counted = calls;
	}
	return 0;
}

void skips_clear(struct skips *skips)
{
	vec_free(&skips->sources);
}
