/* The text of "latency", for a run or an interval. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/number.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/render/common/labels.h"
#include "util/render/text/parts.h"

#define TOP_ON_TERMINAL 3

static const enum figure table_times[] = { FIGURE_TOTAL, FIGURE_P50, FIGURE_P99, FIGURE_MAX };

struct entry {
	const struct series *series;
	char *label;
};

/* The columns that a table has only if some call needs them. */
struct columns {
	bool untimed; /* missed and unfinished */
	bool filtered;
};

/* The series in which a call began, by falling total time. */
struct ranking {
	VEC(struct entry) entries;
	struct columns columns;
	size_t idle; /* the other series */
	uint64_t filtered; /* the calls of the filtered groups, which get no entries */
};

static void ranking_clear(struct ranking *ranking)
{
	vec_for_each(entry, &ranking->entries)
		free(entry->label);
	vec_free(&ranking->entries);
}

static int longest_first(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return COMPARE(b->series->total_ns, a->series->total_ns) ?: strverscmp(a->label, b->label);
}

static int rank(const struct result *result, struct ranking *ranking)
{
	vec_for_each(series, &result->series) {
		struct entry *entry;

		if (series_is_idle(series)) {
			ranking->idle++;
			continue;
		}
		if (series_is_filtered_group(series)) {
			ranking->filtered += series->filtered;
			continue;
		}
		entry = vec_add(&ranking->entries);
		if (!entry)
			return -ENOMEM;
		*entry = (struct entry){ series, label_series(series) };
		if (!entry->label)
			return -ENOMEM;
		ranking->columns.untimed |= series->missed || series->unfinished;
		ranking->columns.filtered |= series->filtered > 0;
	}
	vec_sort(&ranking->entries, longest_first);
	return 0;
}

static void write_table_head(FILE *out, const char *lead, struct columns columns)
{
	fprintf(out, "#%s %10s %10s %10s %10s %10s", lead, "COUNT", "TOTAL", "P50", "P99", "MAX");
	if (columns.untimed)
		fprintf(out, " %10s %10s", "MISSED", "UNFINISHED");
	if (columns.filtered)
		fprintf(out, " %10s", "FILTERED");
	fputs("  NAME\n", out);
}

static void write_table_row(FILE *out, const struct entry *entry, struct columns columns)
{
	const struct series *series = entry->series;

	fprintf(out, " %10" PRIu64, series->count);
	for (size_t i = 0; i < ARRAY_SIZE(table_times); i++) {
		struct number_text time = format_duration(figure_of(table_times[i], series));
		bool known = series->count && figure_known(table_times[i], series);

		fprintf(out, " %10s", known ? time.text : "-");
	}
	if (columns.untimed)
		fprintf(out, " %10" PRIu64 " %10" PRIu64, series->missed, series->unfinished);
	if (columns.filtered)
		fprintf(out, " %10" PRIu64, series->filtered);
	fprintf(out, "  %s\n", entry->label);
}

static void write_summary(FILE *out, const struct ranking *ranking)
{
	write_table_head(out, "", ranking->columns);
	vec_for_each(entry, &ranking->entries) {
		fputc(' ', out);
		write_table_row(out, entry, ranking->columns);
	}
	if (ranking->idle)
		fprintf(out, "# %zu more had no calls\n", ranking->idle);
	if (ranking->filtered)
		fprintf(out, "# calls that --if left out: %" PRIu64 "\n", ranking->filtered);
}

static int write_runs(FILE *out, const struct result *result, struct columns columns)
{
	fputc('\n', out);
	write_table_head(out, " RUN", columns);
	for (size_t i = 0; i < result->runs.count; i++) {
		scoped(ranking_clear) struct ranking ranking = {};

		if (rank(&result->runs.items[i], &ranking))
			return -ENOMEM;
		if (!ranking.entries.count)
			fprintf(out, "%5zu %10d\n", i + 1, 0);
		vec_for_each(entry, &ranking.entries) {
			fprintf(out, "%5zu", i + 1);
			write_table_row(out, entry, columns);
		}
	}
	return 0;
}

static void write_number(FILE *out, const char *name, uint64_t number)
{
	fprintf(out, "%12s: %20" PRIu64 "\n", name, number);
}

/* perf's whole microseconds would show most kernel functions as 0. */
static void write_time(FILE *out, const char *name, enum figure figure, const struct series *series,
		       const struct text_style *style)
{
	uint64_t ns = figure_of(figure, series);

	if (!figure_known(figure, series))
		return;
	if (style->nanoseconds)
		write_number(out, name, ns);
	else
		fprintf(out, "%12s: %16" PRIu64 ".%03" PRIu64 "\n", name, ns / NS_PER_US,
			ns % NS_PER_US);
}

static void write_statistics(FILE *out, const struct result *result, const struct series *series,
			     const struct text_style *style)
{
	fprintf(out, "\n# statistics  (in %s)\n", style->nanoseconds ? "nsec" : "usec");
	write_time(out, "total time", FIGURE_TOTAL, series, style);
	write_time(out, "avg time", FIGURE_AVG, series, style);
	write_time(out, "max time", FIGURE_MAX, series, style);
	write_time(out, "min time", FIGURE_MIN, series, style);
	write_number(out, "count", series->count);
	for (enum figure figure = FIGURE_P50; figure <= FIGURE_P999; figure++)
		write_time(out, figures[figure].name, figure, series, style);
	write_number(out, "missed", series->missed);
	write_number(out, "unfinished", series->unfinished);
	if (series->filtered)
		write_number(out, "filtered", series->filtered);
	write_number(out, "lost events", result->lost_events);
}

