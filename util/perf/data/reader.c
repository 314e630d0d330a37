#include "util/perf/data/reader.h"

#include <byteswap.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/perf/data/parse.h"

/* Turns -EBADMSG into a remark, since all that came before is still good. */
static int note_damage(struct reader *reader, int err, uint64_t position)
{
	if (err != -EBADMSG)
		return err;
	if (reader->damage[0] && position >= reader->damage_position)
		return 0;
	if (reader->input.ended && reader->current_part < reader->parts.count)
		(void)fail_context(err, "in data.%zu", reader->current_part);
	snprintf(reader->damage, sizeof(reader->damage), "%s", error_message());
	reader->damage_position = position;
	return 0;
}

static int read_ids(struct reader *reader, struct recorded_event *event, struct file_section where)
{
	autofree char *bytes = NULL;
	int err = input_read_section(&reader->input, where, &bytes);
	struct cursor in = { bytes, where.size };

	while (!err && in.left >= sizeof(uint64_t))
		err = recording_add_id(&reader->recording, event, cursor_u64(&in));
	return err;
}

static int read_attrs(struct reader *reader, const struct file_header *header)
{
	uint64_t size = header->attr_size - sizeof(struct file_section), room = reader->input.size;
	autofree char *bytes = NULL;
	struct cursor in;
	int err;

	if (header->attr_size < PERF_ATTR_SIZE_VER0 + sizeof(struct file_section) ||
	    header->attrs.size < header->attr_size)
		return fail(EBADMSG, "it describes no event");
	err = input_read_section(&reader->input, header->attrs, &bytes);
	in = (struct cursor){ bytes, header->attrs.size };
	while (!err && in.left >= header->attr_size) {
		struct recorded_event *event =
			recording_add_attr(&reader->recording, cursor_take(&in, 1, size), size);
		struct file_section ids;

		if (!event)
			return -EBADMSG;
		cursor_copy(&in, &ids, sizeof(ids));
		if (ids.size > room)
			return fail(EBADMSG, "its events have more ids than the file has room for");
		room -= ids.size;
		err = read_ids(reader, event, ids);
	}
	return err;
}

static bool has_feature(const struct file_header *header, unsigned int feature)
{
	return header->features[feature / 64] >> feature % 64 & 1;
}

static int read_feature(struct reader *reader, unsigned int feature, uint64_t entry_position)
{
	struct file_section where = { entry_position, sizeof(where) };
	autofree char *entry = NULL, *bytes = NULL;
	int err = input_read_section(&reader->input, where, &entry);

	if (err)
		return note_damage(reader, err, entry_position);
	memcpy(&where, entry, sizeof(where));
	err = input_read_section(&reader->input, where, &bytes);
	if (err)
		return note_damage(reader, err, entry_position);
	err = feature_read(&reader->recording, feature, &(struct cursor){ bytes, where.size });
	return note_damage(reader, err, where.offset);
}

static int read_features(struct reader *reader, const struct file_header *header)
{
	uint64_t position = reader->input.limit;
	int err = 0;

	for (unsigned int feature = 0; !err && feature < PERFDATA_FEATURE_BITS; feature++) {
		if (!has_feature(header, feature))
			continue;
		if (feature_is_read(feature))
			err = read_feature(reader, feature, position);
		position += sizeof(struct file_section);
	}
	return err;
}

static int read_file_header(struct reader *reader)
{
	struct input *input = &reader->input;
	struct file_header header;
	const void *bytes;
	int err = input_make_seekable(input);

	if (err)
		return err;
	err = input_peek(input, sizeof(header), &bytes);
	if (err)
		return err;
	if (!bytes)
		return fail(EBADMSG, "it is cut short at byte %lu", input->size);
	memcpy(&header, bytes, sizeof(header));
	if (has_feature(&header, FEATURE_DIR_FORMAT) && !reader->parts.count)
		return fail(
			EINVAL,
			"its samples are in files named data.0 and up; name the folder that has them all");
	if (header.size < sizeof(header) || header.data.offset < sizeof(header) ||
	    header.data.offset > input->size)
		return fail(EBADMSG, "its data lies outside the file's %lu bytes", input->size);
	err = read_attrs(reader, &header);
	if (err)
		return err;
	input_seek(input, header.data.offset);
	/* When a recording ends, perf fills in the size of its data, and ptool its features. */
	reader->unfinished = !header.data.size || !header.features[0];
	if (reader->unfinished)
		return 0;
	input->limit = header.data.offset + MIN(header.data.size, input->size);
	return read_features(reader, &header);
}

