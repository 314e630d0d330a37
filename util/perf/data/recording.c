#include "util/perf/data/recording.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/perf/counters/lookup.h"

#define EVENTS_MAX 65536

int record_keep(struct record *record)
{
	const char *old = (const void *)record->header;
	char *copy = malloc(record->header->size);

	if (!copy)
		return fail_nomem();
	record->header = memcpy(copy, old, record->header->size);
	if (record->value_count)
		record->values = (const void *)(copy + ((const char *)record->values - old));
	if (record->sample.depth)
		record->sample.chain =
			(const void *)(copy + ((const char *)record->sample.chain - old));
	return 0;
}

struct recorded_event *recording_add_event(struct recording *recording, const char *name)
{
	autofree struct recorded_event *event = calloc(1, sizeof(*event));

	if (recording->events.count == EVENTS_MAX) {
		fail(EBADMSG, "more than %d events", EVENTS_MAX);
		return NULL;
	}
	name = intern(&recording->strings, name);
	if (!event || !name || vec_push(&recording->events, event)) {
		fail_nomem();
		return NULL;
	}
	event->index = event->leader = recording->events.count - 1;
	event->name = name;
	event->scale = 1;
	return take_ptr(event);
}

/* The name that an attribute implies. Real names come last in a file, and so can be missing. */
static char *implied_name(const struct perf_event_attr *attr)
{
	const char *mode = "";
	char name[32];

	if (attr->exclude_kernel)
		mode = "u";
	else if (attr->exclude_user)
		mode = "k";
	if (names_of(attr->type, attr->config, name, sizeof(name)))
		return text_format("%s%s%s", name, *mode ? ":" : "", mode);
	return text_format("type=%u/config=%#llx/%s", attr->type, attr->config, mode);
}

struct recorded_event *recording_add_attr(struct recording *recording, const void *attr,
					  size_t size)
{
	struct perf_event_attr copy = {};
	struct recorded_event *event;
	autofree char *name = NULL;

	memcpy(&copy, attr, MIN(size, sizeof(copy)));
	name = implied_name(&copy);
	event = recording_add_event(recording, name ?: "?");
	if (event)
		event->attr = copy;
	return event;
}

int recording_add_id(struct recording *recording, struct recorded_event *event, uint64_t id)
{
	struct event_stream *stream;

	if (recording_stream(recording, id))
		return 0;
	stream = map_add_zeroed(&recording->ids, id, sizeof(*stream));
	if (!stream)
		return -ENOMEM;
	stream->event = event;
	stream->cpu = -1;
	return 0;
}

int recording_name_tracepoint(struct recording *recording, uint64_t id, const char *name)
{
	vec_for_each(each, &recording->events) {
		struct recorded_event *event = *each;
		const char *kept;

		if (event->named || event->attr.type != PERF_TYPE_TRACEPOINT ||
		    event->attr.config != id)
			continue;
		kept = intern(&recording->strings, name);
		if (!kept)
			return -ENOMEM;
		event->name = kept;
	}
	return 0;
}

/* The kernel's entry bears the path of its vmlinux if the recorder found one. */
static bool names_kernel(const struct perf_event_header *header, const char *path)
{
	return (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
	       (text_starts_with(path, PERFDATA_KERNEL_NAME) || strstr(path, "vmlinux"));
}

int recording_add_build_id(struct recording *recording, const void *record, const char *path)
{
	struct build_id id = { .size = BUILD_ID_MAX }, *known;
	struct record_build_id entry;

	memcpy(&entry, record, sizeof(entry));
	if (entry.header.misc & RECORD_MISC_BUILD_ID_SIZE)
		id.size = MIN(entry.size, BUILD_ID_MAX);
	memcpy(id.bytes, entry.id, id.size);
	if (!id.size)
		return 0;
	if (names_kernel(&entry.header, path)) {
		recording->kernel_build_id = id;
		return 0;
	}
	path = intern(&recording->strings, path);
	if (!path)
		return -ENOMEM;
	known = map_get(&recording->build_ids, (uintptr_t)path);
	if (known) {
		if (!build_id_equal(known, &id))
			*known = (struct build_id){};
		return 0;
	}
	known = map_add_zeroed(&recording->build_ids, (uintptr_t)path, sizeof(*known));
	if (!known)
		return -ENOMEM;
	*known = id;
	return 0;
}

static void stream_destroy(void *value)
{
	struct event_stream *stream = value;

	map_clear(&stream->last_values, free);
	free(stream);
}

void recording_clear(struct recording *recording)
{
	vec_for_each(event, &recording->events)
		free(*event);
	vec_free(&recording->events);
	vec_free(&recording->sockets);
	vec_for_each(module, &recording->modules)
		symtab_destroy(module->symbols);
	vec_free(&recording->modules);
	map_clear(&recording->ids, stream_destroy);
	map_clear(&recording->build_ids, free);
	intern_pool_clear(&recording->strings);
	*recording = (struct recording){};
}
