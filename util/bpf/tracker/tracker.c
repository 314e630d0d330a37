#include "util/bpf/tracker/tracker.h"

#include <inttypes.h>

#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/progress.h"
#include "util/bpf/load/support.h"
#include "util/bpf/object/needs.h"
#include "util/bpf/series/drain.h"
#include "util/expr/plan.h"
#include "util/sys/sys.h"

int tracker_load(struct tracker *tracker, const struct latency_config *config,
		 program_chooser *choose_programs)
{
	int err;

	descriptors_raise_limit();
	tracker->object.config = config;
	tracker->generation = GENERATION_WAITING;
	tracker->wake_fd = -1;
	err = object_load(&tracker->object, choose_programs);
	if (err)
		return err;
	err = series_table_open(&tracker->table, &tracker->object);
	if (err)
		return err;
	slow_calls_init(&tracker->slow, &tracker->table);
	return 0;
}

void tracker_detach(struct tracker *tracker)
{
	struct progress progress = { .total = tracker->fds.count };
	PROGRESS_STEP(&progress, "removing the probes");

	keeper_destroy(take_ptr(tracker->keeper));
	uprobes_clear(&tracker->uprobes);
	vec_for_each(link, &tracker->links)
		bpf_link__destroy(*link);
	for (; tracker->fds.count; progress.done++)
		close(tracker->fds.items[--tracker->fds.count]);
	vec_free(&tracker->links);
	vec_free(&tracker->fds);
	state_close(take_ptr(tracker->state));
}

void tracker_clear(struct tracker *tracker)
{
	tracker_detach(tracker);
	skips_clear(&tracker->skips);
	if (tracker->object.config)
		close_fd(&tracker->wake_fd);
	slow_calls_clear(&tracker->slow);
	why_places_destroy(take_ptr(tracker->places));
	stack_names_destroy(take_ptr(tracker->names));
	series_table_clear(&tracker->table);
	object_clear(&tracker->object);
}

int tracker_keep(struct tracker *tracker, int fd)
{
	if (fd < 0 || vec_push(&tracker->fds, fd) == 0)
		return fd;
	close(fd);
	return -ENOMEM;
}

int tracker_keep_link(struct tracker *tracker, struct bpf_link *link)
{
	if (!link)
		return -errno;
	if (vec_push(&tracker->links, link) == 0)
		return 0;
	bpf_link__destroy(link);
	return -ENOMEM;
}

/* Which stacks the run takes, as enum stack_needs. */
static unsigned int stack_needs(const struct latency_config *config)
{
	unsigned int needs = slow_calls_stack_needs(config);

	if (config->why)
		needs |= STACKS_KERNEL | STACKS_ANY_USER;
	if (config->plan && config->plan->names_user_symbols)
		needs |= STACKS_USER;
	vec_for_each(probe, &config->probes->probes)
		needs |= probe->kind == PROBE_LOCKS ? STACKS_KERNEL : 0;
	return needs;
}

/*
 * The kernel's symbols are read here, since that would hold up an interval later, and since they
 * include the programs only once those are attached.
 */
int tracker_prepare_stacks(struct tracker *tracker)
{
	const struct latency_config *config = tracker->object.config;
	unsigned int needs = stack_needs(config);
	int err;

	if (!needs)
		return 0;
	err = stack_names_create(&tracker->object, needs, &tracker->names);
	if (err)
		return err;
	if (tracker->table.subjects)
		subjects_use_stacks(tracker->table.subjects, tracker->names);
	tracker->object.values.stacks = tracker->names;
	if (config->why)
		err = why_places_create(&tracker->table, tracker->names, &tracker->places);
	if (err)
		return err;
	err = wake_set_add(&tracker->wake_fd, stack_names_fd(tracker->names));
	if (err)
		return err;
	err = slow_calls_open(&tracker->slow, tracker->names, needs, tracker->places);
	if (err)
		return err;
	return wake_set_add(&tracker->wake_fd, slow_calls_fd(&tracker->slow));
}

static void set_generation(struct tracker *tracker, uint32_t generation)
{
	tracker->generation = generation;
	__atomic_store_n(&tracker->object.skeleton->data->current_generation, generation,
			 __ATOMIC_SEQ_CST);
}

int tracker_start(struct tracker *tracker)
{
	int err = skips_read(&tracker->skips);

	if (!err)
		set_generation(tracker, 0);
	return err;
}

static int sweep(const struct object *object, uint64_t generation)
{
	int err = support_run(object->skeleton->progs.ptool_sweep, &generation, 1);

	if (err || !object_has_probe(object, PROBE_USER))
		return err;
	return support_run(object->skeleton->progs.ptool_user_sweep, &generation, 1);
}

/* Each call is counted in just one generation, and none is read while it can still change. */
static int end_generation(struct tracker *tracker, uint32_t next)
{
	struct object *object = &tracker->object;
	const uint64_t ended = tracker->generation;
	int err;

	set_generation(tracker, next);
	err = skips_read(&tracker->skips);
	if (err)
		return err;
	err = support_wait_for_programs();
	if (err)
		return err;
	if (next == GENERATION_STOPPED) {
		err = sweep(object, ended);
		if (err)
			return support_fail(err, "count the unfinished calls");
	}
	err = drain_tallies(object, ended, &tracker->table);
	if (err)
		return err;
	if (tracker->places)
		err = why_places_read_generation(tracker->places, ended);
	if (err)
		return err;
	err = skips_count(&tracker->skips, &tracker->table, &tracker->lost_events);
	if (err)
		return err;
	err = slow_calls_drain(&tracker->slow, ended);
	if (tracker->places)
		why_places_drop_slowest(tracker->places, ended);
	return err;
}

int tracker_collect(struct tracker *tracker)
{
	return end_generation(tracker, !tracker->generation);
}

int tracker_stop(struct tracker *tracker)
{
	PROGRESS_STEP(NULL, "reading the calls and naming their stacks");
	int err = slow_calls_stop(&tracker->slow);

	if (err)
		return err;
	return end_generation(tracker, GENERATION_STOPPED);
}

bool tracker_needs_polls(const struct tracker *tracker)
{
	return tracker->object.settings.sparse_bits || tracker->wake_fd >= 0;
}

int tracker_poll(struct tracker *tracker)
{
	int err = tracker->names ? stack_names_poll(tracker->names) : 0;

	if (err || tracker->generation >= GENERATIONS)
		return err;
	if (tracker->places)
		err = why_places_poll(tracker->places);
	if (err)
		return err;
	err = slow_calls_poll(&tracker->slow);
	if (err)
		return err;
	if (!tracker->object.settings.sparse_bits ||
	    !drain_is_due(&tracker->object, tracker->generation))
		return 0;
	return tracker_collect(tracker);
}

int tracker_take(struct tracker *tracker, const int *skipped, bool last, struct result *result)
{
	int err = slow_calls_take(&tracker->slow, last);

	if (err)
		return err;
	if (last && tracker->places)
		why_places_note_gaps(tracker->places);
	result->linear = tracker->object.config->linear;
	result->why = tracker->object.config->why;
	result->lost_events = tracker->lost_events;
	tracker->all_lost_events += tracker->lost_events;
	tracker->lost_events = 0;
	if (last && tracker->all_lost_events)
		log_note(
			"lost %" PRIu64
			" events: the kernel skipped the probes of that many calls, and does not say whose they were",
			tracker->all_lost_events);
	if (pairs_count_ends(&tracker->table, last, &result->pairs))
		return -ENOMEM;
	err = series_table_take(&tracker->table, skipped, last, result);
	if (err)
		return err;
	return slow_calls_describe(&tracker->slow, last, result);
}
