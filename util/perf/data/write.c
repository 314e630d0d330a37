#include "util/perf/data/write.h"

#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/sys/destination.h"

#define BUFFER_SIZE (256 * 1024)
#define RECORD_ALIGN sizeof(uint64_t)
#define RECORD_MAX (UINT16_MAX & ~(RECORD_ALIGN - 1))

_Static_assert(sizeof(struct perf_event_attr) >= PERFDATA_ATTR_SIZE, "kernel headers too old");

static const char padding[RECORD_ALIGN];

struct datafile {
	struct destination to;
	struct file_header header;
	struct feature_facts facts;
	size_t trailer_size;
	uint64_t size; /* of the file, which ends in a whole record */
	uint64_t round_end;
	int error; /* the first; or 0 */
	size_t used;
	_Alignas(uint64_t) char buffer[BUFFER_SIZE]; /* whole records */
};

static int open_destination(struct destination *to, const char *path)
{
	int err = destination_open(to, path);

	if (err)
		return destination_fail(to, err);
	/* The command inherits stdout, and must not print into the data. */
	if (to->is_stdout && dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return destination_fail(to, -errno);
	if (!to->path && isatty(to->fd))
		return fail(EINVAL, "%s is a terminal; pipe it, or name a file with -o", to->label);
	return 0;
}

int datafile_open(const char *path, char *const *command_line, struct datafile **opened)
{
	guarded(datafile_close) struct datafile *file = calloc(1, sizeof(*file));
	int err;

	if (!file)
		return fail_nomem();
	file->facts.command_line = command_line;
	err = open_destination(&file->to, path);
	if (!err)
		*opened = take_ptr(file);
	return err;
}

void datafile_close(struct datafile *file)
{
	if (!file)
		return;
	destination_close(&file->to);
	feature_facts_clear(&file->facts);
	free(file);
}

uint64_t datafile_size(const struct datafile *file)
{
	return file->size;
}

const char *datafile_path(const struct datafile *file)
{
	return file->to.path;
}

static bool is_stream(const struct datafile *file)
{
	return !file->to.path;
}

static void put(struct datafile *file, const void *data, size_t size)
{
	if (file->error)
		return;
	file->error = file_write_all(file->to.fd, data, size);
	if (!file->error)
		file->size += size;
}

/* In place, so it works on a full disk too. */
static void put_at(struct datafile *file, const void *data, size_t size, off_t offset)
{
	if (pwrite(file->to.fd, data, size, offset) != (ssize_t)size && !file->error)
		file->error = -errno ?: -EIO;
}

/* Of a write that failed, the records that arrived whole are kept. */
static void put_buffer(struct datafile *file)
{
	size_t used = file->used;
	off_t arrived;

	file->used = 0;
	if (file->error)
		return;
	put(file, file->buffer, used);
	if (!file->error || is_stream(file))
		return;
	arrived = lseek(file->to.fd, 0, SEEK_CUR);
	for (size_t at = 0; at < used;) {
		const struct perf_event_header *record = (void *)(file->buffer + at);

		if ((off_t)(file->size + record->size) > arrived)
			break;
		file->size += record->size;
		at += record->size;
	}
}

/* After a failed write, cuts the file back to its last whole record and returns the error. */
static int outcome(struct datafile *file)
{
	if (!file->error)
		return 0;
	if (!is_stream(file) &&
	    ftruncate(file->to.fd, file->header.data.offset + file->header.data.size))
		return destination_fail(&file->to, -errno);
	return destination_fail(&file->to, file->error);
}

int datafile_flush(struct datafile *file)
{
	struct file_section *data = &file->header.data;

	put_buffer(file);
	/* perf reads nothing of a file whose header gives no size. */
	if (!is_stream(file) && file->size > data->offset + data->size) {
		data->size = file->size - data->offset;
		put_at(file, &file->header, sizeof(file->header), 0);
	}
	return outcome(file);
}

static void *reserve(struct datafile *file, size_t size)
{
	if (file->used + size > sizeof(file->buffer))
		put_buffer(file);
	file->used += size;
	return file->buffer + file->used - size;
}

static void note_mapping(struct datafile *file, const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_MMAP2 && !file->error)
		file->error = feature_note_mapping(&file->facts, (const void *)record);
}

void datafile_add(struct datafile *file, const struct perf_event_header *record)
{
	memcpy(reserve(file, record->size), record, record->size);
	note_mapping(file, record);
}

int datafile_add_module(struct datafile *file, const char *name, const struct build_id *id,
			struct symtab *symbols)
{
	return feature_note_module(&file->facts, name, id, symbols);
}

