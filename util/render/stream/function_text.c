/* The function tracer's text. */
#include "util/render/stream/sinks.h"

#include <string.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/render/common/put.h"
#include "util/render/stream/trace_fields.h"

#define COMM_WIDTH 16
#define TID_WIDTH 7

struct function_text {
	struct sink sink;
	struct outfile *file;
	struct function_layout layout;
};

static const char plain_heading[] = "#           TASK-PID     CPU#     TIMESTAMP  FUNCTION\n"
				    "#              | |         |         |         |\n";

static const char irq_info_heading[] =
	"#                                _-----=> irqs-off/BH-disabled\n"
	"#                               / _----=> need-resched\n"
	"#                              | / _---=> hardirq/softirq\n"
	"#                              || / _--=> preempt-depth\n"
	"#                              ||| / _-=> migrate-disable\n"
	"#                              |||| /     delay\n"
	"#           TASK-PID     CPU#  |||||  TIMESTAMP  FUNCTION\n"
	"#              | |         |   |||||     |         |\n";

static struct function_text *text_of(struct sink *sink)
{
	return container_of(sink, struct function_text, sink);
}

static int flush(struct sink *sink)
{
	return outfile_flush(text_of(sink)->file);
}

static int begin(struct sink *sink)
{
	const struct function_text *text = text_of(sink);

	fprintf(outfile_stream(text->file),
		"# tracer: function\n#\n# entries-in-buffer/entries-written: 0/0   #P:%u\n#\n%s",
		text->layout.online_cpus, text->layout.irq_info ? irq_info_heading : plain_heading);
	return flush(sink);
}

static void put_context(FILE *out, const struct function_layout *layout, const struct event *event)
{
	const char *comm = event->task->tid ? event->task->comm : "<idle>";

	put_spaces(out, COMM_WIDTH - (int)strlen(comm));
	put_name(out, comm);
	put_char(out, '-');
	put_spaces(out, TID_WIDTH - put_number(out, event->task->tid, 0, ' '));
	put_text(out, " [");
	put_number(out, event->cpu, 3, '0');
	put_text(out, "] ");
	if (layout->irq_info)
		trace_put_flags(out, event);
	put_char(out, ' ');
	/* This tracer rounds, while function_graph truncates. */
	trace_put_time(out, event->time_ns + NS_PER_US / 2, TRACE_SECONDS_WIDTH);
	put_text(out, ": ");
}

static void put_hit(FILE *out, const struct call_event *call)
{
	put_name(out, call->function->name);
	if (call->caller) {
		put_text(out, " <-");
		put_name(out, call->caller->name);
	}
	put_char(out, '\n');
}

static void put_stack(FILE *out, const struct stack_event *stack)
{
	put_text(out, "<stack trace>\n");
	for (uint32_t i = 0; i < stack->count; i++) {
		put_text(out, " => ");
		put_name(out, stack->frames[i]->name);
		put_char(out, '\n');
	}
}

static int take_event(struct sink *sink, const struct event *event)
{
	const struct function_text *text = text_of(sink);
	FILE *out = outfile_stream(text->file);

	if (event->type == EVENT_HIT) {
		put_context(out, &text->layout, event);
		put_hit(out, &event->call);
	} else if (event->type == EVENT_STACK) {
		put_context(out, &text->layout, event);
		put_stack(out, &event->stack);
	} else if (event->type == EVENT_LOSS) {
		trace_put_loss(out, event);
	}
	return 0;
}

static void destroy(struct sink *sink)
{
	free(text_of(sink));
}

int function_text_create(struct outfile *file, const struct function_layout *layout,
			 struct sink **sink)
{
	static const struct sink_ops ops = {
		.begin = begin, .event = take_event, .flush = flush, .destroy = destroy
	};
	struct function_text *text = malloc(sizeof(*text));

	if (!text)
		return fail_nomem();
	*text = (struct function_text){ .sink.ops = &ops, .file = file, .layout = *layout };
	*sink = &text->sink;
	return 0;
}
