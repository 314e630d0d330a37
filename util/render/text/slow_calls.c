/* The text of slow calls: the lists of a result, and the lines of --slower. */
#include <inttypes.h>
#include <string.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/number.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/render/common/labels.h"
#include "util/render/text/parts.h"

#define LIST_INDENT 16
#define LINE_INDENT 4

static void write_frames(FILE *out, char *const *names, size_t count, int indent)
{
	for (size_t i = 0; i < count; i++) {
		fprintf(out, "%*s", indent, "");
		text_print(out, 0, names[i]);
		fputc('\n', out);
	}
}

static void write_stacks(FILE *out, const struct slow_call *call, int indent)
{
	size_t own = slow_call_own_frames(call);

	write_frames(out, call->stack.items, own, indent);
	if (own && call->user_stack.count)
		fprintf(out, "%*s--\n", indent, "");
	write_frames(out, call->user_stack.items, call->user_stack.count, indent);
}

static const char *state_of(const struct slow_call *call)
{
	if (call->began_earlier)
		return call->unfinished ? "  (inside since before the start, and still running)"
					: "  (was inside at the start)";
	return call->unfinished ? "  (still running)" : "";
}

static void write_values(FILE *out, const value_list *values, int indent)
{
	struct number_text digits;

	vec_for_each(value, values) {
		fprintf(out, "%*s", value == values->items ? indent : 2, "");
		text_print(out, 0, value->name);
		fputc('=', out);
		text_print(out, 0, value_text(value, &digits));
	}
	if (values->count)
		fputc('\n', out);
}

/* Ends the line that names a call, and adds all that is the call's own but for its stacks. */
static int write_details(FILE *out, const struct slow_call *call, int indent)
{
	fprintf(out, "%s\n", state_of(call));
	write_values(out, &call->values, indent);
	return call_why_write(out, &call->why, indent);
}

static struct number_text duration_of(const struct slow_call *call)
{
	if (call->began_earlier && !call->duration_ns)
		return (struct number_text){ "-" };
	return format_duration(call->duration_ns);
}

static int write_row(FILE *out, const struct slow_call *call)
{
	fprintf(out, "  %10s %10" PRIu64 ".%06" PRIu64 " %4u %8u %8u  ", duration_of(call).text,
		call->time_ns / NS_PER_SEC, call->time_ns % NS_PER_SEC / NS_PER_US, call->cpu,
		call->pid, call->tid);
	text_print(out, 0, call->comm);
	if (call->name) {
		fputs(" in ", out);
		text_print(out, 0, call->name);
	}
	return write_details(out, call, LIST_INDENT);
}

/* The rows of the calls that have the first one's stacks, and then those stacks. */
static int write_alike(FILE *out, const struct slow_call *calls, size_t count, bool *written)
{
	size_t alike = 0;

	for (size_t i = 0; i < count; i++) {
		if (i && !slow_call_same_stacks(calls, &calls[i]))
			continue;
		if (write_row(out, &calls[i]))
			return -ENOMEM;
		written[i] = true;
		alike++;
	}
	if (alike > 1)
		fprintf(out, "%*s%zu calls with this stack:\n", LIST_INDENT - 2, "", alike);
	write_stacks(out, calls, LIST_INDENT);
	return 0;
}

int slow_calls_write(FILE *out, const char *title, const slow_call_list *calls)
{
	autofree bool *written = calloc(calls->count + 1, sizeof(*written));

	if (!written)
		return fail_nomem();
	if (calls->count)
		fprintf(out, "\n# %s\n# %10s %17s %4s %8s %8s  %s\n", title, "DURATION", "BEGAN",
			"CPU", "PID", "TID", "TASK");
	for (size_t i = 0; i < calls->count; i++) {
		if (!written[i] &&
		    write_alike(out, &calls->items[i], calls->count - i, &written[i]))
			return -ENOMEM;
	}
	return 0;
}

int slow_call_line_write(FILE *out, const struct slow_call_line *line, uint64_t in_a_row)
{
	struct series series = { .name = (char *)line->name };
	const struct slow_call *call = line->call;
	autofree char *label = NULL;

	if (line->group)
		series.group = *line->group;
	label = label_series(&series);
	if (!label)
		return -ENOMEM;
	if (line->thinned)
		fprintf(out, "# slow calls left out: %" PRIu64 "\n", line->thinned);
	fprintf(out, "%s %10s  %s  ", call->wall_time, duration_of(call).text, label);
	text_print(out, 0, call->comm);
	fprintf(out, " pid %u tid %u cpu %u", call->pid, call->tid, call->cpu);
	if (write_details(out, call, LINE_INDENT))
		return -ENOMEM;
	if (in_a_row > 1)
		fprintf(out, "%*sthe same stack, %" PRIu64 " calls in a row\n", LINE_INDENT, "",
			in_a_row);
	else
		write_stacks(out, call, LINE_INDENT);
	return 0;
}