void datafile_end_round(struct datafile *file)
{
	struct perf_event_header marker = { RECORD_FINISHED_ROUND, 0, sizeof(marker) };

	/* An idle recording does not grow. */
	if (file->size + file->used == file->round_end)
		return;
	datafile_add(file, &marker);
	file->round_end = file->size + file->used;
}

static void compose(struct datafile *file, struct iovec start, struct iovec rest,
		    const struct record_trailer *trailer)
{
	const struct perf_event_header *header = start.iov_base;
	size_t trailer_size = header->type < RECORD_ATTR ? file->trailer_size : 0;
	size_t size = roundup(start.iov_len + rest.iov_len, RECORD_ALIGN) + trailer_size;
	struct perf_event_header *record;

	if (size > RECORD_MAX) {
		if (!file->error)
			file->error = -EMSGSIZE;
		return;
	}
	record = memset(reserve(file, size), 0, size);
	memcpy(mempcpy(record, start.iov_base, start.iov_len), rest.iov_base, rest.iov_len);
	if (trailer)
		memcpy((char *)record + size - trailer_size, trailer, trailer_size);
	record->size = size;
	note_mapping(file, record);
}

static struct iovec span(const void *data, size_t size)
{
	return (struct iovec){ (void *)data, size };
}

void datafile_compose(struct datafile *file, const void *start, size_t size, const char *text,
		      const struct record_trailer *trailer)
{
	compose(file, span(start, size), span(text ?: "", text ? strlen(text) + 1 : 0), trailer);
}

void datafile_add_trace(struct datafile *file, struct record_auxtrace record,
			const struct iovec parts[2])
{
	size_t size = parts[0].iov_len + parts[1].iov_len;
	struct file_section section = { .size = sizeof(record) };

	record.header = (struct perf_event_header){ RECORD_AUXTRACE, 0, sizeof(record) };
	record.size = roundup(size, RECORD_ALIGN);
	put_buffer(file);
	section.offset = file->size;
	put(file, &record, sizeof(record));
	put(file, parts[0].iov_base, parts[0].iov_len);
	put(file, parts[1].iov_base, parts[1].iov_len);
	put(file, padding, record.size - size);
	if (!file->error)
		file->error = vec_push(&file->facts.traces, section);
	if (file->error)
		file->size = section.offset;
}

static struct iovec ids_of(const struct written_event *event)
{
	return span(event->ids.items, event->ids.count * sizeof(*event->ids.items));
}

static void put_file_header(struct datafile *file, const struct written_event *events, size_t count)
{
	struct file_header *header = &file->header;
	struct file_section ids;

	header->size = sizeof(*header);
	header->attr_size = PERFDATA_ATTR_SIZE + sizeof(ids);
	header->attrs = (struct file_section){ sizeof(*header), count * header->attr_size };
	ids.offset = header->attrs.offset + header->attrs.size;
	put(file, header, sizeof(*header));
	for (size_t i = 0; i < count; i++) {
		ids.size = ids_of(&events[i]).iov_len;
		put(file, &events[i].attr, PERFDATA_ATTR_SIZE);
		put(file, &ids, sizeof(ids));
		ids.offset += ids.size;
	}
	for (size_t i = 0; i < count; i++)
		put(file, events[i].ids.items, ids_of(&events[i]).iov_len);
	header->data.offset = ids.offset;
}

static void put_stream_header(struct datafile *file, const struct written_event *events,
			      size_t count)
{
	file->header.size = PERFDATA_PIPE_HEADER_SIZE;
	put(file, &file->header, PERFDATA_PIPE_HEADER_SIZE);
	for (size_t i = 0; i < count; i++) {
		struct {
			struct perf_event_header header;
			struct perf_event_attr attr;
		} record = { { RECORD_ATTR }, events[i].attr };

		compose(file, span(&record, sizeof(record.header) + PERFDATA_ATTR_SIZE),
			ids_of(&events[i]), NULL);
	}
}

static void add_update(struct datafile *file, const struct written_event *event,
		       enum event_update kind, const void *value, size_t size)
{
	struct record_event_update record = { { RECORD_EVENT_UPDATE }, kind, event->ids.items[0] };

	compose(file, span(&record, sizeof(record)), span(value, size), NULL);
}

static void add_labels(struct datafile *file, const struct written_event *event)
{
	add_update(file, event, EVENT_UPDATE_NAME, event->name, strlen(event->name) + 1);
	if (*event->unit)
		add_update(file, event, EVENT_UPDATE_UNIT, event->unit, strlen(event->unit) + 1);
	if (event->scale != 1)
		add_update(file, event, EVENT_UPDATE_SCALE, &event->scale, sizeof(event->scale));
}

/*
 * Writes a feature as a record. A stream has its features only in this form. A file has them at its
 * end, but gets those that a report needs as records too, in case it is never finished.
 */
