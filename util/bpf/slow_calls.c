#include "util/bpf/slow_calls.h"

#include <inttypes.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/number.h"
#include "util/bpf/support.h"
#include "util/bpf/tracker.h"
#include "util/bpf/values.h"
#include "util/sys/thread.h"

#define SLOWEST_BYTES_MAX (UINT64_C(256) << 20)
#define RING_BYTES_MIN (UINT64_C(2) << 20)
#define RING_BYTES_MAX (UINT64_C(32) << 20)
#define SLOWER_RING_BYTES (UINT64_C(16) << 20)

/* A list of n takes about n * ln(calls / n) calls, most of them before ptool can wake. */
#define MESSAGES_PER_RECORD 8
#define MESSAGES_PER_POLL 256

/* A younger call is just under way. --slower waits longer, since it will show the call's end. */
#define SLOWEST_STUCK_NS (10 * NS_PER_MS)
#define SLOWER_STUCK_NS NS_PER_SEC
#define SEARCH_PERIOD_NS (200 * NS_PER_MS)
#define STUCK_LINES_MAX 100 /* for each probe and search */

static bool wants_slow_calls(const struct latency_config *config)
{
	return config->slowest || config->slower_sink;
}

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

	if (!wants_slow_calls(config))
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

	while (bytes < MIN(wanted, RING_BYTES_MAX))
		bytes *= 2;
	return bytes;
}

/* A map that the run does not use is not made. */
static void size_map(struct bpf_map *map, bool used, uint32_t entries)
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
	bool wanted = wants_slow_calls(config);

	if ((uint64_t)lists * config->slowest * record_bytes > SLOWEST_BYTES_MAX)
		return fail(
			E2BIG,
			"--slowest %u would take more than %s of kernel memory; ask for fewer calls or functions",
			config->slowest, format_size(SLOWEST_BYTES_MAX).text);
	bpf_map__set_value_size(skeleton->maps.slow_records, record_bytes);
	bpf_map__set_value_size(skeleton->maps.open_calls, record_bytes);
	size_map(skeleton->maps.slow_floors, config->slowest, lists);
	size_map(skeleton->maps.slow_records, config->slowest, lists * settings->slow_records);
	size_map(skeleton->maps.slow_messages, wanted, ring_bytes(object));
	size_map(skeleton->maps.thinned_counts, settings->sends_slower, settings->cpus);
	size_map(skeleton->maps.open_calls, wanted, OPEN_CALLS_MAX);
	bpf_program__set_autoload(skeleton->progs.ptool_open_calls, wanted);
	task_stacks_configure(object, slow_calls_stack_needs(config) != 0);
	return 0;
}

static uint64_t count_thinned(const struct object *object)
{
	uint64_t calls = 0;

	for (size_t cpu = 0; cpu < object->thinned_counts.count; cpu++) {
		const struct thinned_count *count = mapped_item(&object->thinned_counts, cpu);

		calls += __atomic_load_n(&count->calls, __ATOMIC_RELAXED);
	}
	return calls;
}

static int write_line(struct tracker *tracker, const char *name, const struct group *group,
		      const struct slow_call *call)
{
	struct slow_call_sink *sink = tracker->object.config->slower_sink;
	uint64_t thinned = count_thinned(&tracker->object);
	struct slow_call_line line = { name, group, call,
				       thinned - tracker->slow.thinned_in_lines };

	tracker->slow.thinned_in_lines = thinned;
	return sink->add(sink, &line);
}

static int show_call(struct tracker *tracker, const struct recorded_call *recorded)
{
	const struct slow_record *record = recorded->record;
	size_t probe = tracker->object.sites.items[record->site].probe;
	struct series_row *row = series_table_find_call(&tracker->table, probe, &record->group,
							slow_record_values(record));
	scoped(slow_call_clear) struct slow_call call = {};
	scoped(group_clear) struct group group = {};
	int err;

	if (!row)
		return -ENOMEM;
	/* The row is that of the overflow once there are too many groups. */
	err = values_group(&tracker->object, probe, &record->group, slow_record_values(record),
			   &group);
	if (err)
		return err;
	err = slow_record_read(tracker, recorded, &call);
	if (err)
		return err;
	return write_line(tracker, row->series.name, &group, &call);
}

