/* The text of "diff". */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/number.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/render/common/labels.h"
#include "util/render/common/places.h"
#include "util/render/common/writers.h"

static struct number_text format_percent(const struct change *change, double difference)
{
	struct number_text out = { "-" };

	if (isfinite(diff_percent(change, difference)))
		snprintf(out.text, sizeof(out.text), "%+.1f%%", diff_percent(change, difference));
	return out;
}

static struct number_text format_figure(enum figure figure, double value)
{
	struct number_text out;

	if (figure != FIGURE_COUNT)
		return format_duration(fmin(value + 0.5, 0x1p63));
	snprintf(out.text, sizeof(out.text), "%.*f", value != floor(value), value);
	return out;
}

static void write_verdict(FILE *out, enum figure figure, const struct change *change, bool colour)
{
	int direction = colour && figure != FIGURE_COUNT ? change_direction(change) : 0;

	if (direction)
		fputs(direction > 0 ? "\033[31m" : "\033[32m", out);
	fprintf(out, "%s%s\n", diff_verdict(figure, change), direction ? "\033[0m" : "");
}

static void write_change(FILE *out, enum figure figure, const struct change *change, bool colour)
{
	char interval[80] = "-";

	if (change->judged)
		snprintf(interval, sizeof(interval), "%s to %s",
			 format_percent(change, change->low).text,
			 format_percent(change, change->high).text);
	fprintf(out, "  %-6s %11s %11s %9s %22s  ", figures[figure].name,
		format_figure(figure, change->before).text,
		format_figure(figure, change->after).text,
		format_percent(change, change->after - change->before).text, interval);
	write_verdict(out, figure, change, colour);
}

/* As a time, since a cause often grows from nothing. */
static struct number_text format_growth(const struct change *change)
{
	double growth = change->after - change->before;
	struct number_text out;

	snprintf(out.text, sizeof(out.text), "%c%.30s", growth < 0 ? '-' : '+',
		 format_figure(FIGURE_AVG, fabs(growth)).text);
	return out;
}

static void write_causes(FILE *out, enum band_kind kind, const struct cause_changes *causes,
			 bool colour)
{
	static const char *const heads[BAND_KINDS] = { [BAND_ALL] = "ALL CALLS, PER CALL",
						       [BAND_TYPICAL] = "TYPICAL, PER CALL",
						       [BAND_TAIL] = "TAIL, PER CALL" };

	fprintf(out, "# %-27s %11s %11s %10s  %s\n", heads[kind], "OLD", "NEW", "CHANGE",
		"VERDICT");
	for (enum cause cause = 0; cause < CAUSES; cause++) {
		const struct change *change = &causes->changes[cause];

		if (!change->before && !change->after)
			continue;
		fprintf(out, "  %-27s %11s %11s %10s  ", cause_words(cause),
			format_figure(FIGURE_AVG, change->before).text,
			format_figure(FIGURE_AVG, change->after).text, format_growth(change).text);
		write_verdict(out, FIGURE_AVG, change, colour);
	}
}

static void write_growth(FILE *out, enum band_kind kind, const struct cause_changes *causes)
{
	static const char *const calls[BAND_KINDS] = { [BAND_ALL] = "over all calls",
						       [BAND_TYPICAL] = "in the typical calls",
						       [BAND_TAIL] = "in the tail" };
	enum cause grew = cause_that_grew(causes);

	if (grew < CAUSES)
		fprintf(out, "  grew most %s: %s, %s per call\n", calls[kind], cause_words(grew),
			format_growth(&causes->changes[grew]).text);
	else
		fprintf(out, "  no cause grew %s%s\n", calls[kind],
			causes->changes->judged ? " beyond noise" : "");
}

static void write_bands(FILE *out, const struct cause_changes *bands, bool colour)
{
	fputc('\n', out);
	for (enum band_kind kind = 0; kind < BAND_KINDS; kind++)
		write_causes(out, kind, &bands[kind], colour);
	fputc('\n', out);
	for (enum band_kind kind = 0; kind < BAND_KINDS; kind++)
		write_growth(out, kind, &bands[kind]);
}

static void write_untimed(FILE *out, const char *name, const uint64_t *counts)
{
	if (counts[OLD] || counts[NEW])
		fprintf(out, "  %s in all runs: %" PRIu64 " old, %" PRIu64 " new\n", name,
			counts[OLD], counts[NEW]);
}

static int write_pair(FILE *out, const struct series_pair *pair, bool colour)
{
	autofree char *label = label_series(pair->series);

	if (!label)
		return -ENOMEM;
	fprintf(out, "\n# %s\n", label);
	if (pair_is_whole(pair)) {
		fprintf(out, "# %-6s %11s %11s %9s %22s  %s\n", "FIGURE", "OLD", "NEW", "CHANGE",
			"95% INTERVAL", "VERDICT");
		for (enum figure figure = 0; figure < FIGURE_END; figure++) {
			if (pair->changes[figure].known)
				write_change(out, figure, &pair->changes[figure], colour);
		}
	}
	for (enum side side = OLD; side < SIDES; side++) {
		if (!pair->runs[side])
			fprintf(out, "  no timed calls in the %s result\n", diff_side_name(side));
	}
	write_untimed(out, "missed", pair->missed);
	write_untimed(out, "unfinished", pair->unfinished);
	if (pair->bands)
		write_bands(out, pair->bands, colour);
	return 0;
}

static void write_sides(FILE *out, const struct comparison *comparison)
{
	for (enum side side = OLD; side < SIDES; side++) {
		const struct result *result = &comparison->results[side];
		size_t runs = result_run_count(result);

		fprintf(out, "# %s: ", diff_side_name(side));
		text_print(out, 0, comparison->names[side]);
		fprintf(out, ", %zu run%s, ", runs, runs == 1 ? "" : "s");
		text_print(out, 0, result->engine);
		fputs(" on ", out);
		text_print(out, 0, result->kernel);
		if (result->lost_events)
			fprintf(out, ", %" PRIu64 " lost events", result->lost_events);
		if (*result->cut_short.text)
			fputs(", cut short", out);
		fputc('\n', out);
	}
	if (strcmp(comparison->results[OLD].engine, comparison->results[NEW].engine) != 0)
		fputs("# the engines differ, and each adds its own cost to a duration\n", out);
	if (comparison->results[OLD].why != comparison->results[NEW].why)
		fputs("# only one side has causes; measure both with --why to compare them\n", out);
	if (!comparison_judges_noise(comparison))
		fprintf(out, "# can't judge noise from a single run; %s\n",
			comparison->results[OLD].kind == RESULT_PROFILE
				? "profile both sides five times, and join each side's files with cat"
				: "measure both sides with --repeat 5");
	if (!comparison->pairs.count)
		fputs("\n# no calls in either result\n", out);
}

int diff_text_write(FILE *out, const struct document *document)
{
	const struct comparison *comparison = document->comparison;
	const struct gate *gate = document->gate;

	write_sides(out, comparison);
	vec_for_each(pair, &comparison->pairs) {
		if (write_pair(out, pair, document->style.colour))
			return -ENOMEM;
	}
	if (gate->rules.count)
		fprintf(out, "\n# gate: %s%s\n", gate->failures.count ? "failed" : "passed",
			comparison_judges_noise(comparison) ? "" : ", without judging noise");
	vec_for_each(failure, &gate->failures) {
		autofree char *text = diff_describe_failure(failure);

		if (!text)
			return fail_nomem();
		fprintf(out, "  %s\n", text_make_printable(text));
	}
	return 0;
}