static int add_feature(struct datafile *file, enum feature feature)
{
	struct {
		struct perf_event_header header;
		uint64_t feature;
	} record = { { RECORD_FEATURE }, feature };
	autofree char *data = NULL;
	size_t size = 0;
	int err = 0;

	if (is_stream(file) || feature <= FEATURE_CPUID || feature == FEATURE_CPU_TOPOLOGY)
		err = feature_encode(&file->facts, feature, &data, &size);
	if (!err && size && sizeof(record) + size <= RECORD_MAX)
		compose(file, span(&record, sizeof(record)), span(data, size), NULL);
	return err;
}

/* It may be too long for a record, so in a stream it follows one. */
static int add_tracing_data(struct datafile *file)
{
	struct {
		struct perf_event_header header;
		uint32_t size, reserved;
	} record = { { RECORD_TRACING_DATA, 0, sizeof(record) } };
	autofree char *data = NULL;
	size_t size = 0;
	int err = feature_encode(&file->facts, FEATURE_TRACING_DATA, &data, &size);

	if (err || !size)
		return err;
	record.size = roundup(size, RECORD_ALIGN);
	put_buffer(file);
	put(file, &record, sizeof(record));
	put(file, data, size);
	put(file, padding, record.size - size);
	return 0;
}

int datafile_begin(struct datafile *file, const struct written_event *events, size_t count)
{
	int err = 0;

	if (!is_stream(file))
		err = destination_draft(&file->to, DESTINATION_PRIVATE);
	if (err)
		return destination_fail(&file->to, err);
	file->facts.events = events;
	file->facts.event_count = count;
	file->trailer_size = events[0].attr.sample_type & PERF_SAMPLE_IDENTIFIER
				     ? sizeof(struct record_trailer)
				     : offsetof(struct record_trailer, id);
	file->header.magic = PERFDATA_MAGIC;
	if (is_stream(file))
		put_stream_header(file, events, count);
	else
		put_file_header(file, events, count);
	for (size_t i = 0; i < count; i++)
		add_labels(file, &events[i]);
	for (enum feature feature = FEATURE_BUILD_ID; !err && feature <= FEATURE_AUXTRACE;
	     feature++)
		err = add_feature(file, feature);
	if (!err && is_stream(file))
		err = add_tracing_data(file);
	return err;
}

/* Renames the last recording to NAME.old. An empty one is not worth what it would push out. */
static int keep_earlier(const struct destination *to)
{
	autofree char *old = text_format("%s.old", to->path);
	struct stat earlier;

	if (!old)
		return fail_nomem();
	if (stat(to->path, &earlier) == 0 && earlier.st_size && rename(to->path, old))
		return fail(errno, "cannot keep %s as %s: %m; choose another place with -o",
			    to->label, old);
	return 0;
}

int datafile_publish(struct datafile *file)
{
	int err = datafile_flush(file);

	if (err || is_stream(file))
		return err;
	err = keep_earlier(&file->to);
	if (err)
		return err;
	err = destination_publish(&file->to);
	if (err)
		return destination_fail(&file->to, err);
	return 0;
}

struct encoded_features {
	char *data[PERFDATA_FEATURE_BITS];
	struct file_section sections[PERFDATA_FEATURE_BITS];
	size_t count;
};

static void encoded_features_clear(struct encoded_features *encoded)
{
	for (size_t i = 0; i < ARRAY_SIZE(encoded->data); i++)
		free(encoded->data[i]);
}

int datafile_finish(struct datafile *file)
{
	scoped(encoded_features_clear) struct encoded_features all = {};
	int err = datafile_flush(file);
	uint64_t offset, bits[PERFDATA_FEATURE_BITS / 64] = {};

	if (err || is_stream(file))
		return err;
	for (enum feature feature = 0; feature < PERFDATA_FEATURE_BITS; feature++) {
		size_t size;

		free(take_ptr(all.data[all.count]));
		err = feature_encode(&file->facts, feature, &all.data[all.count], &size);
		if (err)
			return err;
		if (size) {
			all.sections[all.count++].size = size;
			bits[feature / 64] |= UINT64_C(1) << feature % 64;
		}
	}
	offset = file->size + all.count * sizeof(*all.sections);
	for (size_t i = 0; i < all.count; offset += all.sections[i++].size)
		all.sections[i].offset = offset;
	put(file, all.sections, all.count * sizeof(*all.sections));
	for (size_t i = 0; i < all.count; i++)
		put(file, all.data[i], all.sections[i].size);
	if (!file->error)
		put_at(file, bits, sizeof(bits), offsetof(struct file_header, features));
	/* A network file system reports a full disk only when a descriptor is closed. */
	if (!file->error && close(dup(file->to.fd)))
		file->error = -errno;
	return outcome(file);
}
