/*
 * Protocol buffers that follow each other read as one, with their lists joined. So each string,
 * function, location and sample is written as a profile of its own, as soon as it is met.
 */
#include "util/render/export/pprof_file.h"

#include <string.h>
#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/model/frames.h"
#include "util/render/export/pprof.pb-c.h"

#define GZIP_WINDOW (16 + MAX_WBITS)
#define GZIP_MEMORY_LEVEL 8

/* All locations are in one mapping, which tells readers not to look for binaries. */
#define MAPPING_ID 1

struct pprof_writer {
	ProtobufCBuffer buffer;
	FILE *out;
	z_stream gzip;
	const struct pprof_profile *profile;
	size_t measure; /* whose tree is being written */
	int64_t *values; /* of a sample */
	VEC(uint64_t) location_ids; /* of a sample */
	struct intern_pool texts;
	struct map indices; /* of the strings that were written, by interned text */
	struct map functions; /* the interned names of those that were written */
	/* A node's index is a location's id. Under a function are those that are inlined in it. */
	struct calltree locations;
};

static void writer_clear(struct pprof_writer *writer)
{
	deflateEnd(&writer->gzip);
	free(writer->values);
	vec_free(&writer->location_ids);
	intern_pool_clear(&writer->texts);
	map_clear(&writer->indices, NULL);
	map_clear(&writer->functions, NULL);
	calltree_clear(&writer->locations);
}

static void compress_bytes(struct pprof_writer *writer, const uint8_t *bytes, size_t size,
			   int flush)
{
	uint8_t packed[4096];

	writer->gzip.next_in = bytes;
	writer->gzip.avail_in = size;
	do {
		writer->gzip.next_out = packed;
		writer->gzip.avail_out = sizeof(packed);
		deflate(&writer->gzip, flush);
		fwrite(packed, 1, sizeof(packed) - writer->gzip.avail_out, writer->out);
	} while (!writer->gzip.avail_out);
}

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
	compress_bytes(container_of(buffer, struct pprof_writer, buffer), bytes, size, Z_NO_FLUSH);
}

#define WRITE_PART(writer, ...)                                                          \
	pprof__profile__pack_to_buffer(                                                  \
		&(Pprof__Profile){ PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor), \
				   __VA_ARGS__ },                                        \
		&(writer)->buffer)

static int64_t index_of(const struct pprof_writer *writer, const char *kept)
{
	return (uintptr_t)map_get(&writer->indices, (uintptr_t)kept) - 1;
}

/* Writes the first length bytes of text unless that is done, and returns the writer's copy. */
static const char *keep_text(struct pprof_writer *writer, const char *text, size_t length)
{
	autofree char *copy = strndup(text, length);
	const char *kept = copy ? intern(&writer->texts, text_make_printable(copy)) : NULL;

	if (!kept || map_get(&writer->indices, (uintptr_t)kept))
		return kept;
	if (map_put(&writer->indices, (uintptr_t)kept, (void *)(writer->indices.count + 1)))
		return NULL;
	WRITE_PART(writer, .n_strings = 1, .strings = &copy);
	return kept;
}

static int add_text(struct pprof_writer *writer, const char *text, int64_t *index)
{
	const char *kept = keep_text(writer, text, strlen(text));

	if (!kept)
		return fail_nomem();
	*index = index_of(writer, kept);
	return 0;
}

/* No id may be 0. */
static uint64_t function_id(const struct pprof_writer *writer, const char *kept)
{
	return index_of(writer, kept) + 1;
}

static const char *keep_function(struct pprof_writer *writer, const char *name, size_t length)
{
	Pprof__Function function = PPROF__FUNCTION__INIT;
	const char *kept = keep_text(writer, name, length);

	if (!kept || map_get(&writer->functions, (uintptr_t)kept))
		return kept;
	if (map_put(&writer->functions, (uintptr_t)kept, (void *)kept))
		return NULL;
	function.id = function_id(writer, kept);
	function.name_text = index_of(writer, kept);
	WRITE_PART(writer, .n_functions = 1, .functions = (Pprof__Function *[]){ &function });
	return kept;
}

