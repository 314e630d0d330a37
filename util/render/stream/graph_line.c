#include "util/render/stream/graph_line.h"

#include <inttypes.h>
#include <sys/param.h>

#include "util/base/clock.h"
#include "util/render/common/put.h"
#include "util/render/stream/trace_fields.h"

#define INDENT 2
#define TASK_WIDTH 14
#define DURATION_DIGITS 7
#define ERRNO_MAX 4095

static const char plain_heading[] = "# CPU  DURATION                  FUNCTION CALLS\n"
				    "# |     |   |                     |   |   |   |\n";

static const char verbose_heading[] =
	"#                                       _-----=> irqs-off        \n"
	"#                                      / _----=> need-resched    \n"
	"#                                     | / _---=> hardirq/softirq \n"
	"#                                     || / _--=> preempt-depth   \n"
	"#                                     ||| /                      \n"
	"#     TIME        CPU  TASK/PID       ||||     DURATION                  FUNCTION CALLS\n"
	"#      |          |     |    |        ||||      |   |                     |   |   |   |\n";

void graph_put_heading(FILE *out, const struct graph_layout *layout)
{
	put_text(out, "# tracer: function_graph\n#\n");
	put_text(out, layout->verbose ? verbose_heading : plain_heading);
}

static void put_cpu(FILE *out, const struct graph_layout *layout, uint32_t cpu)
{
	int width = 1;

	for (unsigned int limit = 10; limit < layout->cpus; limit *= 10)
		width++;
	put_char(out, ' ');
	put_number(out, cpu, width, ' ');
	put_text(out, ") ");
}

static void put_task(FILE *out, const struct task *task)
{
	char label[32];
	int room = TASK_WIDTH - snprintf(label, sizeof(label), "%.7s-%u",
					 task->tid ? task->comm : "<idle>", task->tid);

	put_spaces(out, room / 2);
	put_name(out, label);
	put_spaces(out, room - room / 2);
}

void graph_put_switch(FILE *out, const struct graph_layout *layout, const struct task *from,
		      const struct event *event)
{
	static const char rule[] = " ------------------------------------------\n";

	put_text(out, rule);
	put_cpu(out, layout, event->cpu);
	put_task(out, from);
	put_text(out, " => ");
	put_task(out, event->task);
	put_char(out, '\n');
	put_text(out, rule);
	put_char(out, '\n');
}

static void put_context(FILE *out, const struct graph_layout *layout, const struct event *event)
{
	if (!layout->verbose) {
		put_cpu(out, layout, event->cpu);
		return;
	}
	trace_put_time(out, event->time_ns, TRACE_SECONDS_WIDTH);
	put_text(out, " |  ");
	put_cpu(out, layout, event->cpu);
	put_task(out, event->task);
	put_text(out, " |  ");
	trace_put_flags(out, event);
	put_text(out, " | ");
}

/* One mark per power of ten, from above 10 us to above 1 s. */
static char duration_mark(uint64_t ns)
{
	const char *mark = " +!#*@$";

	for (uint64_t limit = 10 * NS_PER_US; mark[1] && ns > limit; limit *= 10)
		mark++;
	return *mark;
}

/* Microseconds, with as many of three decimals as fit in seven digits. */
static void put_duration(FILE *out, uint64_t ns)
{
	static const unsigned int cut[] = { 1000, 100, 10, 1 };
	int length, decimals;

	put_char(out, duration_mark(ns));
	put_char(out, ' ');
	length = put_number(out, ns / NS_PER_US, 0, ' ');
	decimals = MIN(DURATION_DIGITS - length, 3);
	if (decimals > 0) {
		put_char(out, '.');
		put_number(out, ns % NS_PER_US / cut[decimals], decimals, '0');
		length += 1 + decimals;
	}
	put_text(out, " us ");
	put_spaces(out, DURATION_DIGITS + 1 - length);
	put_text(out, "|  ");
}

static void put_function(FILE *out, const struct function *function)
{
	put_symbol(out, function->name, function->module);
}

static void put_value(FILE *out, const struct graph_layout *layout, uint64_t value)
{
	/* A function that returns an int leaves the upper half of the register clear. */
	int64_t number = value >> 32 ? (int64_t)value : (int32_t)value;

	if (!layout->hex_values && number < 0 && number >= -ERRNO_MAX)
		fprintf(out, " = %" PRId64, number);
	else
		fprintf(out, " = 0x%" PRIx64, value);
}

static void put_call(FILE *out, const struct graph_layout *layout, const struct call_event *call,
		     bool leaf)
{
	bool has_value = leaf && call->has_value;

	put_function(out, call->function);
	put_char(out, '(');
	if (call->arguments)
		put_name(out, call->arguments);
	put_text(out, leaf ? ");" : ") {");
	if (!call->caller && !has_value)
		return;
	put_text(out, " /*");
	if (call->caller) {
		put_text(out, " <-");
		put_function(out, call->caller);
	}
	if (has_value)
		put_value(out, layout, call->value);
	put_text(out, " */");
}

static void put_return(FILE *out, const struct graph_layout *layout, const struct call_event *call,
		       bool named)
{
	put_char(out, '}');
	if (!named && !layout->tail && !call->has_value)
		return;
	put_text(out, " /* ");
	put_function(out, call->function);
	if (call->has_value)
		put_value(out, layout, call->value);
	put_text(out, " */");
}

void graph_put_line(FILE *out, const struct graph_layout *layout, enum graph_shape shape,
		    const struct event *event)
{
	put_context(out, layout, event);
	if (shape == GRAPH_OPEN || shape == GRAPH_COMMENT)
		put_text(out, "              |  ");
	else
		put_duration(out, event->call.duration_ns);
	put_spaces(out, event->call.depth * INDENT);
	if (shape == GRAPH_OPEN || shape == GRAPH_LEAF)
		put_call(out, layout, &event->call, shape == GRAPH_LEAF);
	else if (shape != GRAPH_COMMENT)
		put_return(out, layout, &event->call, shape == GRAPH_NAMED_CLOSE);
}
