#include "util/ftrace/decode/decoder.h"

#include <sys/param.h>

#include "util/base/error.h"
#include "util/ftrace/decode/membership.h"
#include "util/ftrace/decode/wakeups.h"

#define STACK_MAX 256
/*
 * Every kernel's return stack holds at least this many calls. So a task's overrun count that
 * changes at a smaller depth was left by an earlier run, and is not added.
 */
#define OVERRUN_DEPTH_MIN 32
/* The last events before a drain belong to the wake-up that began it, which is not over yet. */
#define WAKEUP_NS (5 * NS_PER_MS)

struct decoder {
	const struct ftrace_layout *layout;
	struct functions functions;
	struct calls calls;
	struct threads threads;
	struct call_cost cost;
	struct sink *sink;
	uint64_t start_ns;
	uint64_t too_deep;
};

int decoder_create(const struct decoder_config *config, struct decoder **created)
{
	guarded(decoder_destroy) struct decoder *decoder = calloc(1, sizeof(*decoder));

	if (!decoder)
		return fail_nomem();
	decoder->layout = config->layout;
	decoder->calls = (struct calls){
		.config = config->ftrace,
		.sink = config->sink,
		.cpus = config->ftrace->tasks->has_cpus ? &config->ftrace->tasks->cpus : NULL,
		.max_depth = config->ftrace->max_depth ?: UINT32_MAX,
		.adjusts = config->ftrace->tracing_cost || config->ftrace->skewed,
	};
	decoder->sink = config->sink;
	if (config->ftrace->tracing_cost && !probes_given(config->ftrace->trace))
		decoder->calls.cost = &decoder->cost;
	if (ftrace_sees_wakeups(config->ftrace)) {
		decoder->calls.wakeups = wakeups_create(config->sink);
		if (!decoder->calls.wakeups)
			return -ENOMEM;
		decoder->calls.sink = wakeups_sink(decoder->calls.wakeups);
	}
	decoder->threads = (struct threads){ .calls = &decoder->calls,
					     .own = config->own,
					     .describe = config->describe,
					     .cgroup_of = config->cgroup_of };
	if (functions_init(&decoder->functions, config->ftrace, config->names, config->prototypes))
		return -ENOMEM;
	*created = take_ptr(decoder);
	return 0;
}

void decoder_destroy(struct decoder *decoder)
{
	if (!decoder)
		return;
	wakeups_destroy(decoder->calls.wakeups);
	decoder->calls.sink = decoder->sink;
	threads_clear(&decoder->threads);
	functions_clear(&decoder->functions);
	free(decoder);
}

int decoder_follow(struct decoder *decoder, uint32_t tid, enum follow how)
{
	struct thread *thread = threads_add(&decoder->threads, tid, 0);

	if (!thread)
		return -ENOMEM;
	thread->alone = how == FOLLOW_ALONE;
	thread->before_exec = how == FOLLOW_FROM_EXEC;
	return 0;
}

int decoder_set_members(struct decoder *decoder, const pid_list *tids)
{
	return membership_start(&decoder->threads, tids);
}

void decoder_listed(struct decoder *decoder, uint64_t now_ns)
{
	decoder->threads.listed_ns = now_ns;
}

void decoder_start(struct decoder *decoder, uint64_t now_ns)
{
	decoder->start_ns = now_ns;
}

void decoder_sync(struct decoder *decoder, uint64_t now_ns, uint64_t monotonic_ns)
{
	functions_sync(&decoder->functions, now_ns, monotonic_ns);
}

static int find_caller(struct decoder *decoder, uint64_t address, struct event *event)
{
	const struct traced_function *caller =
		functions_find(&decoder->functions, address, event->time_ns);

	event->call.caller = caller ? &caller->function : NULL;
	return caller ? 0 : -ENOMEM;
}

static hot_inline int decode_entry(struct decoder *decoder, struct thread *thread,
				   const struct entry_layout *fields, const struct page_cursor *at,
				   struct event *event)
{
	uint64_t address = field64(at->record, fields->func);
	const struct traced_function *traced =
		functions_find(&decoder->functions, address, at->time_ns);

	if (unlikely(!traced))
		return -ENOMEM;
	return frames_enter(&decoder->calls, thread, traced, address,
			    field32(at->record, fields->depth), event);
}

static int decode_rich_entry(struct decoder *decoder, struct thread *thread,
			     const struct entry_layout *fields, const struct page_cursor *at,
			     struct event *event)
{
	const struct ftrace_config *config = decoder->calls.config;
	char arguments[ARGUMENTS_SIZE];

	if (config->retaddr && fields->caller &&
	    find_caller(decoder, field64(at->record, fields->caller), event))
		return -ENOMEM;
	if (config->args && fields->args && at->size > fields->args) {
		const struct traced_function *traced = functions_find(
			&decoder->functions, field64(at->record, fields->func), at->time_ns);

		if (!traced)
			return -ENOMEM;
		arguments_format(&traced->prototype, at->record + fields->args,
				 at->size - fields->args, arguments);
		event->call.arguments = arguments;
	}
	return decode_entry(decoder, thread, fields, at, event);
}

