#include "util/perf/data/input.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/macros.h"
#include "util/base/scope.h"

#define RECORD_MAX (UINT16_MAX + 1)
#define WINDOW_SIZE SIZE_OR_FUZZED((size_t)4 * RECORD_MAX, RECORD_MAX)
#define RESIDENT_MAX SIZE_OR_FUZZED(2 << 20, 4096)
/* A sample is unwound up to two rounds after it was read. Its pages stay mapped for that long. */
#define RECENT_SIZE SIZE_OR_FUZZED(16 << 20, 4096)
#define SECTION_MAX (64 << 20)

#define PREFETCH_RECORDS_AHEAD 3
#define PREFETCH_SIZE 384
#define CACHE_LINE 64
#define FAULT_AROUND (64 << 10) /* what the kernel maps at one page fault */

/* No version of perf has a type this high: such a header is a stretch of other bytes. */
#define TYPE_LIMIT 128

static size_t unused(const struct window *window)
{
	return window->end - window->start;
}

static void make_room(struct window *window)
{
	memmove(window->bytes, window->bytes + window->start, unused(window));
	window->end -= window->start;
	window->start = 0;
}

int input_open(struct input *input, int fd)
{
	struct stat status;

	input->fd = fd;
	input->limit = UINT64_MAX;
	if (fstat(fd, &status))
		return fail(errno, "%m");
	input->seekable = S_ISREG(status.st_mode);
	input->size = status.st_size;
	input->progress.total = input->size;
	input->plain.bytes = malloc(WINDOW_SIZE);
	input->aligned = malloc(RECORD_MAX);
	if (!input->plain.bytes || !input->aligned)
		return fail_nomem();
	return 0;
}

void input_clear(struct input *input)
{
	close_fd(&input->fd);
	close_fd(&input->spool);
	if (input->mapped)
		munmap(input->plain.bytes, input->size);
	else
		free(input->plain.bytes);
	free(input->unpacked.bytes);
	free(input->aligned);
	ZSTD_freeDStream(input->zstd);
	*input = INPUT_NONE;
}

void input_map(struct input *input)
{
	char *bytes = mmap(NULL, input->size, PROT_READ, MAP_SHARED, input->fd, 0);

	if (bytes == MAP_FAILED)
		return;
	free(input->plain.bytes);
	input->plain = (struct window){ bytes, input->position, input->size };
	input->mapped = true;
}

/* Unlike madvise(), a new mapping frees the page tables too. */
int input_use_mapping(struct input *input, size_t size)
{
	uint64_t passed = MIN(input->position, input->size);

	input->resident += size;
	if (input->resident < RESIDENT_MAX || passed <= RECENT_SIZE)
		return 0;
	input->resident = 0;
	if (mmap(input->plain.bytes, passed - RECENT_SIZE, PROT_READ, MAP_SHARED | MAP_FIXED,
		 input->fd, 0) == MAP_FAILED)
		return fail(errno, "cannot map it: %m");
	return 0;
}

/* Reads until size bytes are unused, or the input ends. */
static int fill(struct input *input, size_t size)
{
	struct window *window = &input->plain;

	while (!input->mapped && unused(window) < size) {
		size_t room;
		ssize_t got;

		make_room(window);
		room = WINDOW_SIZE - window->end;
		if (input->seekable)
			got = pread(input->fd, window->bytes + window->end, room,
				    input->position + window->end);
		else
			got = read(input->fd, window->bytes + window->end, room);
		if (got < 0 && errno != EINTR)
			return fail(errno, "cannot read: %m");
		if (!got)
			break;
		window->end += MAX(got, 0);
	}
	return 0;
}

int input_peek(struct input *input, size_t size, const void **bytes)
{
	int err = fill(input, size);

	*bytes = unused(&input->plain) >= size ? input->plain.bytes + input->plain.start : NULL;
	return err;
}

