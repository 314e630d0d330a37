/* A timeline in the Trace Event format. */
#include "util/render/stream/sinks.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/map.h"
#include "util/model/json.h"
#include "util/render/common/put.h"
#include "util/render/stream/slow_tree.h"

/* What only a call's entry knows. */
struct entry_details {
	char *arguments;
	const struct function *caller;
};

/* The ids are fixed at the first event, since a thread's id changes if it calls exec. */
struct track {
	uint32_t pid;
	uint32_t tid;
	VEC(struct entry_details) open;
};

struct chrome {
	struct sink sink;
	struct outfile *file;
	FILE *out;
	uint64_t threshold_ns;
	struct map tracks; /* by the address of the task */
	bool has_events;
	bool out_of_memory;
};

static struct chrome *chrome_of(struct sink *sink)
{
	return container_of(sink, struct chrome, sink);
}

static void track_destroy(void *value)
{
	struct track *track = value;

	vec_for_each(entry, &track->open)
		free(entry->arguments);
	vec_free(&track->open);
	free(track);
}

/* NULL if memory ran out. */
static struct track *track_of(struct chrome *chrome, const struct event *event)
{
	const struct task *task = event->task;
	struct track *track = map_get(&chrome->tracks, (uintptr_t)task);

	if (track)
		return track;
	track = map_add_zeroed(&chrome->tracks, (uintptr_t)task, sizeof(*track));
	if (!track)
		return NULL;
	if (task->tid) {
		track->pid = task->pid ?: task->tid;
		track->tid = task->tid;
	} else {
		track->pid = CHROME_IDLE_TRACKS;
		track->tid = CHROME_IDLE_TRACKS + event->cpu;
	}
	return track;
}

/* Nearly every name needs no escape, and going through jansson for each would take too long. */
static void put_string(struct chrome *chrome, const char *text)
{
	const char *end = text;

	while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
		end++;
	if (*end) {
		guarded(json_decref) json_t *string = json_text(text);

		chrome->out_of_memory |= !string;
		json_dumpf(string, chrome->out, JSON_ENCODE_ANY);
		return;
	}
	put_char(chrome->out, '"');
	put_text(chrome->out, text);
	put_char(chrome->out, '"');
}

static void put_microseconds(FILE *out, const char *key, uint64_t ns)
{
	put_text(out, key);
	put_number(out, ns / NS_PER_US, 0, ' ');
	put_char(out, '.');
	put_number(out, ns % NS_PER_US, 3, '0');
}

/* The caller adds its own keys, and the closing brace. */
static void open_event(struct chrome *chrome, char phase, const char *name,
		       const struct track *track)
{
	put_text(chrome->out, chrome->has_events ? ",\n{\"ph\":\"" : "\n{\"ph\":\"");
	chrome->has_events = true;
	put_char(chrome->out, phase);
	put_text(chrome->out, "\",\"name\":");
	put_string(chrome, name);
	put_text(chrome->out, ",\"pid\":");
	put_number(chrome->out, track->pid, 0, ' ');
	put_text(chrome->out, ",\"tid\":");
	put_number(chrome->out, track->tid, 0, ' ');
}

/* Leaves the event open. */
static void open_slice(struct chrome *chrome, const char *name, const struct track *track,
		       uint64_t start_ns, uint64_t ns)
{
	open_event(chrome, 'X', name, track);
	put_microseconds(chrome->out, ",\"ts\":", start_ns);
	put_microseconds(chrome->out, ",\"dur\":", ns);
}

static void open_args(FILE *out, const struct event *event)
{
	put_text(out, ",\"args\":{\"cpu\":");
	put_number(out, event->cpu, 0, ' ');
}

/* Nothing if text is NULL. */
static void put_arg(struct chrome *chrome, const char *key, const char *text)
{
	if (text) {
		fprintf(chrome->out, ",\"%s\":", key);
		put_string(chrome, text);
	}
}

static int open_call(struct track *track, const struct call_event *call)
{
	struct entry_details *entry = vec_add(&track->open);

	if (!entry)
		return -ENOMEM;
	entry->caller = call->caller;
	entry->arguments = call->arguments ? strdup(call->arguments) : NULL;
	return call->arguments && !entry->arguments ? fail_nomem() : 0;
}

/* A call whose return was lost has no known end, and so no slice. */
static void close_call(struct chrome *chrome, struct track *track, const struct event *event)
{
	const struct entry_details *entry = &track->open.items[--track->open.count];
	autofree char *arguments = entry->arguments;
	const struct call_event *call = &event->call;
	uint64_t ns = MAX(event->time_ns, call->start_ns) - call->start_ns;

	if (event->type == EVENT_MISSED || ns < chrome->threshold_ns)
		return;
	open_slice(chrome, call->function->name, track, call->start_ns, ns);
	open_args(chrome->out, event);
	put_arg(chrome, "module", call->function->module);
	put_arg(chrome, "arguments", arguments);
	put_arg(chrome, "caller", entry->caller ? entry->caller->name : NULL);
	if (event->type == EVENT_UNFINISHED)
		put_text(chrome->out, ",\"unfinished\":true");
	else if (call->has_value)
		fprintf(chrome->out, ",\"retval\":\"0x%" PRIx64 "\"", call->value);
	put_text(chrome->out, "}}");
}

static void end_wait(struct chrome *chrome, const struct event *event, bool names_culprit)
{
	const struct wait *wait = &event->call.wait;

	open_args(chrome->out, event);
	if (names_culprit)
		put_arg(chrome, "by", wait_culprit(wait));
	if (names_culprit && wait->by_comm)
		fprintf(chrome->out, ",\"by_tid\":%u", wait->by_tid);
	put_text(chrome->out, "}}");
}