/* An exit that ends none of its task's open calls. */
static int decode_stray_exit(struct decoder *decoder, struct thread *thread,
			     const struct call_exit *exit, struct event *event)
{
	struct event entry = { .cpu = event->cpu,
			       .time_ns = event->time_ns,
			       .flags = event->flags };
	uint64_t call_ns = frames_call_time(&decoder->calls, exit);
	const struct traced_function *traced;
	int err;

	/* The call began before the run: an earlier tracer hooked its return. */
	if (call_ns < decoder->start_ns)
		return 0;
	if (call_ns > decoder->calls.lost_until_ns) {
		struct thread *caller;

		/* The events that wait must reach the sink under the ids that they had. */
		err = wakeups_release(decoder->calls.wakeups, UINT64_MAX);
		if (err)
			return err;
		caller = threads_follow_exec(&decoder->threads, thread, exit);
		if (caller) {
			caller->last_ns = event->time_ns;
			return frames_return(&decoder->calls, caller, exit, event);
		}
	}
	traced = functions_find(&decoder->functions, exit->address, event->time_ns);
	if (!traced)
		return -ENOMEM;
	err = frames_enter(&decoder->calls, thread, traced, exit->address, exit->kernel_depth,
			   &entry);
	if (err)
		return err;
	return frames_abandon(&decoder->calls, thread, exit->kernel_depth, EVENT_MISSED, event);
}

static hot_inline struct call_exit read_exit(const struct ftrace_layout *layout, const char *record,
					     uint64_t time_ns)
{
	return (struct call_exit){
		.address = field64(record, layout->exit.func),
		.call_ns = field64(record, layout->exit.calltime),
		.return_ns = field64(record, layout->exit.rettime),
		.record_ns = time_ns,
		.kernel_depth = field32(record, layout->exit.depth),
	};
}

static int decode_exit(struct decoder *decoder, struct thread *thread, const char *record,
		       struct event *event)
{
	const struct ftrace_layout *layout = decoder->layout;
	const struct call_exit exit = read_exit(layout, record, event->time_ns);
	uint32_t overrun = field32(record, layout->exit.overrun);
	int outcome;

	if (exit.kernel_depth >= OVERRUN_DEPTH_MIN)
		decoder->too_deep += overrun - thread->overrun;
	thread->overrun = overrun;
	if (decoder->calls.config->retval) {
		event->call.has_value = true;
		event->call.value = field64(record, layout->exit.retval);
	}
	outcome =
		frames_abandon(&decoder->calls, thread, exit.kernel_depth + 1, EVENT_MISSED, event);
	if (outcome)
		return outcome;
	outcome = frames_return(&decoder->calls, thread, &exit, event);
	return outcome <= 0 ? outcome : decode_stray_exit(decoder, thread, &exit, event);
}

static int decode_hit(struct decoder *decoder, struct thread *thread, const char *record,
		      struct event *event)
{
	const struct traced_function *traced = functions_find(
		&decoder->functions, field64(record, decoder->layout->function.ip), event->time_ns);
	int sent;

	if (!traced ||
	    find_caller(decoder, field64(record, decoder->layout->function.parent_ip), event))
		return -ENOMEM;
	sent = frames_hit(&decoder->calls, thread, traced, event);
	thread->stack_due = sent > 0;
	return MIN(sent, 0);
}

static int decode_stack(struct decoder *decoder, struct thread *thread,
			const struct page_cursor *at, struct event event)
{
	const struct function *frames[STACK_MAX];
	unsigned int offset = decoder->layout->stack.callers;
	uint32_t count = MIN(field32(at->record, decoder->layout->stack.size), STACK_MAX);

	if (!thread->stack_due)
		return 0;
	thread->stack_due = false;
	event.type = EVENT_STACK;
	event.stack = (struct stack_event){ .frames = frames };
	for (; event.stack.count < count && offset + 8 <= at->size; offset += 8) {
		const struct traced_function *traced = functions_find(
			&decoder->functions, field64(at->record, offset), at->time_ns);

		if (!traced)
			return -ENOMEM;
		frames[event.stack.count++] = &traced->function;
	}
	return frames_send(&decoder->calls, thread, &event);
}