void input_seek(struct input *input, uint64_t position)
{
	input->plain.start += MIN(position - input->position, unused(&input->plain));
	input->position = position;
}

/* Moves up to size bytes to the end of the spool. */
static int spool(struct input *input, uint64_t size)
{
	int err = 0;

	if (input->spool < 0)
		err = scratch_open(&input->spool);
	while (!err && size) {
		size_t part;

		err = fill(input, 1);
		part = MIN(size, unused(&input->plain));
		if (err || !part)
			break;
		err = scratch_append(input->spool, input->plain.bytes + input->plain.start, part);
		input_seek(input, input->position + part);
		input->spool_size += part;
		size -= part;
	}
	return err;
}

int input_make_seekable(struct input *input)
{
	int err;

	if (input->seekable)
		return 0;
	err = spool(input, UINT64_MAX);
	if (err)
		return err;
	close(input->fd);
	input->fd = take_fd(&input->spool);
	input->seekable = true;
	input->size = input->spool_size;
	input->position = 0;
	return 0;
}

static int read_copy(int fd, struct file_section section, char **bytes)
{
	autofree char *copy = NULL;
	ssize_t got;

	if (section.size > SECTION_MAX)
		return fail(EBADMSG, "a section of the header is too large to be true");
	copy = malloc(section.size + 1);
	if (!copy)
		return fail_nomem();
	got = pread(fd, copy, section.size, section.offset);
	if (got != (ssize_t)section.size)
		return fail(got < 0 ? errno : EIO, "cannot read: %m");
	*bytes = take_ptr(copy);
	return 0;
}

int input_read_section(struct input *input, struct file_section section, char **bytes)
{
	if (section.offset > input->size || section.size > input->size - section.offset)
		return fail(EBADMSG, "a section lies past the end of the file");
	return read_copy(input->fd, section, bytes);
}

int input_read_payload(const struct record *record, char **bytes)
{
	return read_copy(record->trace_fd,
			 (struct file_section){ record->trace_position, record->trace_size },
			 bytes);
}

/* How many bytes must be unused for the next record to be whole; or a negative errno. */
static int bytes_needed(const struct window *window)
{
	struct perf_event_header header;

	if (unused(window) < sizeof(header))
		return sizeof(header);
	memcpy(&header, window->bytes + window->start, sizeof(header));
	if (header.size < sizeof(header) || !header.type || header.type >= TYPE_LIMIT)
		return fail(EBADMSG, "no record starts here");
	return header.size;
}

static void take_record(struct input *input, struct window *window, size_t size,
			struct record *record)
{
	const void *bytes = window->bytes + window->start;

	if (window->start % sizeof(uint64_t))
		bytes = memcpy(input->aligned, bytes, size);
	record->header = bytes;
	window->start += size;
}

int input_insert(struct input *input, struct record *record, size_t offset, const void *bytes,
		 size_t size)
{
	struct perf_event_header *header = input->aligned;
	char *gap = (char *)input->aligned + offset;

	if (record->header->size + size >= RECORD_MAX)
		return fail(EBADMSG, "a record is too long to be true");
	memmove(header, record->header, record->header->size);
	memmove(gap + size, gap, header->size - offset);
	memcpy(gap, bytes, size);
	header->size += size;
	record->header = header;
	return 0;
}

int input_unpack(struct input *input, const void *bytes, size_t size)
{
	if (input->packed.src)
		return fail(EBADMSG, "a compressed record holds another");
	if (!input->zstd) {
		input->zstd = ZSTD_createDStream();
		input->unpacked.bytes = malloc(WINDOW_SIZE);
		if (!input->zstd || !input->unpacked.bytes)
			return fail_nomem();
	}
	/* If bytes lie in the aligned copy, which the next record reuses, take the originals. */
	if ((uintptr_t)bytes - (uintptr_t)input->aligned < RECORD_MAX) {
		const struct perf_event_header *header = input->aligned;

		bytes = input->plain.bytes + input->plain.start - header->size +
			((const char *)bytes - (const char *)header);
	}
	input->packed = (ZSTD_inBuffer){ bytes, size };
	return 0;
}