/* libbpf stops at a negative result, and has then consumed the message. */
static int take_message(void *context, void *data, size_t size __attribute__((unused)))
{
	const struct slow_message *message = data;
	const struct recorded_call recorded = { &message->record, message };
	struct tracker *tracker = context;
	int err = 0;

	if (message->uses & FOR_SLOWER)
		err = show_call(tracker, &recorded);
	if (!err && (message->uses & FOR_SLOWEST))
		err = slowest_offer(tracker, &recorded, message->generation);
	tracker->slow.ring_error = err;
	return err || !--tracker->slow.ring_budget ? -1 : 0;
}

/* Messages can come as fast as they are taken, so a reading has a limit. */
static int take_messages(struct slow_calls *slow, size_t limit)
{
	if (!slow->ring)
		return 0;
	slow->ring_error = 0;
	slow->ring_budget = limit;
	ring_buffer__consume(slow->ring);
	return slow->ring_error;
}

int slow_calls_open(struct tracker *tracker)
{
	const struct object *object = &tracker->object;

	if (!wants_slow_calls(object->config))
		return 0;
	tracker->slow.ring = ring_buffer__new(bpf_map__fd(object->skeleton->maps.slow_messages),
					      take_message, tracker, NULL);
	return tracker->slow.ring ? 0 : support_fail(-errno, "map the ring of slow calls");
}

void slow_calls_clear(struct slow_calls *slow)
{
	ring_buffer__free(take_ptr(slow->ring));
	slowest_clear(&slow->slowest);
	inside_clear(&slow->inside);
	stuck_clear(&slow->last_slowest);
	stuck_clear(&slow->last_slower);
}

int slow_calls_fd(const struct slow_calls *slow)
{
	return slow->ring ? ring_buffer__epoll_fd(slow->ring) : -1;
}

static int read_thread(void *context, pid_t tid, uint64_t deadline_ns, struct slow_call *call,
		       bool *has_hit_probe)
{
	struct tracker *tracker = context;
	autofree struct task_snapshot *snapshot =
		task_stacks_take(&tracker->object, tid, deadline_ns);

	if (!snapshot)
		return 0;
	*has_hit_probe = snapshot->has_hit_probe;
	if (tracker->stack_needs & STACKS_KERNEL)
		return slow_call_name_snapshot(tracker, snapshot, call);
	/* This spares a run of user functions the reading of the kernel's symbols. */
	if (thread_kernel_stack(tid, &call->stack))
		return -ENOMEM;
	return stack_names_user(tracker->names, &snapshot->user, &call->user_stack);
}

int slow_calls_start(struct tracker *tracker)
{
	const struct latency_config *config = tracker->object.config;
	struct inside *inside = &tracker->slow.inside;

	if (slow_calls_stack_needs(config)) {
		inside->read_thread = read_thread;
		inside->context = tracker;
	}
	return inside_find(inside, config->tasks, config->probes);
}

static uint64_t earlier_by(uint64_t time_ns, uint64_t ns)
{
	return time_ns > ns ? time_ns - ns : 0;
}

static uint64_t slower_stuck_ns(const struct latency_config *config)
{
	return MAX(config->slower_ns, SLOWER_STUCK_NS);
}

static struct recorded_call as_recorded(const struct stuck_call *call)
{
	return (struct recorded_call){ call->record, .unfinished = true, call->snapshot };
}

static int show_stuck_calls(struct tracker *tracker, const struct stuck_calls *stuck)
{
	vec_for_each(call, &stuck->calls) {
		struct recorded_call recorded = as_recorded(call);
		int err = show_call(tracker, &recorded);

		if (err)
			return err;
	}
	if (stuck->left_out)
		log_note("%zu more calls are still running, and are not shown", stuck->left_out);
	return 0;
}

/* Once, when they have been inside for as long as a stuck call. */
static int show_threads_inside(struct tracker *tracker, uint64_t min_ns)
{
	struct inside *inside = &tracker->slow.inside;
	int err;

	if (inside->was_shown || clock_now_ns() - inside->start_ns < min_ns)
		return 0;
	inside->was_shown = true;
	err = inside_review(inside);
	if (err)
		return err;
	vec_for_each(thread, &inside->threads) {
		if (!err && thread->call.unfinished)
			err = write_line(tracker, thread->call.name, NULL, &thread->call);
	}
	return err;
}

