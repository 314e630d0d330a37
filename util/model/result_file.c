/* Reads a file of saved results: one, or a line for each interval or run. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "util/base/error.h"
#include "util/base/progress.h"
#include "util/model/result_json.h"

#define SAVE_AS_JSON "save one with 'ptool latency -o FILE.json'"

struct result_reader {
	FILE *file;
	unsigned long line; /* of the next byte */
	uint64_t interval; /* of the previous value */
	int read_error;
	struct result *result;
	struct result batch; /* the series of intervals that the last run does not have yet */
};

static int next_byte(struct result_reader *reader)
{
	int byte = getc_unlocked(reader->file);

	if (byte == EOF && ferror(reader->file))
		reader->read_error = errno;
	reader->line += byte == '\n';
	return byte;
}

/* A byte at a time, since jansson drops what it has read past the end of a value. */
static size_t feed(void *buffer, size_t size __attribute__((unused)), void *context)
{
	int byte = next_byte(context);

	*(char *)buffer = byte;
	return byte != EOF;
}

/* The next byte that is neither white space nor part of a byte order mark. It stays unread. */
static int peek(struct result_reader *reader)
{
	int byte;

	do
		byte = next_byte(reader);
	while (isspace(byte) || byte == 0xef || byte == 0xbb || byte == 0xbf);
	return ungetc(byte, reader->file);
}

static int add_run(struct result *result, struct result *run)
{
	int err = vec_push(&result->runs, *run);

	if (!err)
		*run = (struct result){};
	return err;
}

/* With a series for every task of a long run, each interval would take longer to merge. */
static void drop_task_ids(struct result *result)
{
	vec_for_each(series, &result->series)
		group_drop_task_ids(&series->group);
	vec_for_each(run, &result->runs)
		drop_task_ids(run);
}

static int merge_batch(struct result_reader *reader)
{
	struct result *run;
	int err;

	if (!reader->batch.series.count)
		return 0;
	run = &reader->result->runs.items[reader->result->runs.count - 1];
	result_set_engine(&reader->batch, run->engine);
	err = result_merge(run, &reader->batch);
	result_clear(&reader->batch);
	return err;
}

/* A merge visits all the series of the run, so an interval's wait until there are as many. */
static int add_interval(struct result_reader *reader, struct result *interval)
{
	struct result *run = &reader->result->runs.items[reader->result->runs.count - 1];

	vec_for_each(series, &interval->series) {
		if (vec_push(&reader->batch.series, *series))
			return -ENOMEM;
		*series = (struct series){};
	}
	vec_free(&interval->series);
	if (result_merge(run, interval))
		return -ENOMEM;
	return reader->batch.series.count < run->series.count ? 0 : merge_batch(reader);
}

/* A later interval is merged into its run. Anything else is one or more new runs. */
static int add_value(struct result_reader *reader, struct result *value)
{
	struct result *result = reader->result;
	uint64_t previous = reader->interval;

	if (result->runs.count && value->kind != result->runs.items->kind)
		return fail(EINVAL, "results of 'latency' and 'profile' are mixed; separate them");
	drop_task_ids(value);
	reader->interval = value->interval;
	if (previous && value->interval > previous)
		return add_interval(reader, value);
	if (previous && value->interval > 1)
		return fail(EBADMSG, "interval %" PRIu64 " follows interval %" PRIu64,
			    value->interval, previous);
	if (merge_batch(reader))
		return -ENOMEM;
	if (!value->runs.count)
		return add_run(result, value);
	vec_for_each(run, &value->runs) {
		if (add_run(result, run))
			return -ENOMEM;
	}
	return 0;
}

/*
 * Of a --repeat result only the runs are kept. So its own counts must equal their sum, and any
 * lost events that it has beyond theirs go to the first run. Its mark of being cut short goes to
 * the last.
 */