/* A record may begin in one compressed record and end in the next. */
static int next_unpacked(struct input *input, struct record *record)
{
	struct window *window = &input->unpacked;
	int size;

	while ((size = bytes_needed(window)) > 0 && unused(window) < (size_t)size) {
		ZSTD_outBuffer out;
		size_t status;

		if (input->packed.pos == input->packed.size && !input->draining) {
			input->packed = (ZSTD_inBuffer){};
			return 0;
		}
		make_room(window);
		out = (ZSTD_outBuffer){ window->bytes, WINDOW_SIZE, window->end };
		status = ZSTD_decompressStream(input->zstd, &out, &input->packed);
		if (ZSTD_isError(status))
			return fail(EBADMSG, "zstd says: %s", ZSTD_getErrorName(status));
		window->end = out.pos;
		input->draining = out.pos == out.size;
	}
	if (size < 0)
		return size;
	take_record(input, window, size, record);
	return 1;
}

/* Samples with stacks mostly have one size, and the parser reads only around where two meet. */
static void prefetch_ahead(const struct window *window, size_t record_size)
{
	size_t start = window->start + record_size * PREFETCH_RECORDS_AHEAD - CACHE_LINE;
	size_t next_block = roundup(window->start, FAULT_AROUND) + FAULT_AROUND;

	/* A prefetch does nothing on a page that is not mapped yet. */
	if (window->start % FAULT_AROUND < record_size && next_block < window->end)
		(void)*(volatile const char *)&window->bytes[next_block];
	for (size_t at = start; at < MIN(start + PREFETCH_SIZE, window->end); at += CACHE_LINE)
		__builtin_prefetch(window->bytes + at);
}

static int next_plain(struct input *input, struct record *record)
{
	struct window *window = &input->plain;
	int size;

	record->position = input->position;
	if (input->position >= input->limit)
		return 0;
	while ((size = bytes_needed(window)) > 0 && unused(window) < (size_t)size) {
		int err = fill(input, size);

		if (err)
			return err;
		if (!unused(window) && input->limit == UINT64_MAX)
			return 0;
		if (unused(window) < (size_t)size)
			return fail(EBADMSG, "the file is cut short");
	}
	if (size < 0)
		return size;
	if ((size_t)size > input->limit - input->position)
		return fail(EBADMSG, "a record runs past the end of the data");
	take_record(input, window, size, record);
	input->position += size;
	progress_set(&input->progress, input->position);
	if (!input->mapped)
		return 1;
	prefetch_ahead(window, size);
	return input_use_mapping(input, size) ? -ENOMEM : 1;
}

int input_next(struct input *input, struct record *record)
{
	int got = 0;

	if (input->packed.src)
		got = next_unpacked(input, record);
	if (!got)
		got = next_plain(input, record);
	if (!got && unused(&input->unpacked))
		return fail(EBADMSG, "the compressed data is cut short");
	return got;
}

int input_pass_payload(struct input *input, uint64_t size, struct record *record)
{
	uint64_t end = MIN(input->limit, input->size);
	int err;

	if (input->packed.src)
		return fail(EBADMSG, "a compressed record holds trace data");
	/* Reading on would move the record. */
	record->header = memmove(input->aligned, record->header, record->header->size);
	if (input->seekable) {
		record->trace_fd = input->fd;
		record->trace_position = input->position;
		record->trace_size = MIN(size, end - MIN(end, input->position));
		input_seek(input, input->position + record->trace_size);
		return 0;
	}
	record->trace_position = input->spool_size;
	err = spool(input, size);
	record->trace_fd = input->spool;
	record->trace_size = input->spool_size - record->trace_position;
	return err;
}
