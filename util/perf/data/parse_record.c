/* Takes one record apart, by the attribute of the event that wrote it. */
#include "util/perf/data/parse.h"

#include "util/base/macros.h"
#include "util/perf/data/cursor.h"

#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define TIME_FIELDS (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

/* PERF_SAMPLE_BRANCH_COUNTERS, of Linux 6.8. */
#define BRANCH_COUNTERS (1U << 19)

struct record_layout {
	const char *name;
	uint16_t size; /* the least that is valid */
	bool has_text; /* after that */
};

#define KERNEL(type, ...) [PERF_RECORD_##type] = { #type, __VA_ARGS__ }
#define TOOL(type, ...) [RECORD_##type] = { #type, __VA_ARGS__ }

static const struct record_layout layouts[] = {
	KERNEL(MMAP, sizeof(struct record_mmap), true),
	KERNEL(LOST, sizeof(struct record_lost)),
	KERNEL(COMM, sizeof(struct record_comm), true),
	KERNEL(EXIT, sizeof(struct record_task)),
	KERNEL(THROTTLE),
	KERNEL(UNTHROTTLE),
	KERNEL(FORK, sizeof(struct record_task)),
	KERNEL(READ, sizeof(struct record_thread)),
	KERNEL(SAMPLE),
	KERNEL(MMAP2, sizeof(struct record_mmap2), true),
	KERNEL(AUX, sizeof(struct record_aux)),
	KERNEL(ITRACE_START, sizeof(struct record_thread)),
	KERNEL(LOST_SAMPLES, sizeof(struct record_lost_samples)),
	KERNEL(SWITCH),
	KERNEL(SWITCH_CPU_WIDE, sizeof(struct record_thread)),
	KERNEL(NAMESPACES),
	KERNEL(KSYMBOL, sizeof(struct record_ksymbol), true),
	KERNEL(BPF_EVENT),
	KERNEL(CGROUP),
	KERNEL(TEXT_POKE),
	KERNEL(AUX_OUTPUT_HW_ID),
	TOOL(CALLCHAIN_DEFERRED, sizeof(struct record_deferred_chain)),
	TOOL(ATTR),
	TOOL(EVENT_TYPE),
	TOOL(TRACING_DATA, sizeof(struct perf_event_header) + sizeof(uint32_t)),
	TOOL(BUILD_ID, sizeof(struct record_build_id), true),
	TOOL(FINISHED_ROUND),
	TOOL(ID_INDEX, sizeof(struct record_id_index)),
	TOOL(AUXTRACE_INFO, sizeof(struct record_auxtrace_info)),
	TOOL(AUXTRACE, sizeof(struct record_auxtrace)),
	TOOL(AUXTRACE_ERROR),
	TOOL(THREAD_MAP),
	TOOL(CPU_MAP),
	TOOL(STAT_CONFIG),
	TOOL(STAT),
	TOOL(STAT_ROUND),
	TOOL(EVENT_UPDATE, sizeof(struct record_event_update)),
	TOOL(TIME_CONV, __builtin_offsetof(struct record_time_conv, cycles)),
	TOOL(FEATURE),
	TOOL(COMPRESSED),
	TOOL(FINISHED_INIT),
	TOOL(COMPRESSED2, sizeof(struct perf_event_header) + sizeof(uint64_t)),
	TOOL(BPF_METADATA),
	TOOL(SCHEDSTAT_CPU),
	TOOL(SCHEDSTAT_DOMAIN),
};

const char *record_type_name(uint32_t type)
{
	return type < ARRAY_SIZE(layouts) ? layouts[type].name : NULL;
}

static size_t words_in(uint64_t fields)
{
	size_t words = 0;

	for (; fields; fields &= fields - 1)
		words++;
	return words;
}

/* All events of a file keep their id at one place, so the first event's layout finds it. */
static bool find_id(const struct perf_event_attr *attr, const struct perf_event_header *header,
		    uint64_t *id)
{
	const uint64_t *words = (const uint64_t *)(header + 1);
	size_t count = header->size / sizeof(*words) - 1, index;
	bool is_sample = header->type == PERF_RECORD_SAMPLE;
	uint64_t type = attr->sample_type;

	if (!(type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) ||
	    !(is_sample || attr->sample_id_all))
		return true;
	if (type & PERF_SAMPLE_IDENTIFIER)
		index = is_sample ? 0 : count - 1;
	else if (is_sample)
		index = words_in(type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
					 PERF_SAMPLE_ADDR));
	else
		index = count - 1 - words_in(type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	if (index >= count)
		return false;
	*id = words[index];
	return true;
}

static int find_event(const struct recording *recording, struct record *record)
{
	const struct event_stream *stream;

	if (!recording->events.count)
		return -ENOENT;
	record->event = recording->events.items[0];
	if (!find_id(&record->event->attr, record->header, &record->id))
		return -EBADMSG;
	stream = recording_stream(recording, record->id);
	if (stream)
		record->event = stream->event;
	/* Records that the recorder made up itself have id 0. */
	return stream || !record->id || recording->events.count == 1 ? 0 : -ENOENT;
}

/* The fields that a sample and a trailer share. */
static void parse_identity(struct cursor *in, uint64_t type, struct sample *sample)
{
	if (type & PERF_SAMPLE_TID) {
		sample->pid = cursor_u32(in);
		sample->tid = cursor_u32(in);
	}
	if (type & PERF_SAMPLE_TIME)
		sample->time = cursor_u64(in);
	cursor_take(in,
		    words_in(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID)),
		    sizeof(uint64_t));
	if (type & PERF_SAMPLE_CPU) {
		sample->cpu = cursor_u32(in);
		cursor_u32(in);
	}
}

