/*
 * The folder of "perf record --threads". Its file "data" is a perf.data without the records of the
 * rings, which are in data.0, data.1 and so on. Those are each in time order and have no rounds. So
 * they are read side by side, a slice of time from each, and a round ends after each slice.
 */
#include "util/perf/data/reader.h"

#include <fcntl.h>
#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/scope.h"

#define SLICE_NS (10 * NS_PER_MS)

static int add_part(struct reader *reader, int fd)
{
	struct part *part = vec_add(&reader->parts);

	if (!part) {
		close(fd);
		return -ENOMEM;
	}
	part->input = INPUT_NONE;
	return input_open(&part->input, fd);
}

static int open_parts(struct reader *reader, int folder)
{
	descriptors_raise_limit();
	for (;;) {
		char name[32];
		int fd, err;

		snprintf(name, sizeof(name), "data.%zu", reader->parts.count);
		fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		if (fd < 0 && errno == ENOENT)
			return 0;
		if (fd < 0)
			return fail(errno, "cannot open its file %s: %m", name);
		err = add_part(reader, fd);
		if (err)
			return err;
	}
}

int folder_open(struct reader *reader, int folder, int *fd)
{
	*fd = openat(folder, "data", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (*fd < 0 && errno == ENOENT)
		return fail(EISDIR, "it is a directory, and not one that perf record made");
	if (*fd < 0)
		return fail(errno, "cannot open its file data: %m");
	return open_parts(reader, folder);
}

/* What has no time need not wait. */
static uint64_t time_due(const struct part *part)
{
	return part->record.sample.time == TIME_LATEST ? 0 : part->record.sample.time;
}

/* Returns 0 if no part has a record left. */
static int end_slice(struct reader *reader)
{
	static const struct perf_event_header round = { RECORD_FINISHED_ROUND, 0, sizeof(round) };
	uint64_t earliest = TIME_LATEST;

	vec_for_each(part, &reader->parts) {
		if (part->holds_record)
			earliest = MIN(earliest, time_due(part));
	}
	if (earliest == TIME_LATEST)
		return 0;
	reader->slice_end = earliest + MIN(SLICE_NS, TIME_LATEST - earliest);
	reader->current_part = 0;
	reader->record = (struct record){ &round, .sample = { .time = TIME_LATEST, .cpu = -1 } };
	return 1;
}

int folder_next(struct reader *reader)
{
	for (; reader->current_part < reader->parts.count; reader->current_part++) {
		struct part *part = &reader->parts.items[reader->current_part];

		if (!part->holds_record) {
			int got = reader_next_of(reader, &part->input, &part->record);

			if (got < 0)
				return got;
			part->holds_record = got;
		}
		if (part->holds_record && time_due(part) <= reader->slice_end) {
			part->holds_record = false;
			reader->record = part->record;
			return 1;
		}
	}
	return end_slice(reader);
}
