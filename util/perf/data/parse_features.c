/* Reads what a file says about its machine and its events: the features, and their records. */
#include "util/perf/data/parse.h"

#include <elf.h>
#include <math.h>
#include <stddef.h>
#include <sys/param.h>

#include "util/base/cpuset.h"
#include "util/base/error.h"

static const char *next_string(struct cursor *in)
{
	return cursor_text(in, cursor_u32(in));
}

static int keep_string(struct recording *recording, const char *text, const char **to)
{
	if (!*text)
		return 0;
	text = intern(&recording->strings, text);
	if (!text)
		return -ENOMEM;
	*to = text;
	return 0;
}

static int name_event(struct recording *recording, const char *name, struct recorded_event *event)
{
	event->named |= *name != '\0';
	return keep_string(recording, name, &event->name);
}

static int read_build_id(struct recording *recording, struct cursor *in)
{
	const char *start = in->at, *path;
	struct record_build_id entry;

	cursor_copy(in, &entry, sizeof(entry));
	path = cursor_text(in, entry.header.size - MIN(entry.header.size, sizeof(entry)));
	if (in->overrun)
		return 0;
	return recording_add_build_id(recording, start, path);
}

static int read_build_ids(struct recording *recording, struct cursor *in)
{
	int err = 0;

	while (!err && in->left && !in->overrun)
		err = read_build_id(recording, in);
	return err;
}

static int read_hostname(struct recording *recording, struct cursor *in)
{
	return keep_string(recording, next_string(in), &recording->hostname);
}

static int read_release(struct recording *recording, struct cursor *in)
{
	return keep_string(recording, next_string(in), &recording->kernel);
}

static int read_arch(struct recording *recording, struct cursor *in)
{
	return keep_string(recording, next_string(in), &recording->arch);
}

static int read_cpuid(struct recording *recording, struct cursor *in)
{
	return keep_string(recording, next_string(in), &recording->cpuid);
}

static int read_cpu_count(struct recording *recording, struct cursor *in)
{
	uint32_t count = cursor_u32(in);

	if (count > CPUSET_MAX)
		in->overrun = true;
	else
		recording->cpu_count = count;
	return 0;
}

static int read_event_names(struct recording *recording, struct cursor *in)
{
	uint32_t count = cursor_u32(in), attr_size = cursor_u32(in);
	int err = 0;

	for (uint32_t i = 0; !err && i < MIN(count, recording->events.count); i++) {
		struct recorded_event *event = recording->events.items[i];
		struct event_stream *stream = NULL;
		const char *name;
		uint32_t ids;

		cursor_take(in, 1, attr_size);
		ids = cursor_u32(in);
		name = next_string(in);
		if (ids) {
			stream = recording_stream(recording, cursor_u64(in));
			cursor_take(in, ids - 1, sizeof(uint64_t));
		}
		if (in->overrun)
			break;
		if (stream)
			event = stream->event;
		err = name_event(recording, name, event);
	}
	return err;
}

static int read_groups(struct recording *recording, struct cursor *in)
{
	uint64_t free_from = 0;

	for (uint32_t groups = cursor_u32(in); groups && !in->overrun; groups--) {
		uint64_t leader, end;

		next_string(in);
		leader = cursor_u32(in);
		end = leader + cursor_u32(in);
		if (leader < free_from || end > recording->events.count)
			in->overrun = true;
		for (uint64_t i = leader; i < end && !in->overrun; i++)
			recording->events.items[i]->leader = leader;
		free_from = end;
	}
	return 0;
}

static int set_socket(struct recording *recording, uint32_t cpu, int32_t socket)
{
	while (recording->sockets.count <= cpu) {
		if (vec_push(&recording->sockets, -1))
			return -ENOMEM;
	}
	/* A CPU that is offline has none, and may be so at only one end of the recording. */
	if (socket >= 0)
		recording->sockets.items[cpu] = socket;
	return 0;
}

/* Older files have no socket ids: there a socket's number is its place among the lists. */
static int read_socket_lists(struct recording *recording, struct cursor *in)
{
	uint32_t count = cursor_u32(in);

	for (uint32_t socket = 0; socket < count && !in->overrun; socket++) {
		struct cpuset cpus = {};

		if (socket == CPUSET_MAX || cpuset_parse(next_string(in), &cpus))
			in->overrun = true;
		cpuset_for_each(cpu, &cpus) {
			if (set_socket(recording, cpu, socket))
				return -ENOMEM;
		}
	}
	return 0;
}

static int read_topology(struct recording *recording, struct cursor *in)
{
	int err = read_socket_lists(recording, in);

	for (uint32_t cores = cursor_u32(in); cores && !in->overrun; cores--)
		next_string(in);
	if (in->overrun || in->left < recording->cpu_count * 2 * sizeof(uint32_t))
		return err;
	for (uint32_t cpu = 0; !err && cpu < recording->cpu_count; cpu++) {
		cursor_u32(in);
		err = set_socket(recording, cpu, cursor_u32(in));
	}
	return err;
}