static int show_newly_stuck(struct tracker *tracker, uint64_t now_ns)
{
	uint64_t stuck_ns = slower_stuck_ns(tracker->object.config);
	struct slow_calls *slow = &tracker->slow;
	const struct stuck_search search = { slow->searched_until_ns, earlier_by(now_ns, stuck_ns),
					     STUCK_LINES_MAX };
	scoped(stuck_clear) struct stuck_calls stuck = {};
	int err = stuck_find(&tracker->object, search, &stuck);

	if (err)
		return err;
	slow->searched_until_ns = search.until_ns;
	err = show_stuck_calls(tracker, &stuck);
	if (err)
		return err;
	return show_threads_inside(tracker, stuck_ns);
}

int slow_calls_poll(struct tracker *tracker)
{
	struct slow_call_sink *sink = tracker->object.config->slower_sink;
	int err = take_messages(&tracker->slow, MESSAGES_PER_POLL);
	uint64_t now_ns = clock_now_ns();

	if (err || !sink)
		return err;
	if (now_ns >= tracker->slow.next_search_ns) {
		tracker->slow.next_search_ns = now_ns + SEARCH_PERIOD_NS;
		err = show_newly_stuck(tracker, now_ns);
		if (err)
			return err;
	}
	return sink->flush(sink);
}

static int find_slowest_stuck(struct tracker *tracker, struct stuck_calls *stuck)
{
	const struct stuck_search search = { 0, earlier_by(clock_now_ns(), SLOWEST_STUCK_NS),
					     tracker->object.config->slowest };

	return search.limit_per_probe ? stuck_find(&tracker->object, search, stuck) : 0;
}

int slow_calls_stop(struct tracker *tracker)
{
	const struct latency_config *config = tracker->object.config;
	uint64_t min_ns = MAX(config->slower_ns, SLOWEST_STUCK_NS);
	const struct stuck_search search = { 0, earlier_by(clock_now_ns(), min_ns),
					     STUCK_LINES_MAX };
	int err = find_slowest_stuck(tracker, &tracker->slow.last_slowest);

	if (err || !config->slower_sink)
		return err;
	return stuck_find(&tracker->object, search, &tracker->slow.last_slower);
}

int slow_calls_drain(struct tracker *tracker, uint32_t generation)
{
	int err = take_messages(&tracker->slow, RING_BYTES_MAX / sizeof(struct slow_message) + 1);

	if (err)
		return err;
	return slowest_drain(tracker, generation);
}

static int rank_stuck_calls(struct tracker *tracker, const struct stuck_calls *stuck)
{
	vec_for_each(call, &stuck->calls) {
		struct recorded_call recorded = as_recorded(call);
		int err = slowest_offer(tracker, &recorded, RANKING_OF_INTERVAL);

		if (err)
			return err;
	}
	return 0;
}

int slow_calls_take(struct tracker *tracker, bool last)
{
	const struct latency_config *config = tracker->object.config;
	scoped(stuck_clear) struct stuck_calls stuck = {};
	struct slow_calls *slow = &tracker->slow;
	int err = last ? show_stuck_calls(tracker, &slow->last_slower)
		       : find_slowest_stuck(tracker, &stuck);

	if (!err && last && config->slower_sink)
		err = show_threads_inside(tracker, config->slower_ns);
	if (err)
		return err;
	err = rank_stuck_calls(tracker, last ? &slow->last_slowest : &stuck);
	if (err)
		return err;
	return slowest_take(&slow->slowest, &tracker->table);
}

int slow_calls_describe(struct tracker *tracker, bool last, struct result *result)
{
	const struct latency_config *config = tracker->object.config;
	uint64_t thinned = count_thinned(&tracker->object);
	struct slow_calls *slow = &tracker->slow;

	result->slowest_limit = config->slowest;
	result->slower_ns = config->slower_ns;
	result->thinned = thinned - slow->thinned_in_results;
	slow->thinned_in_results = thinned;
	if (last && slow->slowest.without_user_stack)
		log_note(
			"%" PRIu64
			" of the slowest calls lack their user stacks, since too many came at once",
			slow->slowest.without_user_stack);
	return inside_describe(&slow->inside, result);
}