static int write_location(struct pprof_writer *writer, uint32_t id)
{
	const struct call_node *nodes = writer->locations.nodes.items;
	Pprof__Location location = PPROF__LOCATION__INIT;
	autofree Pprof__Line **pointers = NULL;
	autofree Pprof__Line *lines = NULL;
	size_t count = 1;

	for (uint32_t node = nodes[id].parent; node; node = nodes[node].parent)
		count++;
	lines = calloc(count, sizeof(*lines));
	pointers = calloc(count, sizeof(*pointers));
	if (!lines || !pointers)
		return fail_nomem();
	for (uint32_t node = id, i = 0; i < count; node = nodes[node].parent, i++) {
		pprof__line__init(&lines[i]);
		lines[i].function_id = function_id(writer, nodes[node].name);
		pointers[i] = &lines[i];
	}
	location.id = id;
	location.mapping_id = MAPPING_ID;
	location.n_lines = count;
	location.lines = pointers;
	WRITE_PART(writer, .n_locations = 1, .locations = (Pprof__Location *[]){ &location });
	return 0;
}

/* Adds a frame to the sample's locations, outermost first. One that is inlined joins the last. */
static int add_frame(struct pprof_writer *writer, const char *name)
{
	bool is_inlined = writer->location_ids.count && text_ends_with(name, INLINED_SUFFIX);
	size_t length = strlen(name) - (is_inlined ? strlen(INLINED_SUFFIX) : 0);
	size_t known = writer->locations.nodes.count;
	const char *function = keep_function(writer, name, length);
	uint32_t id = CALLTREE_ROOT;

	if (!function)
		return fail_nomem();
	if (is_inlined)
		id = writer->location_ids.items[--writer->location_ids.count];
	id = calltree_child(&writer->locations, id, function);
	if (!id || (id >= known && write_location(writer, id)))
		return -ENOMEM;
	return vec_push(&writer->location_ids, id);
}

static void reverse(uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		uint64_t word = words[i];

		words[i] = words[count - 1 - i];
		words[count - 1 - i] = word;
	}
}

static int write_sample(void *context, const struct call_path *path)
{
	struct pprof_writer *writer = context;
	bool has_task = writer->profile->starts_with_task;
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	Pprof__Label label = PPROF__LABEL__INIT, *labels[] = { &label };

	if (!path->self)
		return 0;
	if (has_task && (add_text(writer, "comm", &label.key_text) ||
			 add_text(writer, path->names[0], &label.value_text)))
		return -ENOMEM;
	writer->location_ids.count = 0;
	for (size_t i = has_task; i < path->depth; i++) {
		if (add_frame(writer, path->names[i]))
			return -ENOMEM;
	}
	reverse(writer->location_ids.items, writer->location_ids.count);
	writer->values[writer->measure] = MIN(path->self, INT64_MAX);
	sample.n_location_ids = writer->location_ids.count;
	sample.location_ids = writer->location_ids.items;
	sample.n_values = writer->profile->count;
	sample.values = writer->values;
	sample.n_labels = has_task;
	sample.labels = labels;
	WRITE_PART(writer, .n_samples = 1, .samples = (Pprof__Sample *[]){ &sample });
	writer->values[writer->measure] = 0;
	return 0;
}

static int write_measure(struct pprof_writer *writer, const struct pprof_measure *from)
{
	Pprof__Measure measure = PPROF__MEASURE__INIT;

	if (add_text(writer, from->name, &measure.name_text) ||
	    add_text(writer, from->unit, &measure.unit_text))
		return -ENOMEM;
	WRITE_PART(writer, .n_measures = 1, .measures = (Pprof__Measure *[]){ &measure });
	return calltree_walk(from->tree, write_sample, writer);
}

static int write_head(struct pprof_writer *writer)
{
	const struct pprof_profile *profile = writer->profile;
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	int64_t empty, shown_first, comment;

	if (add_text(writer, "", &empty) ||
	    add_text(writer, profile->measures[profile->shown_first].name, &shown_first) ||
	    add_text(writer, profile->comment ?: "", &comment))
		return -ENOMEM;
	mapping.id = MAPPING_ID;
	mapping.has_functions = true;
	mapping.has_inlined_frames = true;
	WRITE_PART(writer, .n_mappings = 1, .mappings = (Pprof__Mapping *[]){ &mapping },
		   .duration_ns = profile->duration_ns, .default_measure_text = shown_first,
		   .n_comment_text = comment != empty, .comment_text = &comment);
	return 0;
}

int pprof_file_write(FILE *out, const struct pprof_profile *profile)
{
	scoped(writer_clear) struct pprof_writer writer = { { append }, out, .profile = profile };
	int err;

	writer.values = calloc(profile->count, sizeof(*writer.values));
	if (!writer.values || deflateInit2(&writer.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
					   GZIP_WINDOW, GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY))
		return fail_nomem();
	err = write_head(&writer);
	for (; !err && writer.measure < profile->count; writer.measure++)
		err = write_measure(&writer, &profile->measures[writer.measure]);
	if (err)
		return err;
	compress_bytes(&writer, NULL, 0, Z_FINISH);
	return 0;
}
