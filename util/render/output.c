#include "util/render/output.h"

#include <inttypes.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/progress.h"
#include "util/base/text.h"
#include "util/render/slow_lines.h"
#include "util/stats/heatmap.h"
#include "util/stats/stats.h"

struct output {
	struct output_config config;
	const struct renderer *renderer;
	struct outfile *file;
	struct slow_lines slow_lines;
	/* Over the intervals so far. */
	struct result totals;
	struct heatmaps heat;
	struct function_counts counts;
};

static bool prints_slower(const struct output_config *config)
{
	return config->slower && slow_lines_can_write(config->format);
}

static enum outfile_mode file_mode(const struct output *output)
{
	if (output->renderer->create_sink)
		return output->renderer->readable_in_part ? OUTFILE_LIVE : OUTFILE_STREAM;
	if (prints_slower(&output->config))
		return OUTFILE_GROWING;
	if (output->config.intervals && output->renderer->intervals == INTERVALS_APPENDED)
		return OUTFILE_GROWING;
	return OUTFILE_WHOLE;
}

int output_open(const struct output_config *config, struct output **opened)
{
	guarded(output_close) struct output *output = calloc(1, sizeof(*output));
	int err;

	if (!output)
		return fail_nomem();
	output->config = *config;
	output->renderer = renderer_find(config->kind, config->format);
	if (output->renderer->needs_why && !config->why)
		return fail(EINVAL, "%s output holds the stacks of the slowest calls; add --why",
			    format_names(FORMAT_BIT(config->format)).text);
	if (config->slower && !prints_slower(config) && !config->why)
		return fail(
			EINVAL,
			"%s output has no place for the calls of --slower; use text or json, or --slowest",
			format_names(FORMAT_BIT(config->format)).text);
	err = outfile_open(config->path, file_mode(output), &output->file);
	if (err)
		return err;
	if (output->renderer->is_binary && outfile_is_terminal(output->file))
		return fail(EINVAL, "%s output is not text; name a file with -o, or pipe it",
			    format_names(FORMAT_BIT(config->format)).text);
	output->config.style.colour = outfile_wants_colour(output->file);
	output->config.style.terminal = outfile_is_terminal(output->file);
	slow_lines_init(&output->slow_lines, output->file, config->format);
	*opened = take_ptr(output);
	return 0;
}

static int render(struct output *output, struct document document)
{
	document.style = output->config.style;
	return output->renderer->write(outfile_stream(output->file), &document);
}

int output_write(struct output *output, struct document document)
{
	PROGRESS_STEP(NULL, "writing the result");
	int err = render(output, document);

	if (err)
		return err;
	return outfile_commit(output->file);
}

/* Adds a result to the sums that the output needs, and gives the document that would show it. */
static int accumulate(struct output *output, const struct result *result, struct document *document)
{
	enum interval_mode mode = output->renderer->intervals;
	bool mapped = mode == INTERVALS_MAPPED && output->config.intervals;

	*document = (struct document){ .result = result };
	if (mode == INTERVALS_SUMMED || mapped) {
		if (totals_add(&output->totals, result))
			return -ENOMEM;
		document->result = &output->totals;
	}
	if (mapped) {
		if (latency_page_add_heat(&output->heat, result))
			return -ENOMEM;
		document->heat = &output->heat;
	}
	if (output->config.kind != RESULT_LATENCY)
		return 0;
	return function_counts_add(&output->counts, result);
}

/* Text has the line in itself. It is a note too, unless a terminal would then show it twice. */
static int say_never_returned(struct output *output, const char *name, uint64_t unfinished)
{
	bool in_text = output->config.format == FORMAT_TEXT;
	autofree char *line = text_format("%s never returned: %" PRIu64 " %s unfinished", name,
					  unfinished, unfinished == 1 ? "call is" : "calls are");

	if (!line)
		return fail_nomem();
	if (in_text)
		fprintf(outfile_stream(output->file), "\n# %s\n", text_make_printable(line));
	if (!in_text || output->config.path)
		log_note("%s", line);
	return 0;
}

/* Names each function whose calls, in all its groups and intervals, are all unfinished. */
static int list_never_returned(struct output *output, const struct result *last)
{
	vec_for_each(series, &last->series) {
		struct function_count *count = function_counts_find(&output->counts, series->name);

		if (!count || count->timed || count->filtered || !count->unfinished)
			continue;
		if (say_never_returned(output, series->name, count->unfinished))
			return -ENOMEM;
		count->unfinished = 0; /* so that the function's other groups do not repeat it */
	}
	return 0;
}

static void say_cut_short(struct output *output, const struct cut_short *cause)
{
	FILE *out = outfile_stream(output->file);

	if (output->config.format != FORMAT_TEXT || !*cause->text)
		return;
	fputs("\n# cut short: ", out);
	text_print(out, 0, cause->text);
	fputc('\n', out);
}

/* Text has these above its figures. Nobody may look into the other formats for them. */
static void note_pair_warnings(const struct output *output, const struct result *result)
{
	if (output->config.format == FORMAT_TEXT)
		return;
	vec_for_each(pair, &result->pairs) {
		struct pair_warning warning = pair_ends_warning(pair);

		if (*warning.text)
			log_note("%s: %s", pair->name, warning.text);
	}
}

int output_write_result(struct output *output, const struct result *result, bool last)
{
	struct document document;
	int err = accumulate(output, result, &document);

	if (err)
		return err;
	if (output->renderer->intervals == INTERVALS_MAPPED && !last)
		return 0;
	slow_lines_interrupt(&output->slow_lines);
	err = render(output, document);
	if (err)
		return err;
	if (last && list_never_returned(output, result))
		return -ENOMEM;
	if (last) {
		note_pair_warnings(output, document.result);
		say_cut_short(output, &result->cut_short);
	}
	return outfile_commit(output->file);
}

struct slow_call_sink *output_slower_sink(struct output *output)
{
	return prints_slower(&output->config) ? &output->slow_lines.sink : NULL;
}

int output_create_sink(struct output *output, const struct trace_style *style, struct sink **sink)
{
	return output->renderer->create_sink(output->file, style, sink);
}

int output_end_stream(struct output *output, const struct cut_short *cause)
{
	say_cut_short(output, cause);
	return outfile_commit(output->file);
}

struct outfile *output_file(struct output *output)
{
	return output->file;
}

void output_close(struct output *output)
{
	if (!output)
		return;
	outfile_close(output->file);
	slow_lines_clear(&output->slow_lines);
	result_clear(&output->totals);
	heatmaps_clear(&output->heat);
	function_counts_clear(&output->counts);
	free(output);
}
