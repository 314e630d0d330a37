#include "util/ftrace/decoder.h"

#include <inttypes.h>
#include <sched.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/ftrace/threads.h"

#define SWITCH_DEAD 0x30 /* X or Z, in sched_switch's prev_state */
#define ARGUMENTS_MAX 8
#define STACK_MAX 256
/* No kernel's return stack is shallower. A count that is first seen above is an earlier run's. */
#define OVERRUN_DEPTH_MIN 32

struct decoder {
	const struct layout *layout;
	struct functions functions;
	struct calls calls;
	struct threads threads;
	uint64_t start_ns;
	uint64_t too_deep;
};

int decoder_create(const struct decoder_config *config, struct decoder **created)
{
	guarded(decoder_destroy) struct decoder *decoder = calloc(1, sizeof(*decoder));

	if (!decoder)
		return fail_nomem();
	decoder->layout = config->layout;
	decoder->calls = (struct calls){ .config = config->ftrace, .sink = config->sink };
	decoder->threads = (struct threads){ .calls = &decoder->calls,
					     .own_tid = config->own_tid,
					     .describe = config->describe };
	if (functions_init(&decoder->functions, config->ftrace, config->symbols))
		return -ENOMEM;
	*created = take_ptr(decoder);
	return 0;
}

void decoder_destroy(struct decoder *decoder)
{
	if (!decoder)
		return;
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

void decoder_start(struct decoder *decoder, uint64_t now_ns)
{
	decoder->start_ns = now_ns;
}

static int find_caller(struct decoder *decoder, uint64_t address, struct event *event)
{
	const struct traced_function *caller = functions_find(&decoder->functions, address);

	event->call.caller = caller ? &caller->function : NULL;
	return caller ? 0 : -ENOMEM;
}

/* The registers that hold arguments. The record does not say how many of them the function has. */
static void format_arguments(const struct page_cursor *at, unsigned int offset, char *text)
{
	for (int i = 0; i < ARGUMENTS_MAX && offset + 8 <= at->size; i++, offset += 8)
		text += sprintf(text, "%s0x%" PRIx64, i ? ", " : "", field64(at->record, offset));
}

static inline int decode_entry(struct decoder *decoder, struct thread *thread,
			       const struct entry_layout *fields, const struct page_cursor *at,
			       struct event *event)
{
	uint64_t address = field64(at->record, fields->func);
	const struct traced_function *traced = functions_find(&decoder->functions, address);

	if (!traced)
		return -ENOMEM;
	return frames_enter(&decoder->calls, thread, traced, address,
			    field32(at->record, fields->depth), event);
}

static int decode_rich_entry(struct decoder *decoder, struct thread *thread,
			     const struct entry_layout *fields, const struct page_cursor *at,
			     struct event *event)
{
	const struct ftrace_config *config = decoder->calls.config;
	char arguments[ARGUMENTS_MAX * sizeof(", 0xffffffffffffffff")] = "";

	if (config->retaddr && fields->caller &&
	    find_caller(decoder, field64(at->record, fields->caller), event))
		return -ENOMEM;
	if (config->args && fields->args) {
		format_arguments(at, fields->args, arguments);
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
	const struct traced_function *traced;

	/* An earlier tracer hooked this call's return, and it has slept ever since. */
	if (exit->call_ns < decoder->start_ns)
		return 0;
	if (exit->call_ns > decoder->calls.lost_until_ns) {
		struct thread *caller = threads_follow_exec(&decoder->threads, thread, exit);

		if (caller) {
			caller->last_ns = event->time_ns;
			return frames_return(&decoder->calls, caller, exit, event);
		}
	}
	traced = functions_find(&decoder->functions, exit->address);
	if (!traced)
		return -ENOMEM;
	return frames_enter(&decoder->calls, thread, traced, exit->address, exit->kernel_depth,
			    &entry)
		       ?: frames_abandon(&decoder->calls, thread, exit->kernel_depth, EVENT_MISSED,
					 event);
}

static inline int decode_exit(struct decoder *decoder, struct thread *thread, const char *record,
			      struct event *event)
{
	const struct layout *layout = decoder->layout;
	uint32_t overrun = field32(record, layout->exit.overrun);
	const struct call_exit exit = {
		.address = field64(record, layout->exit.func),
		.call_ns = field64(record, layout->exit.calltime),
		.return_ns = field64(record, layout->exit.rettime),
		.kernel_depth = field32(record, layout->exit.depth),
	};
	int outcome;

	if (overrun != thread->overrun) {
		if (exit.kernel_depth >= OVERRUN_DEPTH_MIN)
			decoder->too_deep += overrun - thread->overrun;
		thread->overrun = overrun;
	}
	if (decoder->calls.config->retval) {
		event->call.has_value = true;
		event->call.value = field64(record, layout->exit.retval);
	}
	outcome = frames_return(&decoder->calls, thread, &exit, event);
	return outcome <= 0 ? outcome : decode_stray_exit(decoder, thread, &exit, event);
}

static int decode_hit(struct decoder *decoder, struct thread *thread, const char *record,
		      struct event *event)
{
	const struct traced_function *traced =
		functions_find(&decoder->functions, field64(record, decoder->layout->function.ip));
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
		const struct traced_function *traced =
			functions_find(&decoder->functions, field64(at->record, offset));

		if (!traced)
			return -ENOMEM;
		frames[event.stack.count++] = &traced->function;
	}
	return frames_send(&decoder->calls, thread, &event);
}

static void copy_comm(struct task *task, const char *comm)
{
	snprintf(task->comm, sizeof(task->comm), "%.*s", COMM_SIZE - 1, comm);
}

static int decode_new_task(struct decoder *decoder, const char *record, const struct event *event)
{
	const struct layout *layout = decoder->layout;
	struct task child = { .tid = field32(record, layout->new_task.tid) };

	copy_comm(&child, record + layout->new_task.comm);
	return threads_fork(&decoder->threads, field32(record, layout->tid), &child,
			    field32(record, layout->new_task.clone_flags) & CLONE_THREAD, event);
}

static int decode_rename(struct decoder *decoder, const char *record, uint32_t cpu)
{
	const struct layout *layout = decoder->layout;
	uint32_t tid = field32(record, layout->rename.tid ?: layout->tid);
	struct thread *thread = threads_get(&decoder->threads, tid, cpu);
	int err = thread ? 0 : threads_meet(&decoder->threads, tid, cpu, &thread);

	if (thread) {
		copy_comm(&thread->task, record + layout->rename.comm);
		thread->before_exec = false;
	}
	return err;
}

static int decode_switch(struct decoder *decoder, const char *record, struct event *event)
{
	const struct layout *layout = decoder->layout;
	uint32_t prev_tid = field32(record, layout->sched_switch.prev_tid);
	struct thread *prev = threads_get(&decoder->threads, prev_tid, event->cpu);
	struct thread *next = threads_get(
		&decoder->threads, field32(record, layout->sched_switch.next_tid), event->cpu);
	uint64_t left_ns = next ? next->off_cpu_ns : 0;

	if (prev)
		prev->off_cpu_ns = event->time_ns;
	if (field32(record, layout->sched_switch.prev_state) & SWITCH_DEAD &&
	    threads_end(&decoder->threads, prev_tid, event->time_ns))
		return -ENOMEM;
	if (!next)
		return 0;
	next->off_cpu_ns = 0;
	/* A gap can hide a whole turn on a CPU. */
	if (left_ns <= decoder->calls.lost_until_ns || !frames_depth(next))
		return 0;
	event->type = EVENT_OFF_CPU;
	event->call = (struct call_event){ .depth = frames_depth(next),
					   .start_ns = left_ns,
					   .duration_ns = event->time_ns - left_ns };
	return frames_send(&decoder->calls, next, event);
}

/* The records about tasks, which any task may have written. */
static int decode_task_record(struct decoder *decoder, enum record_kind kind, const char *record,
			      struct event *event)
{
	switch (kind) {
	case RECORD_NEW_TASK:
		return decode_new_task(decoder, record, event);
	case RECORD_RENAME:
		return decode_rename(decoder, record, event->cpu);
	case RECORD_FREE_TASK:
		return threads_end(&decoder->threads,
				   field32(record, decoder->layout->free_task.tid), event->time_ns);
	case RECORD_SWITCH:
		return decode_switch(decoder, record, event);
	default:
		return 0;
	}
}

static int decode_record(void *context, uint32_t cpu, const struct page_cursor *at)
{
	struct decoder *decoder = context;
	const struct layout *layout = decoder->layout;
	const char *record = at->record;
	enum record_kind kind = layout_kind(layout, record);
	uint32_t tid = field32(record, layout->tid);
	struct event event = { .cpu = cpu,
			       .time_ns = at->time_ns,
			       .flags = record[layout->flags],
			       .preempt_count = record[layout->preempt_count] };
	struct thread *thread;

	if (kind < RECORD_ENTRY || kind > RECORD_STACK)
		return decode_task_record(decoder, kind, record, &event);
	thread = threads_get(&decoder->threads, tid, cpu);
	if (!thread) {
		struct thread *met;
		int err = threads_meet(&decoder->threads, tid, cpu, &met);

		if (!met)
			return err;
		thread = met;
	}
	thread->last_ns = at->time_ns;
	thread->last_cpu = cpu;
	if (kind == RECORD_EXIT)
		return decode_exit(decoder, thread, record, &event);
	if (kind == RECORD_ENTRY && !decoder->calls.config->args)
		return decode_entry(decoder, thread, &layout->entry, at, &event);
	if (kind == RECORD_FUNCTION)
		return decode_hit(decoder, thread, record, &event);
	if (kind == RECORD_STACK)
		return decode_stack(decoder, thread, at, event);
	return decode_rich_entry(decoder, thread,
				 kind == RECORD_ENTRY ? &layout->entry : &layout->entry_from, at,
				 &event);
}

static int decode_loss(void *context, uint32_t cpu, uint64_t from_ns, uint64_t until_ns,
		       uint64_t count)
{
	struct decoder *decoder = context;
	struct event event = { .type = EVENT_LOSS, .cpu = cpu, .time_ns = from_ns, .lost = count };

	decoder->calls.lost_until_ns = MAX(decoder->calls.lost_until_ns, until_ns);
	return decoder->calls.sink->ops->event(decoder->calls.sink, &event);
}

const struct buffers_ops decoder_ops = { .record = decode_record, .loss = decode_loss };

int decoder_sweep(struct decoder *decoder, uint64_t now_ns)
{
	return threads_sweep(&decoder->threads, now_ns);
}

int decoder_finish(struct decoder *decoder, uint64_t now_ns)
{
	int err = threads_finish(&decoder->threads, now_ns);

	threads_clear(&decoder->threads);
	return err;
}

uint64_t decoder_too_deep(const struct decoder *decoder)
{
	return decoder->too_deep;
}
