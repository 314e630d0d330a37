#include "util/bpf/why/places.h"

#include <inttypes.h>
#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/bpf/load/support.h"
#include "util/bpf/series/lock_names.h"
#include "util/bpf/why/culprit.h"
#include "util/bpf/why/slow_calls.h"
#include "util/bpf/why/visits.h"
#include "util/perf/live/processes.h"

#define ANY_GENERATION UINT32_MAX

/* Naming stacks takes a CPU from the calls that are timed, so it is put off as long as is safe. */
#define READ_EVERY_NS (PROCESSES_MEMORY_NS * 2 / 3)
#define READ_AT_BYTES (PLACE_RING_BYTES / 2)

/* A call of the next interval, with its visits. */
struct held_call {
	struct call_record call;
	VEC(struct visit) visits; /* each holds a reference */
};

struct why_places {
	struct series_table *table;
	struct stack_names *names;
	struct lock_names locks;
	struct ring_buffer *ring;
	struct visit_table visits;
	struct why_slow_calls slow_calls;
	uint64_t read_ns; /* when the ring was last read */
	uint32_t generation; /* whose calls are being read */
	VEC(struct held_call) held;
	size_t unread_budget; /* bytes that this reading may still take */
};

static int name_frames(struct why_places *self, const struct place_record *record,
		       frame_list *frames)
{
	return stack_names_kernel(self->names, record->frames,
				  MIN(record->frame_count, PLACE_FRAMES_MAX), record->time_ns,
				  frames);
}

static int read_waker(struct why_places *self, struct task_visits *task,
		      const struct place_record *record)
{
	int err;

	culprit_clear(&task->waker);
	err = culprit_from_actor(&task->waker, &record->by);
	if (err)
		return err;
	err = name_frames(self, record, &task->waker.stack);
	if (err)
		return err;
	return culprit_drop_bystander(&task->waker);
}

static const struct user_stack *stack_in(const struct user_stack_record *record)
{
	return (const struct user_stack *)(record + 1);
}

static int read_user_stack(struct why_places *self, struct task_visits *task,
			   const struct user_stack_record *record)
{
	scoped(frames_clear) frame_list frames = {};
	int err;

	if (!visits_await_stack(task, record->position))
		return 0;
	err = stack_names_user(self->names, stack_in(record), &frames);
	if (err)
		return err;
	return visits_set_stack(task, record->position, &frames);
}

static struct culprit take_culprit(struct culprit *from)
{
	struct culprit taken = *from;

	*from = (struct culprit){};
	return taken;
}

static int find_culprit(struct task_visits *task, const struct place_record *record,
			struct culprit *by)
{
	if (record->was_woken)
		*by = take_culprit(&task->waker);
	else if (record->cause == CAUSE_THROTTLED)
		*by = take_culprit(&task->limit);
	else
		return culprit_from_actor(by, &record->by);
	return 0;
}

static int read_place(struct why_places *self, struct task_visits *task,
		      const struct place_record *record)
{
	scoped(frames_clear) frame_list stack = {};
	scoped(culprit_clear) struct culprit by = {};
	autofree char *lock = NULL;
	struct place place;
	int err = name_frames(self, record, &stack);

	if (err)
		return err;
	err = find_culprit(task, record, &by);
	if (err)
		return err;
	err = record->lock.address ? lock_name(&self->locks, record->lock, &stack, &lock) : 0;
	if (err)
		return err;
	place = (struct place){ .cause = record->cause, .stack = stack, .lock = lock, .by = by };
	visits_drop_before(&self->visits, task, record->oldest_call_ns);
	return visits_add(&self->visits, task,
			  (struct visit){ &place, record->time_ns, record->ns, record->sampled,
					  record->position });
}

static int add_to_series(struct why_places *self, const struct call_record *call,
			 const struct visit *visits, size_t count)
{
	const struct object *object = self->table->object;
	struct series_row *row =
		series_table_find(self->table, object->sites.items[call->site].probe, &call->group);
	uint64_t slower_ns = object->config->slower_ns;
	unsigned int bucket = bucket_of(call->duration_ns);

	if (!row)
		return -ENOMEM;
	if (slower_ns && call->duration_ns >= slower_ns)
		bucket += WHY_PAST;
	for (size_t i = 0; i < count; i++) {
		struct place place = visit_place(&visits[i]);
		int err = why_add_place(&row->series, bucket, &place, visits[i].ns);

		if (err)
			return err;
	}
	return 0;
}

static int hold(struct why_places *self, const struct call_record *call, const struct visit *visits,
		size_t count)
{
	struct held_call *held = vec_add(&self->held);

	if (!held)
		return -ENOMEM;
	held->call = *call;
	for (size_t i = 0; i < count; i++) {
		if (vec_push(&held->visits, visits[i]))
			return -ENOMEM;
		place_hold(visits[i].place);
	}
	return 0;
}

static int read_call(struct why_places *self, struct task_visits *task,
		     const struct call_record *call)
{
	size_t first = visits_after(task, call->start_ns), count = task->visits.count - first;
	const struct visit *visits = count ? &task->visits.items[first] : NULL;
	int err = why_slow_calls_offer(&self->slow_calls, call, task);

	if (err)
		return err;
	if (self->generation == ANY_GENERATION || call->generation == self->generation)
		err = add_to_series(self, call, visits, count);
	else
		err = hold(self, call, visits, count);
	if (call->is_outermost)
		visits_forget(&self->visits, task);
	return err;
}