/* The general path, which takes a record of any kind. */
static __attribute__((noinline)) int decode_record(struct decoder *decoder, uint32_t cpu,
						   const struct page_cursor *at)
{
	const struct ftrace_layout *layout = decoder->layout;
	const char *record = at->record;
	enum record_kind kind = layout_kind(layout, record);
	uint32_t tid = field32(record, layout->tid);
	struct event event = { .cpu = cpu,
			       .time_ns = at->time_ns,
			       .flags = record[layout->flags],
			       .preempt_count = record[layout->preempt_count] };
	struct thread *thread;
	int err;

	if (kind < RECORD_ENTRY || kind > RECORD_STACK)
		return task_records_decode(&decoder->threads, layout, kind, record, &event);
	err = threads_meet(&decoder->threads, tid, cpu, &thread);
	if (!thread)
		return err;
	thread->last_ns = at->time_ns;
	thread->last_cpu = cpu;
	if (kind == RECORD_EXIT)
		return decode_exit(decoder, thread, record, &event);
	if (kind == RECORD_FUNCTION)
		return decode_hit(decoder, thread, record, &event);
	if (kind == RECORD_STACK)
		return decode_stack(decoder, thread, at, event);
	return decode_rich_entry(decoder, thread,
				 kind == RECORD_ENTRY ? &layout->entry : &layout->entry_from, at,
				 &event);
}

/*
 * Nearly every record is a plain entry, or the exit of the innermost call, by the same task as the
 * record before. This takes those, and returns 1 for any other.
 */
static hot_inline int decode_plain_call(struct decoder *decoder, struct thread *thread,
					const struct page_cursor *at, struct event *event)
{
	const struct ftrace_layout *layout = decoder->layout;
	const char *record = at->record;
	enum record_kind kind = layout_kind(layout, record);
	struct call_exit exit;

	if (unlikely(field32(record, layout->tid) != thread->task.tid))
		return 1;
	event->time_ns = at->time_ns;
	event->flags = record[layout->flags];
	event->preempt_count = record[layout->preempt_count];
	if (kind == RECORD_ENTRY) {
		thread->last_ns = at->time_ns;
		event->call.duration_ns = 0;
		return decode_entry(decoder, thread, &layout->entry, at, event);
	}
	if (unlikely(kind != RECORD_EXIT ||
		     field32(record, layout->exit.overrun) != thread->overrun))
		return 1;
	thread->last_ns = at->time_ns;
	exit = read_exit(layout, record, at->time_ns);
	return frames_return(&decoder->calls, thread, &exit, event);
}

/* The task whose records decode_plain_call() may take next; or NULL. */
static struct thread *plain_thread(struct decoder *decoder, uint32_t cpu, const char *record)
{
	const struct ftrace_config *config = decoder->calls.config;
	struct thread *thread =
		threads_get(&decoder->threads, field32(record, decoder->layout->tid), cpu);

	if (!thread || config->args || config->retval)
		return NULL;
	thread->last_cpu = cpu;
	return thread;
}

static int decode_records(void *context, uint32_t cpu, struct page_cursor *cursor,
			  uint64_t until_ns)
{
	struct decoder *decoder = context;
	struct thread *thread = plain_thread(decoder, cpu, cursor->record);
	struct page_cursor at = *cursor; /* a copy can stay in registers */
	struct event event = { .cpu = cpu };
	bool more;

	if (at.time_ns >= decoder->functions.until_ns)
		functions_forget_addresses(&decoder->functions, at.time_ns);
	until_ns = MIN(until_ns, decoder->functions.until_ns - 1);
	if (decoder->calls.cost)
		call_cost_observe(decoder->calls.cost, decoder->layout, at, until_ns);
	do {
		int outcome = thread ? decode_plain_call(decoder, thread, &at, &event) : 1;

		if (unlikely(outcome)) {
			*cursor = at;
			if (outcome > 0)
				outcome = decode_record(decoder, cpu, cursor);
			if (outcome)
				return outcome;
			thread = plain_thread(decoder, cpu, at.record);
		}
		more = page_next(&at);
	} while (more && at.time_ns <= until_ns);
	*cursor = at;
	return more;
}

static int decode_loss(void *context, uint32_t cpu, uint64_t from_ns, uint64_t until_ns,
		       uint64_t count)
{
	struct decoder *decoder = context;
	struct event event = { .type = EVENT_LOSS, .cpu = cpu, .time_ns = from_ns, .lost = count };

	decoder->calls.lost_until_ns = MAX(decoder->calls.lost_until_ns, until_ns);
	return decoder->calls.sink->ops->event(decoder->calls.sink, &event);
}

const struct page_reader decoder_reader = { .records = decode_records, .loss = decode_loss };

int decoder_sweep(struct decoder *decoder, uint64_t now_ns)
{
	int err = wakeups_release(decoder->calls.wakeups, now_ns - MIN(now_ns, WAKEUP_NS));

	if (err)
		return err;
	return threads_sweep(&decoder->threads, now_ns);
}

int decoder_finish(struct decoder *decoder, uint64_t now_ns)
{
	int err = threads_finish(&decoder->threads, now_ns);

	if (err)
		return err;
	err = wakeups_release(decoder->calls.wakeups, UINT64_MAX);
	threads_clear(&decoder->threads);
	return err;
}

uint64_t decoder_too_deep(const struct decoder *decoder)
{
	return decoder->too_deep;
}

uint64_t decoder_changed_ids(const struct decoder *decoder)
{
	return decoder->threads.changed_ids;
}
