/* Prometheus's text format, for node_exporter's textfile collector. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/model/band.h"
#include "util/render/common/writers.h"

/*
 * Every machine must use the same bounds, or a fleet's buckets cannot be added up. There are two
 * per power of two, from 125 ns to 67 s, and each is an edge of the fine buckets.
 */
#define BOUNDS 59

#define LABEL_NAME_MAX 64

static uint64_t bound_ns(unsigned int index)
{
	return (uint64_t)(index % 2 ? 176 : 125) << index / 2;
}

struct seconds {
	char text[32];
};

/* Exact, and without trailing zeros: to Prometheus, "1.0" and "1" are different labels. */
static struct seconds seconds(uint64_t ns)
{
	struct seconds out;
	int length = snprintf(out.text, sizeof(out.text), "%" PRIu64 ".%09" PRIu64, ns / NS_PER_SEC,
			      ns % NS_PER_SEC);

	while (out.text[length - 1] == '0')
		length--;
	if (out.text[length - 1] == '.')
		length--;
	out.text[length] = '\0';
	return out;
}

/* Unprintable bytes are spelled out: two series with the same labels would spoil the whole file. */
static int write_label(FILE *out, const char *key, const char *value)
{
	autofree char *printable = strdup(value);

	if (!printable)
		return fail_nomem();
	text_make_printable(printable);
	fprintf(out, "%s=\"", key);
	for (size_t i = 0; value[i]; i++) {
		if (printable[i] != value[i] || (value[i] == '\\' && value[i + 1] == 'x'))
			fprintf(out, "\\\\x%02x", (unsigned char)value[i]);
		else
			fprintf(out, strchr("\\\"", value[i]) ? "\\%c" : "%c", value[i]);
	}
	fputc('"', out);
	return 0;
}

struct label_name {
	char text[LABEL_NAME_MAX + sizeof("by0_")];
};

/* The words of a term, joined by underscores: "path_file" for path(file). */
static struct label_name words_of(const char *term)
{
	struct label_name name = {};
	size_t length = 0;

	for (const char *at = term; *at && length + 1 < LABEL_NAME_MAX; at++) {
		if (!isalnum((unsigned char)*at))
			continue;
		if (length && !isalnum((unsigned char)at[-1]))
			name.text[length++] = '_';
		name.text[length++] = *at;
	}
	return name;
}

/* Where a term's words are no valid name, or are another label's, its position goes first. */
static struct label_name name_of_term(const struct group *group, size_t position)
{
	static const char *const reserved[] = { "function", "id",	"le",  "quantile",
						"cause",    "overflow", "job", "instance" };
	struct label_name words = words_of(group->terms[position].value.name), numbered;
	bool is_free = isalpha((unsigned char)*words.text);

	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
		is_free &= strcmp(words.text, reserved[i]) != 0;
	for (size_t i = 0; i < position; i++)
		is_free &= strcmp(words.text, name_of_term(group, i).text) != 0;
	if (is_free)
		return words;
	snprintf(numbered.text, sizeof(numbered.text), "by%c_%.*s", (int)('1' + position),
		 LABEL_NAME_MAX, words.text);
	return numbered;
}

static int write_group_labels(FILE *out, const struct group *group)
{
	for (size_t i = 0; i < group->count; i++) {
		struct number_text digits;

		fputc(',', out);
		if (write_label(out, name_of_term(group, i).text,
				value_text(&group->terms[i].value, &digits)))
			return -ENOMEM;
	}
	if (group->overflow)
		fputs(",overflow=\"true\"", out);
	return 0;
}

static int write_labels(FILE *out, const struct series *series)
{
	if (write_label(out, "function", series->name))
		return -ENOMEM;
	if (series->program_id)
		fprintf(out, ",id=\"%u\"", series->program_id);
	return write_group_labels(out, &series->group);
}

static int make_labels(const struct series *series, char **labels)
{
	size_t size;
	FILE *text = open_memstream(labels, &size);
	int err;

	if (!text)
		return fail_nomem();
	err = write_labels(text, series);
	if (fclose(text))
		return fail_nomem();
	return err;
}

