#include "util/bpf/slow/slow_calls.h"

#include <inttypes.h>
#include <sys/param.h>

#include "util/base/log.h"
#include "util/bpf/load/support.h"
#include "util/bpf/object/needs.h"
#include "util/bpf/object/values.h"
#include "util/sys/thread.h"

#define MESSAGES_PER_POLL 256

/* A younger call is just under way. --slower waits longer, since it will show the call's end. */
#define SLOWEST_STUCK_NS (10 * NS_PER_MS)
#define SLOWER_STUCK_NS NS_PER_SEC
#define SEARCH_PERIOD_NS (200 * NS_PER_MS)
#define STUCK_LINES_MAX 100 /* for each probe and search */

static uint64_t count_thinned(const struct object *object)
{
	uint64_t calls = 0;

	for (size_t cpu = 0; cpu < object->thinned_counts.count; cpu++) {
		const struct thinned_count *count = mapped_item(&object->thinned_counts, cpu);

		calls += __atomic_load_n(&count->calls, __ATOMIC_RELAXED);
	}
	return calls;
}

static int write_line(struct slow_calls *slow, const char *name, const struct group *group,
		      const struct slow_call *call)
{
	struct slow_call_sink *sink = slow->reader.object->config->slower_sink;
	uint64_t thinned = count_thinned(slow->reader.object);
	struct slow_call_line line = { name, group, call, thinned - slow->thinned_in_lines };

	slow->thinned_in_lines = thinned;
	return sink->add(sink, &line);
}

static int show_call(struct slow_calls *slow, const struct recorded_call *recorded)
{
	const struct slow_record *record = recorded->record;
	size_t probe = slow->reader.object->sites.items[record->site].probe;
	struct series_row *row = series_table_find_call(slow->table, probe, &record->group,
							slow_record_values(record));
	scoped(slow_call_clear) struct slow_call call = {};
	scoped(group_clear) struct group group = {};
	int err;

	if (!row)
		return -ENOMEM;
	/* The row is that of the overflow once there are too many groups. */
	err = values_group(slow->reader.object, probe, &record->group, slow_record_values(record),
			   &group);
	if (err)
		return err;
	err = slow_record_read(&slow->reader, recorded, &call);
	if (err)
		return err;
	return write_line(slow, row->series.name, &group, &call);
}

