/*
 * The text of "profile --prog". Several programs get a table of runs and time. The counters follow
 * for each one, unless the table already shows all that it has.
 */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "util/base/number.h"
#include "util/base/text.h"
#include "util/render/common/writers.h"
#include "util/stats/stats.h"

#define VALUE_WIDTH 18
#define NAME_WIDTH 20

static void write_table(FILE *out, const struct result *result)
{
	fprintf(out, "#%7s %12s %8s %11s %10s %8s  %s\n", "id", "runs", "missed", "cpu-clock",
		"per run", "CPU", "program");
	vec_for_each(series, &result->series) {
		fprintf(out, "%8" PRIu32 " %12" PRIu64 " %8" PRIu64 " %11s %10s %7.3f%%  ",
			series->program_id, series->count, series->missed,
			format_duration(series->total_ns).text,
			series->count ? format_duration(series_mean(series)).text : "-",
			100 * (double)series->total_ns / (double)(result->elapsed_ns ?: 1));
		text_print(out, 0, series->name);
		if (series->unfinished)
			fprintf(out, " (%" PRIu64 " unfinished)", series->unfinished);
		fputc('\n', out);
	}
}

static void write_ratios(FILE *out, const struct ratios *ratios)
{
	if (ratios->is_time)
		fprintf(out, " # %s per run", format_duration(llround(ratios->per_run)).text);
	else
		fprintf(out, " # %.2f per run", ratios->per_run);
	if (!isnan(ratios->cpu_share))
		fprintf(out, ", %.3f%% of a CPU", 100 * ratios->cpu_share);
	if (!isnan(ratios->relative))
		fprintf(out, ", %.2f %s", ratios->relative, ratios->relative_label);
}

static void write_counter(FILE *out, const struct result *result, const struct series *series,
			  const struct series_counter *counter)
{
	struct ratios ratios = ratios_of(series, counter, result->elapsed_ns);

	if (counter->counted_share > 0)
		fprintf(out, "%*" PRIu64 " ", VALUE_WIDTH, counter->value);
	else
		fprintf(out, "%*s ", VALUE_WIDTH, "<not counted>");
	text_print(out, isnan(ratios.per_run) ? 0 : -NAME_WIDTH, counter->name);
	if (!isnan(ratios.per_run))
		write_ratios(out, &ratios);
	if (counter->counted_share > 0 && counter->counted_share < 1)
		fprintf(out, "  (%.2f%% counted)", 100 * counter->counted_share);
	fputc('\n', out);
}

static void write_program(FILE *out, const struct result *result, const struct series *series)
{
	fputs("# ", out);
	text_print(out, 0, series->name);
	fprintf(out, " (id %" PRIu32 ")\n%*" PRIu64 " runs\n", series->program_id, VALUE_WIDTH,
		series->count);
	if (series->missed)
		fprintf(out, "%*" PRIu64 " %-*s # ran, but could not be measured\n", VALUE_WIDTH,
			series->missed, NAME_WIDTH, "missed");
	if (series->unfinished)
		fprintf(out, "%*" PRIu64 " unfinished\n", VALUE_WIDTH, series->unfinished);
	vec_for_each(counter, &series->counters)
		write_counter(out, result, series, counter);
}

static bool has_only_time(const struct series *series)
{
	return series->counters.count == 1 &&
	       strcmp(series->counters.items[0].name, "cpu-clock") == 0;
}

int prog_text_write(FILE *out, const struct document *document)
{
	const struct result *result = document->result;
	size_t count = result->series.count;

	fprintf(out, "# %zu BPF program%s over %s\n", count, count == 1 ? "" : "s",
		format_duration(result->elapsed_ns).text);
	if (count > 1)
		write_table(out, result);
	vec_for_each(series, &result->series) {
		if (count > 1 && (has_only_time(series) || !(series->count + series->missed)))
			continue;
		fputc('\n', out);
		write_program(out, result, series);
	}
	return 0;
}
