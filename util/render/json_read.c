#include "util/render/json_read.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "util/base/error.h"
#include "util/render/json_parse.h"
#include "util/stats/series.h"

#define SAVE_AS_JSON "save one with 'ptool latency -o FILE.json'"

struct reader {
	FILE *file;
	unsigned long line; /* of the next byte */
	uint64_t interval; /* of the previous value */
	int read_error;
	struct result *result;
};

static int next_byte(struct reader *reader)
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
static int peek(struct reader *reader)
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

/* Kept apart, the tasks of a long run would make each interval dearer to add than the last. */
static void drop_task_ids(struct result *result)
{
	vec_for_each(series, &result->series) {
		if (series->group.key != GROUP_PID && series->group.key != GROUP_TID)
			continue;
		free(series->group.text);
		series->group = (struct group){};
	}
	vec_for_each(run, &result->runs)
		drop_task_ids(run);
}

/* Every value becomes part of result->runs. */
static int file_value(struct reader *reader, struct result *value)
{
	struct result *result = reader->result;
	uint64_t previous = reader->interval;
	int err = 0;

	if (result->runs.count && strcmp(value->command, result->runs.items->command) != 0)
		return fail(EINVAL, "results of 'latency' and 'profile' are mixed; separate them");
	drop_task_ids(value);
	reader->interval = value->interval;
	if (previous && value->interval > previous)
		return result_merge(&result->runs.items[result->runs.count - 1], value);
	if (previous && value->interval > 1)
		return fail(EBADMSG, "interval %" PRIu64 " follows interval %" PRIu64,
			    value->interval, previous);
	if (!value->runs.count)
		return add_run(result, value);
	vec_for_each(run, &value->runs)
		err = err ?: add_run(result, run);
	return err;
}

/* Only the runs are kept, so the merge above them must not know of more calls, or more loss. */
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
	return 0;
}

static int read_value(struct reader *reader)
{
	scoped(result_clear) struct result value = {};
	json_error_t error;
	guarded(json_decref) json_t *json = json_load_callback(
		feed, reader, JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &error);

	if (!json && feof(reader->file))
		return fail(EBADMSG, "it is cut short");
	if (!json)
		return fail(EBADMSG, "%s", error.text);
	return json_parse_result(json, &value) ?: reconcile_runs(&value) ?: file_value(reader, &value);
}

static int refuse_start(int byte)
{
	if (byte == EOF)
		return fail(EINVAL, "it is empty, not a ptool result; " SAVE_AS_JSON);
	if (byte == 0xff || byte == 0xfe)
		return fail(EINVAL, "not a ptool result in UTF-8; if it is UTF-16, convert it");
	return fail(EINVAL, "not a ptool result, since it is not a JSON object; " SAVE_AS_JSON);
}

static int read_values(struct reader *reader)
{
	int byte = peek(reader), err = byte == '{' ? 0 : refuse_start(byte);

	while (!err && byte != EOF) {
		err = byte == '{' ? read_value(reader) : fail(EBADMSG, "text follows the result");
		if (!err)
			byte = peek(reader);
	}
	if (reader->read_error)
		return fail(reader->read_error, "cannot read it: %m");
	if (err == -EBADMSG)
		return fail(EBADMSG, "damaged by line %lu: %s; copy or measure it again",
			    reader->line, error_message());
	return err;
}

static int sum_runs(struct result *result)
{
	struct result only = *result->runs.items;
	int err = 0;

	if (result->runs.count == 1) {
		vec_free(&result->runs);
		*result = only;
	}
	vec_for_each(run, &result->runs)
		err = err ?: result_merge(result, run);
	return err;
}

int json_read_file(const char *path, struct result *result)
{
	bool is_stdin = strcmp(path, "-") == 0;
	autofclose FILE *file = is_stdin ? NULL : fopen(path, "re");
	struct reader reader = { .file = is_stdin ? stdin : file, .line = 1, .result = result };
	int err;

	if (!reader.file)
		return fail(errno, "cannot open %s: %m", path);
	err = read_values(&reader);
	return err ? fail_context(err, "%s", is_stdin ? "stdin" : path) : sum_runs(result);
}