static void write_histogram(FILE *out, const char *name, const char *labels,
			    const struct series *series)
{
	unsigned int bucket = histogram_next(&series->buckets, 0);
	uint64_t below = 0;

	for (unsigned int i = 0; i < BOUNDS && figure_known(FIGURE_P50, series); i++) {
		for (; bucket < bucket_of(bound_ns(i));
		     bucket = histogram_next(&series->buckets, bucket + 1))
			below += histogram_get(&series->buckets, bucket);
		fprintf(out, "%s_bucket{%s,le=\"%s\"} %" PRIu64 "\n", name, labels,
			seconds(bound_ns(i)).text, below);
	}
	fprintf(out, "%s_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", name, labels, series->count);
	fprintf(out, "%s_sum{%s} %s\n", name, labels, seconds(series->total_ns).text);
	fprintf(out, "%s_count{%s} %" PRIu64 "\n", name, labels, series->count);
}

static void write_causes(FILE *out, const char *name, const char *labels,
			 const struct account *account)
{
	for (enum cause cause = 0; cause < CAUSES; cause++)
		fprintf(out, "%s{%s,cause=\"%s\"} %s\n", name, labels, cause_key(cause),
			seconds(account->ns[cause]).text);
}

enum family {
	DURATIONS,
	BY_CAUSE,
	FAULTS,
	MISSED,
	UNFINISHED,
	FILTERED,
	LOST,
	CUT_SHORT,
};

static const struct {
	const char *name;
	const char *type;
	const char *help;
} families[] = {
	[DURATIONS] = { "ptool_latency_seconds", "histogram", "Durations of the timed calls." },
	[BY_CAUSE] = { "ptool_latency_cause_seconds_total", "counter",
		       "The time of the timed calls, by what they were doing." },
	[FAULTS] = { "ptool_latency_page_faults_total", "counter",
		     "Page faults in the timed calls." },
	[MISSED] = { "ptool_latency_missed_total", "counter",
		     "Calls that began but could not be timed." },
	[UNFINISHED] = { "ptool_latency_unfinished", "gauge",
			 "Calls that had not returned when the run ended." },
	[FILTERED] = { "ptool_latency_filtered_total", "counter", "Calls that --if left out." },
	/* Per series too, so that the files of two runs can share a folder. */
	[LOST] = { "ptool_latency_lost_events_total", "counter",
		   "Events that the ring buffer dropped in the run that timed this series." },
	[CUT_SHORT] = { "ptool_latency_cut_short", "gauge",
			"Present if the measuring ended before the run that timed this series did." },
};

static bool has_family(const struct result *totals, enum family family)
{
	if (family == CUT_SHORT)
		return *totals->cut_short.text;
	if (family == BY_CAUSE || family == FAULTS)
		return totals->why;
	if (family != FILTERED)
		return true;
	vec_for_each(series, &totals->series) {
		if (series->filtered)
			return true;
	}
	return false;
}

static int write_series(FILE *out, enum family family, const struct result *totals,
			const struct series *series)
{
	const char *name = families[family].name;
	const struct band all = totals->why ? band_sums(series, BAND_ALL, 0) : (struct band){};
	const uint64_t values[] = {
		[FAULTS] = all.account.faults,	   [MISSED] = series->missed,
		[UNFINISHED] = series->unfinished, [FILTERED] = series->filtered,
		[LOST] = totals->lost_events,	   [CUT_SHORT] = 1
	};
	autofree char *labels = NULL;

	if (family != FILTERED && series_is_filtered_group(series))
		return 0;
	if (make_labels(series, &labels))
		return -ENOMEM;
	if (family == DURATIONS)
		write_histogram(out, name, labels, series);
	else if (family == BY_CAUSE)
		write_causes(out, name, labels, &all.account);
	else
		fprintf(out, "%s{%s} %" PRIu64 "\n", name, labels, values[family]);
	return 0;
}

int prometheus_write(FILE *out, const struct document *document)
{
	const struct result *totals = document->result;

	for (enum family family = 0; family < ARRAY_SIZE(families); family++) {
		const char *name = families[family].name;

		if (!has_family(totals, family))
			continue;
		fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, families[family].help, name,
			families[family].type);
		vec_for_each(series, &totals->series) {
			if (write_series(out, family, totals, series))
				return -ENOMEM;
		}
	}
	return 0;
}
