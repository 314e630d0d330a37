/*
 * An entry is printed as "name();" if the next event on its CPU is its return, and else as
 * "name() {". So lines wait in a queue, in order of time, until the oldest one's shape is known.
 */
#include "util/render/stream/sinks.h"

#include <string.h>

#include "util/base/error.h"
#include "util/render/common/put.h"
#include "util/render/stream/slow_tree.h"
#include "util/render/stream/trace_fields.h"

#define QUEUE_SIZE 4096

/* To this depth the kernel names a closing brace whose opening line is not on the same CPU. */
#define MATCHED_DEPTH 50

struct line {
	struct event event; /* owns its arguments, and points to the task below */
	struct task task;
	enum graph_shape shape;
};

struct cpu_state {
	struct line *undecided; /* the last entry, while it is queued and may be a leaf */
	bool has_task;
	struct task task; /* of the last line printed */
	const struct function *open[MATCHED_DEPTH];
};

struct graph_text {
	struct sink sink;
	struct outfile *file;
	FILE *out;
	struct graph_layout layout;
	uint64_t threshold_ns;
	uint64_t printed; /* these three count lines */
	uint64_t queued;
	uint64_t queued_at_flush;
	struct digest digest;
	struct line queue[QUEUE_SIZE];
	struct cpu_state cpus[];
};

static struct graph_text *text_of(struct sink *sink)
{
	return container_of(sink, struct graph_text, sink);
}

static struct line *oldest(struct graph_text *text)
{
	return &text->queue[text->printed % QUEUE_SIZE];
}

static void print_line(struct graph_text *text, struct cpu_state *cpu, const struct line *line)
{
	const struct call_event *call = &line->event.call;
	enum graph_shape shape = line->shape;

	if (cpu->has_task && cpu->task.tid != line->task.tid)
		graph_put_switch(text->out, &text->layout, &cpu->task, &line->event);
	cpu->has_task = true;
	cpu->task = line->task;
	if (call->depth < MATCHED_DEPTH) {
		if (shape == GRAPH_CLOSE && cpu->open[call->depth] != call->function)
			shape = GRAPH_NAMED_CLOSE;
		cpu->open[call->depth] = shape == GRAPH_OPEN ? call->function : NULL;
	}
	graph_put_line(text->out, &text->layout, shape, &line->event);
	put_char(text->out, '\n');
}

/* Prints the lines before number due, whatever may follow them, and then those that are ready. */
static void print_queue(struct graph_text *text, uint64_t due)
{
	for (; text->printed < text->queued; text->printed++) {
		struct line *line = oldest(text);
		struct cpu_state *cpu = &text->cpus[line->event.cpu];

		if (cpu->undecided == line) {
			if (text->printed >= due)
				return;
			cpu->undecided = NULL;
		}
		print_line(text, cpu, line);
		free((char *)line->event.call.arguments);
	}
}

static struct line *enqueue(struct graph_text *text, const struct event *event,
			    enum graph_shape shape)
{
	struct line *line;

	if (text->queued - text->printed == QUEUE_SIZE)
		print_queue(text, text->printed + 1);
	line = &text->queue[text->queued++ % QUEUE_SIZE];
	line->event = *event;
	line->event.task = &line->task;
	line->event.call.arguments = NULL;
	line->task = *event->task;
	line->shape = shape;
	return line;
}

static int take_entry(struct graph_text *text, const struct event *event)
{
	struct line *line = enqueue(text, event, GRAPH_OPEN);

	text->cpus[event->cpu].undecided = line;
	if (!event->call.arguments)
		return 0;
	line->event.call.arguments = strdup(event->call.arguments);
	return line->event.call.arguments ? 0 : fail_nomem();
}

static void take_return(struct graph_text *text, const struct event *event)
{
	struct line *entry = take_ptr(text->cpus[event->cpu].undecided);

	if (entry && entry->task.tid == event->task->tid &&
	    entry->event.call.depth == event->call.depth &&
	    entry->event.time_ns == event->call.start_ns) {
		entry->shape = GRAPH_LEAF;
		entry->event.call.duration_ns = event->call.duration_ns;
		entry->event.call.has_value = event->call.has_value;
		entry->event.call.value = event->call.value;
	} else {
		enqueue(text, event, GRAPH_CLOSE);
	}
}

/* A return whose entry was lost comes with a made-up one, which would print as another call. */
static void take_missed(struct graph_text *text, const struct event *event)
{
	struct line **entry = &text->cpus[event->cpu].undecided;

	if (*entry == &text->queue[(text->queued - 1) % QUEUE_SIZE] &&
	    (*entry)->task.tid == event->task->tid && (*entry)->event.time_ns == event->time_ns) {
		free((char *)take_ptr(*entry)->event.call.arguments);
		text->queued--;
	}
}

static int take_event(struct sink *sink, const struct event *event)
{
	struct graph_text *text = text_of(sink);
	int err = 0;

	if (event->type == EVENT_ENTER && !text->threshold_ns) {
		err = take_entry(text, event);
	} else if (event->type == EVENT_RETURN && event->call.duration_ns >= text->threshold_ns) {
		take_return(text, event);
	} else if (event->type == EVENT_MISSED) {
		take_missed(text, event);
	} else if (event->type == EVENT_LOSS) {
		print_queue(text, text->queued);
		trace_put_loss(text->out, event);
	}
	print_queue(text, 0);
	return err;
}

int graph_text_take_tree(struct sink *sink, const struct slow_tree *tree)
{
	struct graph_text *text = text_of(sink);
	autovec tree_line_list lines = {};

	/* With a time on each line, no two are the same. */
	if (tree_lines_of(tree, !text->layout.verbose, &lines))
		return -ENOMEM;
	tree_put(text->out, &text->layout, tree, &lines);
	return digest_add(&text->digest, tree, &lines);
}

/* An entry waits for its return through one batch at most, since its task may be asleep. */
static int flush(struct sink *sink)
{
	struct graph_text *text = text_of(sink);

	print_queue(text, text->queued_at_flush);
	text->queued_at_flush = text->queued;
	return outfile_flush(text->file);
}

static int begin(struct sink *sink)
{
	struct graph_text *text = text_of(sink);

	graph_put_heading(text->out, &text->layout);
	return flush(sink);
}

static int snapshot(struct sink *sink, struct result *result __attribute__((unused)), bool last)
{
	struct graph_text *text = text_of(sink);

	print_queue(text, last ? text->queued : 0);
	if (last)
		digest_put(text->out, &text->digest);
	return 0;
}

static void destroy(struct sink *sink)
{
	struct graph_text *text = text_of(sink);

	for (; text->printed < text->queued; text->printed++)
		free((char *)oldest(text)->event.call.arguments);
	digest_clear(&text->digest);
	free(text);
}

int graph_text_create(struct outfile *file, const struct graph_layout *layout,
		      uint64_t threshold_ns, struct sink **sink)
{
	static const struct sink_ops ops = { .begin = begin,
					     .event = take_event,
					     .flush = flush,
					     .snapshot = snapshot,
					     .destroy = destroy };
	struct graph_text *text = calloc(1, sizeof(*text) + layout->cpus * sizeof(*text->cpus));

	if (!text)
		return fail_nomem();
	text->sink.ops = &ops;
	text->file = file;
	text->out = outfile_stream(file);
	text->layout = *layout;
	text->threshold_ns = threshold_ns;
	*sink = &text->sink;
	return 0;
}