static int reconcile_runs(struct result *value)
{
	uint64_t calls = 0, missed = 0, lost = 0;

	vec_for_each(series, &value->series) {
		calls += series->count;
		missed += series->missed;
	}
	vec_for_each(run, &value->runs) {
		lost += run->lost_events;
		vec_for_each(series, &run->series) {
			calls -= series->count;
			missed -= series->missed;
		}
	}
	if (value->runs.count && (calls || missed))
		return fail(EBADMSG, "its runs do not add up to its counts");
	if (value->runs.count && value->lost_events > lost)
		value->runs.items->lost_events += value->lost_events - lost;
	if (value->runs.count && *value->cut_short.text)
		value->runs.items[value->runs.count - 1].cut_short = value->cut_short;
	return 0;
}

static int read_value(struct result_reader *reader)
{
	scoped(result_clear) struct result value = {};
	json_error_t error;
	guarded(json_decref) json_t *json = json_load_callback(
		feed, reader, JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);
	int err;

	if (!json && feof(reader->file))
		return fail(EBADMSG, "it is cut short");
	if (!json)
		return fail(EBADMSG, "%s", error.text);
	if (json_object_get(json, SLOW_CALL_KEY))
		return 0;
	err = json_parse_result(json, &value);
	if (err)
		return err;
	err = reconcile_runs(&value);
	if (err)
		return err;
	return add_value(reader, &value);
}

static int refuse_start(int byte)
{
	if (byte == EOF)
		return fail(EINVAL, "it is empty, not a ptool result; " SAVE_AS_JSON);
	if (byte == 0xff || byte == 0xfe)
		return fail(EINVAL, "not a ptool result in UTF-8; if it is UTF-16, convert it");
	if (byte == '[')
		return fail(EINVAL, "not a ptool result, but an array; unpack one with jq '.[]'");
	return fail(EINVAL, "not a ptool result, since it is not a JSON object; " SAVE_AS_JSON);
}

static int read_each_value(struct result_reader *reader)
{
	int byte = peek(reader);

	if (byte != '{')
		return refuse_start(byte);
	for (; byte == '{'; byte = peek(reader)) {
		int err = read_value(reader);

		if (err)
			return err;
	}
	if (byte != EOF)
		return fail(EBADMSG, "text follows the result");
	if (!reader->result->runs.count)
		return fail(EBADMSG, "it has slow calls, but ends before the result");
	return merge_batch(reader);
}

static int read_values(struct result_reader *reader)
{
	int err = read_each_value(reader);

	if (reader->read_error)
		return fail(reader->read_error, "cannot read it: %m");
	if (err == -EBADMSG)
		return fail(EBADMSG, "damaged by line %lu: %s; copy or measure it again",
			    reader->line, error_message());
	return err;
}

/* A single run becomes the result itself. */
static int sum_runs(struct result *result)
{
	if (result->runs.count == 1) {
		struct result only = result->runs.items[0];

		vec_free(&result->runs);
		*result = only;
		return 0;
	}
	vec_for_each(run, &result->runs) {
		if (result_merge(result, run))
			return -ENOMEM;
	}
	return 0;
}

static bool is_regular(FILE *file)
{
	struct stat status;

	return file && fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode);
}

int json_read_file(const char *path, struct result *result)
{
	bool is_stdin = strcmp(path, "-") == 0;
	autofclose FILE *file = is_stdin ? NULL : fopen(path, "re");
	struct result_reader reader = { .file = is_stdin ? stdin : file,
					.line = 1,
					.result = result };
	/* Whoever writes to a pipe may have the terminal. */
	PROGRESS_STEP_IF(is_regular(file), NULL, "reading %s", path);
	int err;

	if (!reader.file)
		return fail(errno, "cannot open %s: %m", path);
	err = read_values(&reader);
	result_clear(&reader.batch);
	if (err)
		return fail_context(err, "%s", is_stdin ? "stdin" : path);
	return sum_runs(result);
}