static int apply(struct why_places *self, struct task_visits *task, const void *record)
{
	const struct why_header *header = record;

	switch (header->type) {
	case WHY_WAKER:
		return read_waker(self, task, record);
	case WHY_WAKER_USER_STACK:
		if (task->waker.kind != BY_WAKER)
			return 0;
		return stack_names_user(self->names, stack_in(record), &task->waker.user_stack);
	case WHY_LIMIT:
		culprit_clear(&task->limit);
		return culprit_from_limit(&task->limit, record);
	case WHY_PLACE:
		return read_place(self, task, record);
	case WHY_USER_STACK:
		return read_user_stack(self, task, record);
	default:
		return read_call(self, task, record);
	}
}

/* Records may come as fast as they are read, so one reading takes no more than the ring holds. */
static int on_record(void *context, void *record, size_t size)
{
	struct why_places *self = context;
	const struct why_header *header = record;
	struct task_visits *task = visits_of(&self->visits, header->task);
	int err = task ? apply(self, task, record) : -ENOMEM;

	if (err)
		return err;
	self->unread_budget -= MIN(size, self->unread_budget);
	return self->unread_budget ? 0 : -EAGAIN;
}

static void drop_held(struct why_places *self)
{
	vec_for_each(held, &self->held) {
		vec_for_each(visit, &held->visits)
			place_release(visit->place);
		vec_free(&held->visits);
	}
	vec_free(&self->held);
}

static int read_held(struct why_places *self)
{
	vec_for_each(held, &self->held) {
		int err = add_to_series(self, &held->call, held->visits.items, held->visits.count);

		if (err)
			return err;
	}
	drop_held(self);
	return 0;
}

static int read_ring(struct why_places *self)
{
	int count;

	self->read_ns = clock_now_ns();
	self->unread_budget = PLACE_RING_BYTES;
	self->table->object->skeleton->bss->place_ring_used = 0;
	count = ring_buffer__consume(self->ring);
	return count < 0 && self->unread_budget ? count : 0;
}

int why_places_read_generation(struct why_places *self, uint32_t generation)
{
	int err = read_held(self);

	if (err)
		return err;
	self->generation = generation;
	return read_ring(self);
}

int why_places_poll(struct why_places *self)
{
	uint64_t used = self->table->object->skeleton->bss->place_ring_used;

	if (self->generation == ANY_GENERATION && used < READ_AT_BYTES &&
	    clock_now_ns() - self->read_ns < READ_EVERY_NS)
		return 0;
	return why_places_read_generation(self, ANY_GENERATION);
}

int why_places_of_call(struct why_places *self, struct call_identity call, struct call_why *why)
{
	/* A call's places are sent before its slow record, but may not have been read. */
	int err = read_ring(self);

	if (err)
		return err;
	return why_slow_calls_find(&self->slow_calls, call.site, call.start_ns, why);
}

int why_places_of_open_call(struct why_places *self, uint64_t address, uint64_t start_ns,
			    uint64_t seen_ns, struct call_why *why)
{
	const struct task_visits *task;
	int err = read_ring(self);

	if (err)
		return err;
	task = visits_find(&self->visits, address);
	return task ? visits_describe_call(task, start_ns, seen_ns, why) : 0;
}

int why_places_of_wait(struct why_places *self, const struct present_wait *wait,
		       struct slow_call *call)
{
	/* The task ran on while its clocks were read, so its account may have been cut. */
	uint64_t ns = MIN(wait->ns, call->why.account.ns[wait->cause]);
	scoped(culprit_clear) struct culprit by = {};
	autofree char *lock = NULL;
	struct place place;
	int err;

	if (!ns)
		return 0;
	err = culprit_from_actor(&by, &wait->by);
	if (err)
		return err;
	err = wait->lock.address ? lock_name(&self->locks, wait->lock, &call->stack, &lock) : 0;
	if (err)
		return err;
	place = (struct place){ .cause = wait->cause,
				.stack = call->stack,
				.user_stack = call->user_stack,
				.lock = lock,
				.by = by };
	return call_why_add_place(&call->why, &place, ns);
}

void why_places_drop_slowest(struct why_places *self, uint32_t generation)
{
	why_slow_calls_drop_slowest(&self->slow_calls, generation);
}

void why_places_note_gaps(const struct why_places *self)
{
	uint64_t parked = self->table->object->skeleton->bss->unattributed_calls;

	if (parked)
		log_note(
			"--why cannot attribute the time of %" PRIu64
			" calls, whose goroutine or coroutine left its thread: all of it counts as asleep, with no place",
			parked);
}

int why_places_create(struct series_table *table, struct stack_names *names,
		      struct why_places **places)
{
	const struct object *object = table->object;
	struct why_places *self = calloc(1, sizeof(*self));

	if (!self)
		return fail_nomem();
	*self = (struct why_places){ .table = table,
				     .names = names,
				     .slow_calls.config = object->config,
				     .read_ns = clock_now_ns(),
				     .generation = ANY_GENERATION };
	self->ring = ring_buffer__new(bpf_map__fd(object->skeleton->maps.place_ring), on_record,
				      self, NULL);
	if (!self->ring) {
		int err = support_fail(-errno, "map the buffer of --why");

		free(self);
		return err;
	}
	*places = self;
	return 0;
}

void why_places_destroy(struct why_places *self)
{
	if (!self)
		return;
	ring_buffer__free(self->ring);
	drop_held(self);
	why_slow_calls_clear(&self->slow_calls);
	visit_table_clear(&self->visits);
	lock_names_clear(&self->locks);
	free(self);
}