/* libbpf stops at a negative result, and has then consumed the message. */
static int take_message(void *context, void *data, size_t size __attribute__((unused)))
{
	const struct slow_message *message = data;
	const struct recorded_call recorded = { &message->record, message };
	struct slow_calls *slow = context;
	int err = 0;

	if (message->uses & FOR_SLOWER)
		err = show_call(slow, &recorded);
	if (!err && (message->uses & FOR_SLOWEST))
		err = slowest_offer(&slow->slowest, &recorded, message->generation);
	slow->ring_error = err;
	return err || !--slow->ring_budget ? -1 : 0;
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

void slow_calls_init(struct slow_calls *slow, struct series_table *table)
{
	slow->table = table;
	slow->reader.object = table->object;
	slow->slowest.reader = &slow->reader;
}

int slow_calls_open(struct slow_calls *slow, struct stack_names *names, unsigned int stack_needs,
		    struct why_places *places)
{
	const struct object *object = slow->reader.object;

	slow->reader.names = names;
	slow->reader.places = places;
	slow->names_kernel_stacks = stack_needs & STACKS_KERNEL;
	if (!slow_calls_wanted(object->config))
		return 0;
	slow->ring = ring_buffer__new(bpf_map__fd(object->skeleton->maps.slow_messages),
				      take_message, slow, NULL);
	return slow->ring ? 0 : support_fail(-errno, "map the ring of slow calls");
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
	struct slow_calls *slow = context;
	autofree struct task_snapshot *snapshot =
		task_stacks_take(slow->reader.object, tid, deadline_ns);

	if (!snapshot)
		return 0;
	*has_hit_probe = snapshot->has_hit_probe;
	if (slow->names_kernel_stacks)
		return slow_call_name_snapshot(slow->reader.names, snapshot, call);
	/* This spares a run of user functions the reading of the kernel's symbols. */
	if (thread_kernel_stack(tid, &call->stack))
		return -ENOMEM;
	return stack_names_user(slow->reader.names, &snapshot->user, &call->user_stack);
}

int slow_calls_start(struct slow_calls *slow)
{
	const struct latency_config *config = slow->reader.object->config;
	struct inside *inside = &slow->inside;

	if (slow_calls_stack_needs(config)) {
		inside->read_thread = read_thread;
		inside->context = slow;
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

static int show_stuck_calls(struct slow_calls *slow, const struct stuck_calls *stuck)
{
	vec_for_each(call, &stuck->calls) {
		struct recorded_call recorded = as_recorded(call);
		int err = show_call(slow, &recorded);

		if (err)
			return err;
	}
	if (stuck->left_out)
		log_note("%zu more calls are still running, and are not shown", stuck->left_out);
	return 0;
}

/* Once, when they have been inside for as long as a stuck call. */
static int show_threads_inside(struct slow_calls *slow, uint64_t min_ns)
{
	struct inside *inside = &slow->inside;
	int err;

	if (inside->was_shown || clock_now_ns() - inside->start_ns < min_ns)
		return 0;
	inside->was_shown = true;
	err = inside_review(inside);
	if (err)
		return err;
	vec_for_each(thread, &inside->threads) {
		if (!err && thread->call.unfinished)
			err = write_line(slow, thread->call.name, NULL, &thread->call);
	}
	return err;
}

static int show_newly_stuck(struct slow_calls *slow, uint64_t now_ns)
{
	uint64_t stuck_ns = slower_stuck_ns(slow->reader.object->config);
	const struct stuck_search search = { slow->searched_until_ns, earlier_by(now_ns, stuck_ns),
					     STUCK_LINES_MAX };
	scoped(stuck_clear) struct stuck_calls stuck = {};
	int err = stuck_find(slow->reader.object, search, &stuck);

	if (err)
		return err;
	slow->searched_until_ns = search.until_ns;
	err = show_stuck_calls(slow, &stuck);
	if (err)
		return err;
	return show_threads_inside(slow, stuck_ns);
}

int slow_calls_poll(struct slow_calls *slow)
{
	struct slow_call_sink *sink = slow->reader.object->config->slower_sink;
	int err = take_messages(slow, MESSAGES_PER_POLL);
	uint64_t now_ns = clock_now_ns();

	if (err || !sink)
		return err;
	if (now_ns >= slow->next_search_ns) {
		slow->next_search_ns = now_ns + SEARCH_PERIOD_NS;
		err = show_newly_stuck(slow, now_ns);
		if (err)
			return err;
	}
	return sink->flush(sink);
}

static int find_slowest_stuck(struct slow_calls *slow, struct stuck_calls *stuck)
{
	const struct stuck_search search = { 0, earlier_by(clock_now_ns(), SLOWEST_STUCK_NS),
					     slow->reader.object->config->slowest };

	return search.limit_per_probe ? stuck_find(slow->reader.object, search, stuck) : 0;
}

int slow_calls_stop(struct slow_calls *slow)
{
	const struct latency_config *config = slow->reader.object->config;
	uint64_t min_ns = MAX(config->slower_ns, SLOWEST_STUCK_NS);
	const struct stuck_search search = { 0, earlier_by(clock_now_ns(), min_ns),
					     STUCK_LINES_MAX };
	int err = find_slowest_stuck(slow, &slow->last_slowest);

	if (err || !config->slower_sink)
		return err;
	return stuck_find(slow->reader.object, search, &slow->last_slower);
}

int slow_calls_drain(struct slow_calls *slow, uint32_t generation)
{
	int err = take_messages(slow, SLOW_RING_BYTES_MAX / sizeof(struct slow_message) + 1);

	if (err)
		return err;
	return slowest_drain(&slow->slowest, generation);
}

static int rank_stuck_calls(struct slow_calls *slow, const struct stuck_calls *stuck)
{
	vec_for_each(call, &stuck->calls) {
		struct recorded_call recorded = as_recorded(call);
		int err = slowest_offer(&slow->slowest, &recorded, RANKING_OF_INTERVAL);

		if (err)
			return err;
	}
	return 0;
}

static int take_stuck_of_interval(struct slow_calls *slow)
{
	scoped(stuck_clear) struct stuck_calls stuck = {};
	int err = find_slowest_stuck(slow, &stuck);

	if (err)
		return err;
	return rank_stuck_calls(slow, &stuck);
}

/* Those that slow_calls_stop() has found. */
static int take_stuck_at_end(struct slow_calls *slow)
{
	const struct latency_config *config = slow->reader.object->config;
	int err = show_stuck_calls(slow, &slow->last_slower);

	if (!err && config->slower_sink)
		err = show_threads_inside(slow, config->slower_ns);
	if (err)
		return err;
	return rank_stuck_calls(slow, &slow->last_slowest);
}

int slow_calls_take(struct slow_calls *slow, bool last)
{
	int err = last ? take_stuck_at_end(slow) : take_stuck_of_interval(slow);

	if (err)
		return err;
	return slowest_take(&slow->slowest, slow->table);
}

int slow_calls_describe(struct slow_calls *slow, bool last, struct result *result)
{
	const struct latency_config *config = slow->reader.object->config;
	uint64_t thinned = count_thinned(slow->reader.object);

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