static int read_module(struct recording *recording, struct cursor *in)
{
	struct recorded_module module = {};
	guarded(symtab_destroy) struct symtab *table = symtab_create();

	module.name = intern(&recording->strings, next_string(in));
	module.build_id = intern(&recording->strings, next_string(in));
	if (!table || !module.name || !module.build_id)
		return -ENOMEM;
	for (uint32_t count = cursor_u32(in); count && !in->overrun; count--) {
		struct symbol symbol = { .module = module.name, .type = STT_FUNC };

		symbol.address = cursor_u32(in);
		symbol.binding = cursor_u32(in);
		symbol.name = intern(&recording->strings, next_string(in));
		if (!symbol.name || symtab_add(table, &symbol))
			return -ENOMEM;
	}
	if (in->overrun)
		return 0;
	symtab_sort(table, ALIAS_PERF);
	module.symbols = table;
	if (vec_push(&recording->modules, module))
		return -ENOMEM;
	table = NULL;
	return 0;
}

static int read_modules(struct recording *recording, struct cursor *in)
{
	int err = 0;

	for (uint32_t count = cursor_u32(in); !err && count && !in->overrun; count--)
		err = read_module(recording, in);
	return err;
}

static int (*const readers[])(struct recording *recording, struct cursor *in) = {
	[FEATURE_TRACING_DATA] = tracing_data_read,
	[FEATURE_BUILD_ID] = read_build_ids,
	[FEATURE_HOSTNAME] = read_hostname,
	[FEATURE_OSRELEASE] = read_release,
	[FEATURE_ARCH] = read_arch,
	[FEATURE_NRCPUS] = read_cpu_count,
	[FEATURE_CPUID] = read_cpuid,
	[FEATURE_EVENT_DESC] = read_event_names,
	[FEATURE_CPU_TOPOLOGY] = read_topology,
	[FEATURE_GROUP_DESC] = read_groups,
	[FEATURE_MODULE_SYMBOLS] = read_modules,
};

bool feature_is_read(uint64_t feature)
{
	return feature < ARRAY_SIZE(readers) && readers[feature];
}

/* Passes a reader's error on, or makes one if it ran past the end of its input. */
static int check_overrun(int err, const struct cursor *in)
{
	if (!err && in->overrun)
		return fail(EBADMSG, "a description of the recording is damaged");
	return err;
}

int feature_read(struct recording *recording, uint64_t feature, struct cursor *contents)
{
	if (!feature_is_read(feature) || !contents->left)
		return 0;
	return check_overrun(readers[feature](recording, contents), contents);
}

static int read_attr(struct recording *recording, struct cursor *in)
{
	struct cursor peek = *in;
	struct recorded_event *event;
	const void *attr;
	uint32_t size;
	int err = 0;

	cursor_take(&peek, 1, offsetof(struct perf_event_attr, size));
	size = cursor_u32(&peek) ?: PERF_ATTR_SIZE_VER0;
	attr = cursor_take(in, 1, size);
	if (!attr)
		return 0;
	event = recording_add_attr(recording, attr, size);
	if (!event)
		return -EBADMSG;
	while (!err && in->left >= sizeof(uint64_t))
		err = recording_add_id(recording, event, cursor_u64(in));
	return err;
}

static int read_event_update(struct recording *recording, struct cursor *in)
{
	uint64_t kind = cursor_u64(in);
	struct event_stream *stream = recording_stream(recording, cursor_u64(in));
	double scale;

	if (!stream)
		return 0;
	switch (kind) {
	case EVENT_UPDATE_NAME:
		return name_event(recording, cursor_text(in, in->left), stream->event);
	case EVENT_UPDATE_UNIT:
		return keep_string(recording, cursor_text(in, in->left), &stream->event->unit);
	case EVENT_UPDATE_SCALE:
		cursor_copy(in, &scale, sizeof(scale));
		/* Any count times the scale must be a number. */
		if (scale > 0 && isfinite(scale * 0x1p64))
			stream->event->scale = scale;
		return 0;
	default:
		return 0;
	}
}

/* The name need not end in a NUL. */
static int read_event_type(struct recording *recording, struct cursor *in)
{
	uint64_t id = cursor_u64(in);
	autofree char *name = strndup(in->at, in->left);

	if (!name)
		return fail_nomem();
	return *name ? recording_name_tracepoint(recording, id, name) : 0;
}

static void read_id_index(struct recording *recording, struct cursor *in)
{
	for (uint64_t count = cursor_u64(in); count && !in->overrun; count--) {
		struct event_stream *stream;
		struct id_index_entry entry;

		cursor_copy(in, &entry, sizeof(entry));
		stream = recording_stream(recording, entry.id);
		if (stream)
			stream->cpu = entry.cpu;
	}
}

int feature_read_record(struct recording *recording, const struct perf_event_header *header)
{
	struct cursor in = { (const char *)(header + 1), header->size - sizeof(*header) };

	switch (header->type) {
	case RECORD_ATTR:
		return check_overrun(read_attr(recording, &in), &in);
	case RECORD_BUILD_ID:
		in = (struct cursor){ (const char *)header, header->size };
		return check_overrun(read_build_id(recording, &in), &in);
	case RECORD_EVENT_TYPE:
		return check_overrun(read_event_type(recording, &in), &in);
	case RECORD_ID_INDEX:
		read_id_index(recording, &in);
		return check_overrun(0, &in);
	case RECORD_EVENT_UPDATE:
		return check_overrun(read_event_update(recording, &in), &in);
	case RECORD_FEATURE:
		return feature_read(recording, cursor_u64(&in), &in);
	default:
		return 0;
	}
}
