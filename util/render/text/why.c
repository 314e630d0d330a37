/* The text of --why: causes of the typical calls and of the tail, and the tail's places. */
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/number.h"
#include "util/base/scope.h"
#include "util/render/common/labels.h"
#include "util/render/common/places.h"
#include "util/render/text/parts.h"

#define TAIL_LINES_MAX 10
#define CALL_LINES_MAX 5
#define CULPRITS_MAX 3
#define PERCENT_MIN 0.5 /* less would read 0% */

#define LABEL_WIDTH 30
#define TYPICAL_WIDTH 16
#define TAIL_WIDTH 15

/* Without the zeros that end a fraction: "62 us", "1.1 ms". */
static struct number_text per_call(uint64_t ns, const struct band *band)
{
	struct number_text time = format_duration(ns / band->count);
	char *unit = strchr(time.text, ' '), *end = unit;

	if (ns && ns < band->count)
		return (struct number_text){ "<1 ns" };
	if (!strchr(time.text, '.'))
		return time;
	while (end[-1] == '0')
		end--;
	end -= end[-1] == '.';
	memmove(end, unit, strlen(unit) + 1);
	return time;
}

struct cell {
	char text[48];
};

static struct cell calls_cell(const struct band *band)
{
	struct cell cell;

	snprintf(cell.text, sizeof(cell.text), "%" PRIu64, band->count);
	return cell;
}

static struct cell duration_cell(const struct band *band)
{
	struct cell cell = {};

	if (band->count)
		snprintf(cell.text, sizeof(cell.text), "%s", per_call(band->total_ns, band).text);
	return cell;
}

static struct cell cause_cell(const struct band *band, enum cause cause)
{
	uint64_t ns = band->account.ns[cause];
	struct cell cell = {};

	if (ns && band->count)
		snprintf(cell.text, sizeof(cell.text), "%s %3.0f%%", per_call(ns, band).text,
			 report_percent(ns, band->total_ns));
	return cell;
}

static struct cell faults_cell(const struct band *band)
{
	struct cell cell = {};
	double faults;

	if (!band->account.faults || !band->count)
		return cell;
	faults = (double)band->account.faults / band->count;
	if (faults < 0.01)
		return (struct cell){ "<0.01" };
	snprintf(cell.text, sizeof(cell.text), faults < 100 ? "%.3g" : "%.0f", faults);
	return cell;
}

static void write_row(FILE *out, const char *label, struct cell typical, struct cell tail)
{
	if (!*typical.text && !*tail.text)
		return;
	fprintf(out, "%*s%*s", LABEL_WIDTH, label, TYPICAL_WIDTH, typical.text);
	if (*tail.text)
		fprintf(out, "%*s", TAIL_WIDTH, tail.text);
	fputc('\n', out);
}

static void write_causes(FILE *out, const struct band *typical, const struct band *tail)
{
	fprintf(out, "\n# where the time went, per call%*s%*s\n", TYPICAL_WIDTH - 1, "typical",
		TAIL_WIDTH, "tail");
	write_row(out, "calls", calls_cell(typical), calls_cell(tail));
	write_row(out, "duration", duration_cell(typical), duration_cell(tail));
	for (enum cause cause = 0; cause < CAUSES; cause++)
		write_row(out, cause_words(cause), cause_cell(typical, cause),
			  cause_cell(tail, cause));
	write_row(out, "page faults", faults_cell(typical), faults_cell(tail));
}

/* Writes the lines of a band's places. */
struct listing {
	FILE *out;
	const struct band *band;
	int indent;
};

/* Returns the number of columns. */
static int write_share(const struct listing *listing, uint64_t ns)
{
	return fprintf(listing->out, "%*s%4.0f%% %8s  ", listing->indent, "",
		       report_percent(ns, listing->band->total_ns),
		       per_call(ns, listing->band).text);
}

static bool is_visible(const struct listing *listing, uint64_t ns)
{
	return report_percent(ns, listing->band->total_ns) >= PERCENT_MIN;
}

/* A culprit that has only a part of its line's time says how much of the whole that is. */
static void write_line(const struct listing *listing, const struct place_line *line)
{
	int margin = write_share(listing, line->ns);

	fprintf(listing->out, "%s\n", line->text);
	for (size_t i = 0; i < MIN(line->culprits.count, CULPRITS_MAX); i++) {
		const struct culprit_line *culprit = &line->culprits.items[i];

		if (i && !is_visible(listing, culprit->ns))
			break;
		fprintf(listing->out, "%*s%s", margin, "", culprit->text);
		if (is_visible(listing, line->ns - culprit->ns))
			fprintf(listing->out, ": %.0f%%",
				report_percent(culprit->ns, listing->band->total_ns));
		fputc('\n', listing->out);
	}
}

static int write_places(const struct listing *listing, size_t limit)
{
	scoped(place_lines_clear) place_line_list lines = {};
	uint64_t rest = listing->band->total_ns;
	size_t shown = 0;

	if (place_lines_of(listing->band, &lines))
		return -ENOMEM;
	vec_for_each(line, &lines) {
		if (shown == limit || (shown && !is_visible(listing, line->ns)))
			break;
		write_line(listing, line);
		rest -= line->ns;
		shown++;
	}
	if (is_visible(listing, rest)) {
		write_share(listing, rest);
		fprintf(listing->out, "at %zu more place%s\n", lines.count - shown,
			lines.count - shown == 1 ? "" : "s");
	}
	return 0;
}

int why_write(FILE *out, const struct result *result, const struct series *series)
{
	struct band typical = band_sums(series, BAND_TYPICAL, result->slower_ns);
	scoped(band_clear) struct band tail = band_sums(series, BAND_TAIL, result->slower_ns);

	if (!result->why || !typical.count)
		return 0;
	write_causes(out, &typical, &tail);
	if (!tail.count) {
		fprintf(out, "\n# no call was slower than %s\n",
			format_duration(result->slower_ns).text);
		return 0;
	}
	if (band_add_places(&tail, series, BAND_EVERY_PLACE))
		return -ENOMEM;
	fputs("\n# the tail's time, by place\n", out);
	return write_places(&(struct listing){ out, &tail }, TAIL_LINES_MAX);
}

static void write_call_causes(FILE *out, const struct band *band, int indent)
{
	const char *separator = "";

	fprintf(out, "%*s", indent, "");
	for (enum cause cause = 0; cause < CAUSES; cause++) {
		if (!band->account.ns[cause])
			continue;
		fprintf(out, "%s%s %s", separator, per_call(band->account.ns[cause], band).text,
			cause_words(cause));
		separator = ", ";
	}
	if (band->account.faults)
		fprintf(out, "; %llu page fault%s", band->account.faults,
			band->account.faults == 1 ? "" : "s");
	fputc('\n', out);
}

int call_why_write(FILE *out, const struct call_why *why, int indent)
{
	scoped(band_clear) struct band band = {};

	if (!call_why_is_known(why))
		return 0;
	if (band_of_call(&band, why))
		return -ENOMEM;
	write_call_causes(out, &band, indent);
	return write_places(&(struct listing){ out, &band, indent }, CALL_LINES_MAX);
}