static int open_file(struct reader *reader, int fd)
{
	const struct {
		uint64_t magic, size;
	} * start;
	struct stat status;
	const void *bytes;
	int err = input_open(&reader->input, fd);

	if (err)
		return err;
	err = input_peek(&reader->input, PERFDATA_PIPE_HEADER_SIZE, &bytes);
	if (err)
		return err;
	if (!reader->input.plain.end)
		return fail(EINVAL, "it is empty; record again");
	start = bytes;
	if (start && start->magic == bswap_64(PERFDATA_MAGIC))
		return fail(ENOTSUP,
			    "it has the other byte order; report it where it was recorded");
	if (!start || start->magic != PERFDATA_MAGIC)
		return fail(EINVAL, "not a perf.data file; make one with 'ptool record'");
	if (reader->input.seekable && fstat(fd, &status) == 0)
		reader->recording.written_at = status.st_mtime;
	if (start->size == PERFDATA_PIPE_HEADER_SIZE) {
		input_seek(&reader->input, PERFDATA_PIPE_HEADER_SIZE);
		return 0;
	}
	err = read_file_header(reader);
	if (err == -EBADMSG)
		return fail_context(err, "the header is damaged");
	return err;
}

int reader_open(struct reader *reader, int fd)
{
	autoclose int given = fd, main_file = -1;
	struct stat status;
	int err;

	if (fstat(given, &status) || !S_ISDIR(status.st_mode))
		return open_file(reader, take_fd(&given));
	err = folder_open(reader, given, &main_file);
	if (err)
		return err;
	return open_file(reader, take_fd(&main_file));
}

static int pass_payload(struct reader *reader, struct input *input, struct record *record,
			uint64_t size)
{
	int err = input_pass_payload(input, size, record);

	/* The part of a trace that is there can still be decoded. */
	if (!err && record->trace_size < size) {
		err = note_damage(reader, fail(EBADMSG, "the file is cut short"), input->position);
		input->ended = true;
	}
	return err;
}

static int read_tracing_data(struct reader *reader, const struct record *record)
{
	autofree char *bytes = NULL;
	int err = record->trace_size ? input_read_payload(record, &bytes) : 0;

	if (bytes)
		err = feature_read(&reader->recording, FEATURE_TRACING_DATA,
				   &(struct cursor){ bytes, record->trace_size });
	return note_damage(reader, err, record->position);
}

/* Acts on a record that the recording tool made. */
static int take_in(struct reader *reader, struct input *input, struct record *record)
{
	const struct perf_event_header *header = record->header;
	struct cursor in = { (const char *)(header + 1), header->size - sizeof(*header) };
	uint64_t size;
	int err;

	switch (header->type) {
	case RECORD_COMPRESSED:
		return input_unpack(input, in.at, in.left);
	case RECORD_COMPRESSED2:
		size = cursor_u64(&in);
		if (size > in.left)
			return fail(EBADMSG, "a compressed record is shorter than its contents");
		return input_unpack(input, in.at, size);
	case RECORD_TRACING_DATA:
		err = pass_payload(reader, input, record, cursor_u32(&in));
		if (err || input->ended)
			return err;
		return read_tracing_data(reader, record);
	case RECORD_AUXTRACE:
		return pass_payload(reader, input, record, cursor_u64(&in));
	default:
		err = feature_read_record(&reader->recording, header);
		return note_damage(reader, err, record->position);
	}
}

/*
 * The first kernels of CentOS 7 wrote MMAP2 without prot and flags. The path starts where prot
 * would be, and no protection has the value of a character.
 */
static int complete_mmap2(struct input *input, struct record *record)
{
	const size_t offset = offsetof(struct record_mmap2, prot);
	const uint32_t missing[] = { PROT_READ, MAP_PRIVATE };

	if (record->header->size <= offset || ((const uint8_t *)record->header)[offset] <= ' ')
		return 0;
	return input_insert(input, record, offset, missing, sizeof(missing));
}

/* As reader_next, but damage is an error. It skips and counts records that it cannot place. */
static int next_known(struct reader *reader, struct input *input, struct record *record)
{
	int got;

	while ((got = input_next(input, record)) > 0) {
		const char *name = record_type_name(record->header->type);
		int err = name ? 0 : -ENOENT;

		if (record->header->type == PERF_RECORD_MMAP2)
			err = complete_mmap2(input, record);
		if (!err)
			err = record_parse(&reader->recording, record);
		if (err == -ENOENT) {
			reader->unknown_records++;
			continue;
		}
		if (err)
			return fail(EBADMSG, "a record of type %s is malformed", name);
		if (!record->event)
			err = take_in(reader, input, record);
		return err ? err : 1;
	}
	return got;
}

int reader_next_of(struct reader *reader, struct input *input, struct record *record)
{
	int got;

	if (input->ended)
		return 0;
	got = next_known(reader, input, record);
	if (got > 0)
		return got;
	got = note_damage(reader, got, record->position);
	input->ended = true;
	return got;
}

int reader_next(struct reader *reader)
{
	int got = reader_next_of(reader, &reader->input, &reader->record);

	if (got || !reader->parts.count)
		return got;
	return folder_next(reader);
}

void reader_note_damage(struct reader *reader, const struct record *record, const char *reason)
{
	note_damage(reader, fail(EBADMSG, "%s", reason), record->position);
}

void reader_clear(struct reader *reader)
{
	vec_for_each(part, &reader->parts)
		input_clear(&part->input);
	vec_free(&reader->parts);
	input_clear(&reader->input);
	recording_clear(&reader->recording);
}