static void put_wait(struct chrome *chrome, const struct track *track, const struct event *event)
{
	const struct call_event *call = &event->call;
	uint64_t blocked_ns = call->duration_ns - call->wait.runnable_ns;
	bool preempted = call->wait.end == WAIT_PREEMPTED;

	if (blocked_ns) {
		open_slice(chrome, "(blocked)", track, call->start_ns, blocked_ns);
		end_wait(chrome, event, !preempted);
	}
	if (call->wait.runnable_ns) {
		open_slice(chrome, "(runnable)", track, call->start_ns + blocked_ns,
			   call->wait.runnable_ns);
		end_wait(chrome, event, preempted);
	}
}

/* Leaves the event and its args open. */
static void open_instant(struct chrome *chrome, const char *name, const struct track *track,
			 const struct event *event)
{
	open_event(chrome, 'i', name, track);
	put_text(chrome->out, event->task ? ",\"s\":\"t\"" : ",\"s\":\"g\"");
	put_microseconds(chrome->out, ",\"ts\":", event->time_ns);
	open_args(chrome->out, event);
}

static void put_hit(struct chrome *chrome, const struct track *track, const struct event *event)
{
	open_instant(chrome, event->call.function->name, track, event);
	put_arg(chrome, "caller", event->call.caller ? event->call.caller->name : NULL);
	put_text(chrome->out, "}}");
}

static void put_stack(struct chrome *chrome, const struct track *track, const struct event *event)
{
	open_instant(chrome, "stack trace", track, event);
	put_text(chrome->out, ",\"stack\":[");
	for (uint32_t i = 0; i < event->stack.count; i++) {
		put_text(chrome->out, i ? "," : "");
		put_string(chrome, event->stack.frames[i]->name);
	}
	put_text(chrome->out, "]}}");
}

static void put_loss(struct chrome *chrome, const struct event *event)
{
	open_instant(chrome, "lost events", &(struct track){}, event);
	if (event->lost)
		fprintf(chrome->out, ",\"count\":%" PRIu64, event->lost);
	put_text(chrome->out, "}}");
}

static void put_label(struct chrome *chrome, const char *kind, const struct track *track,
		      const char *name)
{
	open_event(chrome, 'M', kind, track);
	put_text(chrome->out, ",\"args\":{\"name\":");
	put_string(chrome, name);
	put_text(chrome->out, "}}");
}

/* A track is named last, when its task has the name that an exec or the task itself gave it. */
static void end_track(struct chrome *chrome, const struct task *task)
{
	struct track *track = map_remove(&chrome->tracks, (uintptr_t)task);
	char idle[32];

	if (!track)
		return;
	snprintf(idle, sizeof(idle), "swapper/%u", track->tid - CHROME_IDLE_TRACKS);
	put_label(chrome, "thread_name", track, task->tid ? task->comm : idle);
	if (track->tid == track->pid || !task->tid)
		put_label(chrome, "process_name", track, task->tid ? task->comm : "swapper");
	track_destroy(track);
}

static int take_task_event(struct chrome *chrome, const struct event *event)
{
	struct track *track = track_of(chrome, event);

	if (!track)
		return fail_nomem();
	if (event->type == EVENT_ENTER)
		return open_call(track, &event->call);
	if (event->type == EVENT_HIT)
		put_hit(chrome, track, event);
	else if (event->type == EVENT_OFF_CPU)
		put_wait(chrome, track, event);
	else if (event->type == EVENT_STACK)
		put_stack(chrome, track, event);
	else
		close_call(chrome, track, event);
	return 0;
}

static int take_event(struct sink *sink, const struct event *event)
{
	struct chrome *chrome = chrome_of(sink);
	int err = 0;

	if (event->type == EVENT_LOSS)
		put_loss(chrome, event);
	else if (event->type == EVENT_TASK_END)
		end_track(chrome, event->task);
	else if (event->type != EVENT_OWN_WORK)
		err = take_task_event(chrome, event);
	return chrome->out_of_memory ? fail_nomem() : err;
}

static int begin(struct sink *sink)
{
	put_text(chrome_of(sink)->out, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
	return 0;
}

static int flush(struct sink *sink)
{
	return outfile_flush(chrome_of(sink)->file);
}

static int snapshot(struct sink *sink, struct result *result, bool last)
{
	struct chrome *chrome = chrome_of(sink);

	if (!last)
		return 0;
	put_text(chrome->out, "\n]");
	if (*result->cut_short.text) {
		put_text(chrome->out, ",\"cut_short\":");
		put_string(chrome, result->cut_short.text);
	}
	put_text(chrome->out, "}\n");
	return 0;
}

static void destroy(struct sink *sink)
{
	map_clear(&chrome_of(sink)->tracks, track_destroy);
	free(chrome_of(sink));
}

int chrome_create(struct outfile *file, uint64_t threshold_ns, struct sink **sink)
{
	static const struct sink_ops ops = { .begin = begin,
					     .event = take_event,
					     .flush = flush,
					     .snapshot = snapshot,
					     .destroy = destroy };
	struct chrome *chrome = malloc(sizeof(*chrome));

	if (!chrome)
		return fail_nomem();
	*chrome = (struct chrome){ .sink.ops = &ops,
				   .file = file,
				   .out = outfile_stream(file),
				   .threshold_ns = threshold_ns };
	*sink = &chrome->sink;
	return 0;
}