static int write_slowest(FILE *out, const struct series *series)
{
	return slow_calls_write(out, "slowest calls", &series->slowest);
}

static const char *why_no_histogram(const struct result *result, const struct series *series)
{
	if (!series_is_idle(series))
		return "no call was timed";
	if (result->already_inside.count)
		return "no call began, but the target was already inside at the start";
	return "no calls";
}

static int write_series(FILE *out, const struct result *result, const struct series *series,
			const struct text_style *style)
{
	if (!figure_known(FIGURE_P50, series))
		fputs("# no histogram: only the count and the total were measured\n", out);
	else if (series->count)
		rows_write(out, series, &result->linear, style);
	else
		fprintf(out, "# %s\n", why_no_histogram(result, series));
	write_statistics(out, result, series, style);
	if (why_write(out, result, series))
		return -ENOMEM;
	return write_slowest(out, series);
}

static size_t series_shown(const struct text_style *style)
{
	if (style->top_chosen)
		return style->top;
	return style->terminal ? TOP_ON_TERMINAL : SIZE_MAX;
}

/* The slowest calls were asked for, so a series that is left out still shows its own. */
static int write_several(FILE *out, const struct result *result, const struct ranking *ranking,
			 const struct text_style *style)
{
	size_t count = ranking->entries.count, shown = MIN(series_shown(style), count);

	write_summary(out, ranking);
	for (size_t i = 0; i < count; i++) {
		const struct entry *entry = &ranking->entries.items[i];

		if (i >= shown && !entry->series->slowest.count)
			continue;
		fprintf(out, style->colour ? "\n\033[1m# %s\033[0m\n" : "\n# %s\n", entry->label);
		if (i >= shown ? write_slowest(out, entry->series)
			       : write_series(out, result, entry->series, style))
			return -ENOMEM;
	}
	if (shown < count && !style->top_chosen)
		fprintf(out, "\n# histograms of the top %zu of %zu series; --top N shows more\n",
			shown, count);
	return 0;
}

static void write_skipped(FILE *out, const struct result *result)
{
	fprintf(out, "\n# skipped: %zu\n", result->skipped.count);
	vec_for_each(skipped, &result->skipped) {
		fputs("  ", out);
		text_print(out, 0, skipped->name);
		fputs(": ", out);
		text_print(out, 0, skipped->reason);
		fputc('\n', out);
	}
}

static void write_interval_head(FILE *out, const struct result *result)
{
	fprintf(out, "%s# interval %" PRIu64 ": %.3f s to %.3f s", result->interval > 1 ? "\n" : "",
		result->interval, result->start_ns / 1e9,
		(result->start_ns + result->elapsed_ns) / 1e9);
	if (result->time_ns)
		fprintf(out, ", began at %.6f", result->time_ns / 1e9);
	fputc('\n', out);
}

static void write_pair_notes(FILE *out, const struct result *result)
{
	vec_for_each(pair, &result->pairs) {
		struct pair_warning warning = pair_ends_warning(pair);

		if (*warning.text) {
			fputs("# warning: ", out);
			text_print(out, 0, pair->name);
			fprintf(out, ": %s\n", warning.text);
		}
		if (pair->without_beginning) {
			fputs("# ", out);
			text_print(out, 0, pair->name);
			fprintf(out, ": ends that found no beginning: %" PRIu64 "\n",
				pair->without_beginning);
		}
	}
}

/* Whether there is just the series that the user named. That of a disk, say, needs its name. */
static bool needs_no_names(const struct result *result)
{
	if (result->series.count != 1 || result->series.items->group.count)
		return false;
	return !result->pairs.count ||
	       (result->pairs.count == 1 &&
		strcmp(result->pairs.items->name, result->series.items->name) == 0);
}

int latency_text_write(FILE *out, const struct document *document)
{
	const struct result *result = document->result;
	const struct text_style *style = &document->style;
	scoped(ranking_clear) struct ranking ranking = {};
	int err;

	if (rank(result, &ranking))
		return -ENOMEM;
	if (result->interval)
		write_interval_head(out, result);
	write_pair_notes(out, result);
	if (!ranking.entries.count && !ranking.filtered)
		err = write_series(out, result, &(struct series){}, style);
	else if (needs_no_names(result))
		err = write_series(out, result, result->series.items, style);
	else
		err = write_several(out, result, &ranking, style);
	if (err)
		return err;
	if (slow_calls_write(out, "already inside at the start, and so not timed",
			     &result->already_inside))
		return -ENOMEM;
	if (result->thinned)
		fprintf(out, "\n# slow calls that were counted, but not printed: %" PRIu64 "\n",
			result->thinned);
	if (result->skipped.count && result->interval <= 1)
		write_skipped(out, result);
	if (!result->runs.count)
		return 0;
	return write_runs(out, result, ranking.columns);
}
