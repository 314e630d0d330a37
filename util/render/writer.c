#include "util/render/writer.h"

#include <inttypes.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/map.h"
#include "util/base/text.h"
#include "util/model/result_json.h"
#include "util/render/html/latency.h"
#include "util/render/prometheus.h"
#include "util/render/text/latency.h"
#include "util/stats/totals.h"
#include "util/sys/outfile.h"

/* What became of a function's calls, over all its groups and intervals. */
struct fate {
	uint64_t count;
	uint64_t unfinished;
};

struct writer {
	struct writer_options options;
	struct outfile *file;
	struct result totals;
	struct heatmaps heat;
	struct intern_pool names;
	struct map fates; /* by interned name */
};

int writer_open(const struct writer_options *options, struct writer **opened)
{
	guarded(writer_close) struct writer *writer = calloc(1, sizeof(*writer));
	bool grows = options->intervals &&
		     (options->format == FORMAT_TEXT || options->format == FORMAT_JSON);
	int err;

	if (!writer)
		return fail_nomem();
	writer->options = *options;
	err = outfile_open(options->path, grows ? OUTFILE_GROWING : OUTFILE_WHOLE, &writer->file);
	if (!err)
		*opened = take_ptr(writer);
	return err;
}

static struct fate *find_fate(struct writer *writer, const char *function)
{
	const char *name = intern(&writer->names, function);
	struct fate *fate = map_get(&writer->fates, (uintptr_t)name);
	autofree struct fate *added = fate || !name ? NULL : calloc(1, sizeof(*added));

	if (!added || map_put(&writer->fates, (uintptr_t)name, added))
		return fate;
	return take_ptr(added);
}

static int track_fates(struct writer *writer, const struct result *result)
{
	vec_for_each(series, &result->series) {
		struct fate *fate = find_fate(writer, series->name);

		if (!fate)
			return fail_nomem();
		fate->count += series->count;
		fate->unfinished += series->unfinished;
	}
	return 0;
}

/* A note too, unless the text is on stdout, where a terminal would show both. */
static int say_never_returned(struct writer *writer, const struct result *result)
{
	bool in_text = writer->options.format == FORMAT_TEXT;

	vec_for_each(series, &result->series) {
		struct fate *fate = find_fate(writer, series->name);
		autofree char *line = NULL;

		if (!fate || fate->count || !fate->unfinished)
			continue;
		line = text_format("%s never returned: %" PRIu64 " %s unfinished", series->name,
				   fate->unfinished,
				   fate->unfinished == 1 ? "call is" : "calls are");
		if (!line)
			return fail_nomem();
		if (in_text)
			fprintf(outfile_stream(writer->file), "\n# %s\n",
				text_make_printable(line));
		if (!in_text || writer->options.path)
			log_note("%s", line);
		fate->unfinished = 0;
	}
	return 0;
}

static int write_page(struct writer *writer, const struct result *result, bool last)
{
	FILE *out = outfile_stream(writer->file);
	int err;

	if (!writer->options.intervals)
		return latency_page_write(out, result, NULL);
	err = totals_add(&writer->totals, result) ?: latency_page_add_heat(&writer->heat, result);
	return err || !last ? err : latency_page_write(out, &writer->totals, &writer->heat);
}

static int write_format(struct writer *writer, const struct result *result, bool last)
{
	const struct text_style style = { .nanoseconds = writer->options.nanoseconds,
					  .hide_empty = writer->options.hide_empty,
					  .colour = outfile_wants_colour(writer->file) };
	FILE *out = outfile_stream(writer->file);

	switch (writer->options.format) {
	case FORMAT_JSON:
		return json_write_result(out, result);
	case FORMAT_HTML:
		return write_page(writer, result, last);
	case FORMAT_PROMETHEUS:
		return totals_add(&writer->totals, result)
			       ?: prometheus_write(out, &writer->totals);
	default:
		return latency_text_write(out, result, &style);
	}
}

int writer_write(struct writer *writer, const struct result *result, bool last)
{
	int err = track_fates(writer, result) ?: write_format(writer, result, last);

	if (!err && last)
		err = say_never_returned(writer, result);
	if (err || (writer->options.format == FORMAT_HTML && !last))
		return err;
	return outfile_commit(writer->file);
}

void writer_close(struct writer *writer)
{
	if (!writer)
		return;
	outfile_close(writer->file);
	result_clear(&writer->totals);
	heatmaps_clear(&writer->heat);
	map_clear(&writer->fates, free);
	intern_pool_clear(&writer->names);
	free(writer);
}