static size_t words_per_value(uint64_t format)
{
	return 1 + words_in(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
}

static void parse_values(struct cursor *in, struct record *record)
{
	uint64_t format = record->event->attr.read_format, count = 1;

	record->values = (const uint64_t *)in->at;
	if (format & PERF_FORMAT_GROUP)
		count = cursor_u64(in);
	cursor_take(in, words_in(format & TIME_FIELDS), sizeof(uint64_t));
	cursor_take(in, count, words_per_value(format) * sizeof(uint64_t));
	record->value_count = count;
}

static void parse_chain(struct cursor *in, struct sample *sample)
{
	uint64_t depth = cursor_u64(in);

	sample->chain = cursor_take(in, depth, sizeof(uint64_t));
	sample->depth = depth;
}

struct record_value record_value(const struct record *record, uint32_t index)
{
	uint64_t format = record->event->attr.read_format;
	struct record_value result = { .value = record->values[0] };
	const uint64_t *word = record->values + 1;

	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		result.enabled_ns = *word++;
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		result.running_ns = *word++;
	if (format & PERF_FORMAT_GROUP) {
		word += index * words_per_value(format);
		result.value = *word++;
	}
	if (format & PERF_FORMAT_ID)
		result.id = *word;
	return result;
}

static void skip_branches(struct cursor *in, uint64_t type)
{
	uint64_t count = cursor_u64(in);

	if (type & PERF_SAMPLE_BRANCH_HW_INDEX)
		cursor_u64(in);
	cursor_take(in, count, sizeof(struct perf_branch_entry));
	if (type & BRANCH_COUNTERS)
		cursor_take(in, count, sizeof(uint64_t));
}

/* A kernel thread has no user registers, and so no ABI. */
static void parse_user_stack(struct cursor *in, const struct perf_event_attr *attr,
			     struct sample *sample)
{
	const char *start, *stack;
	uint64_t abi, size, copied;

	if (attr->sample_type & PERF_SAMPLE_RAW)
		cursor_take(in, cursor_u32(in), 1);
	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(in, attr->branch_sample_type);
	start = in->at;
	abi = cursor_u64(in);
	if (abi != PERF_SAMPLE_REGS_ABI_32 && abi != PERF_SAMPLE_REGS_ABI_64)
		return;
	cursor_take(in, words_in(attr->sample_regs_user), sizeof(uint64_t));
	size = cursor_u64(in);
	stack = cursor_take(in, size, 1);
	copied = size ? cursor_u64(in) : 0;
	if (copied > size || (uintptr_t)start % sizeof(uint64_t))
		in->overrun = true;
	if (in->overrun)
		return;
	sample->user = (const uint64_t *)start;
	sample->user_words = (stack + copied - start) / sizeof(uint64_t);
}

static void parse_sample(struct cursor *in, struct record *record)
{
	const struct perf_event_attr *attr = &record->event->attr;
	struct sample *sample = &record->sample;
	uint64_t type = attr->sample_type;

	if (type & PERF_SAMPLE_IDENTIFIER)
		cursor_u64(in);
	if (type & PERF_SAMPLE_IP)
		sample->ip = cursor_u64(in);
	parse_identity(in, type, sample);
	sample->count = 1;
	sample->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(in) : attr->sample_period;
	if (type & PERF_SAMPLE_READ)
		parse_values(in, record);
	if (type & PERF_SAMPLE_CALLCHAIN)
		parse_chain(in, sample);
	if (attr_copies_stacks(attr))
		parse_user_stack(in, attr, sample);
}

/* Cuts the trailer off the body. */
static void parse_trailer(struct cursor *body, struct record *record)
{
	uint64_t type = record->event->attr.sample_type & TRAILER_FIELDS;
	struct cursor trailer = { .left = words_in(type) * sizeof(uint64_t) };

	if (trailer.left > body->left) {
		body->overrun = true;
		return;
	}
	body->left -= trailer.left;
	trailer.at = body->at + body->left;
	parse_identity(&trailer, type, &record->sample);
}

static void parse_body(struct cursor *in, struct record *record)
{
	uint32_t type = record->header->type;

	if (type >= ARRAY_SIZE(layouts) || !layouts[type].size)
		return;
	cursor_take(in, 1, layouts[type].size - sizeof(*record->header));
	if (layouts[type].has_text)
		cursor_text(in, in->left);
	if (type == PERF_RECORD_READ)
		parse_values(in, record);
	if (type == RECORD_CALLCHAIN_DEFERRED)
		parse_chain(in, &record->sample);
}

int record_parse(const struct recording *recording, struct record *record)
{
	const struct perf_event_header *header = record->header;
	struct cursor in = { (const char *)(header + 1), header->size - sizeof(*header) };

	record->event = NULL;
	record->id = record->value_count = 0;
	record->sample = (struct sample){
		.time = TIME_LATEST,
		.pid = -1,
		.tid = -1,
		.cpu = -1,
		.mode = header->misc & PERF_RECORD_MISC_CPUMODE_MASK,
	};
	if (header->type < RECORD_ATTR) {
		int err = find_event(recording, record);

		if (err)
			return err;
		record->sample.event = record->event->index;
		if (header->type == PERF_RECORD_SAMPLE)
			parse_sample(&in, record);
		else if (record->event->attr.sample_id_all)
			parse_trailer(&in, record);
	}
	parse_body(&in, record);
	return in.overrun ? -EBADMSG : 0;
}
