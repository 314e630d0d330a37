#include "util/perf/intel_pt/trace.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"

/* The recorder pads each chunk to a multiple of this, and counts the padding in its size. */
#define CHUNK_ALIGN 8

int intel_pt_create(struct recording *recording, const struct itrace_options *options,
		    struct intel_pt **pt)
{
	*pt = calloc(1, sizeof(**pt));
	if (!*pt)
		return fail_nomem();
	(*pt)->recording = recording;
	if (!options)
		return itrace_parse(NULL, &(*pt)->options);
	(*pt)->options = *options;
	return 0;
}

static void stream_destroy(void *item)
{
	struct stream *stream = item;

	vec_free(&stream->chunks);
	free(stream);
}

void intel_pt_destroy(struct intel_pt *pt)
{
	if (!pt)
		return;
	map_clear(&pt->by_ring, stream_destroy);
	vec_free(&pt->streams);
	vec_free(&pt->switches);
	vec_free(&pt->renames);
	vec_free(&pt->execs);
	vec_free(&pt->cpu_losses);
	vec_free(&pt->thread_losses);
	vec_free(&pt->missing);
	free(pt);
}

static int add_info(struct intel_pt *pt, const struct record_auxtrace_info *info)
{
	size_t size = info->header.size;

	if (info->type != AUXTRACE_INTEL_PT)
		return fail(ENOTSUP, "the file's hardware trace is not Intel PT; use perf for it");
	if (size < offsetof(struct record_pt_info, mtc_bit))
		return fail(EBADMSG, "the description of the Intel PT trace is cut short");
	memcpy(&pt->info, info, MIN(size, sizeof(pt->info)));
	return 0;
}

static struct stream *stream_for(struct intel_pt *pt, const struct record_auxtrace *data)
{
	struct stream *known = map_get(&pt->by_ring, data->ring);

	if (known)
		return known;

	autofree struct stream *stream = calloc(1, sizeof(*stream));

	if (!stream) {
		fail_nomem();
		return NULL;
	}
	stream->cpu = MAX((int32_t)data->cpu, -1);
	stream->tid = data->tid;
	if (map_put(&pt->by_ring, data->ring, stream))
		return NULL;
	known = take_ptr(stream);
	if (vec_push(&pt->streams, known))
		return NULL;
	return known;
}

static int add_chunk(struct intel_pt *pt, const struct record *record)
{
	const struct record_auxtrace *data = (const void *)record->header;
	struct stream *stream = stream_for(pt, data);
	struct chunk chunk = {
		.position = record->trace_position,
		.size = record->trace_size,
		.aux_offset = data->offset,
		.reference_tsc = data->reference,
	};

	if (!stream)
		return -ENOMEM;
	pt->fd = record->trace_fd;
	return vec_push(&stream->chunks, chunk);
}

static int add_entry(timeline *line, int32_t subject, uint64_t when)
{
	return vec_push(line, ((struct timeline_entry){ .subject = subject, .when = when }));
}

static int add_switch(struct intel_pt *pt, const struct record *record)
{
	const struct perf_event_header *header = record->header;
	const struct record_thread *named = (const void *)header;
	const struct sample *own = &record->sample;
	struct timeline_entry change = { own->cpu, own->pid, own->tid, own->time };
	bool out = header->misc & PERF_RECORD_MISC_SWITCH_OUT;

	if (header->type == PERF_RECORD_ITRACE_START ||
	    (header->type == PERF_RECORD_SWITCH_CPU_WIDE && out)) {
		change.pid = named->pid;
		change.tid = named->tid;
	} else if (out) {
		change.pid = change.tid = -1;
	}
	if (own->cpu < 0)
		return 0;
	return vec_push(&pt->switches, change);
}

static int add_rename(struct intel_pt *pt, const struct record *record)
{
	const struct record_comm *comm = (const void *)record->header;
	int err = add_entry(&pt->renames, comm->tid, record->sample.time);

	if (err || !(comm->header.misc & PERF_RECORD_MISC_COMM_EXEC))
		return err;
	return add_entry(&pt->execs, comm->tid, record->sample.time);
}

static int add_loss(struct intel_pt *pt, const struct record *record)
{
	const struct record_aux *aux = (const void *)record->header;

	if (!(aux->flags & PERF_AUX_FLAG_TRUNCATED))
		return 0;
	if (pt->info.per_cpu)
		return add_entry(&pt->cpu_losses, record->sample.cpu, aux->offset + aux->size);
	return add_entry(&pt->thread_losses, record->sample.tid, aux->offset + aux->size);
}

int intel_pt_record(struct intel_pt *pt, const struct record *record)
{
	switch (record->header->type) {
	case RECORD_AUXTRACE_INFO:
		return add_info(pt, (const void *)record->header);
	case RECORD_AUXTRACE:
		return add_chunk(pt, record);
	case PERF_RECORD_ITRACE_START:
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return add_switch(pt, record);
	case PERF_RECORD_COMM:
		return add_rename(pt, record);
	case PERF_RECORD_AUX:
		return add_loss(pt, record);
	default:
		return 0;
	}
}

static const struct perf_event_attr *find_attribute(const struct intel_pt *pt)
{
	vec_for_each(event, &pt->recording->events) {
		if ((*event)->attr.type == pt->info.pmu_type)
			return &(*event)->attr;
	}
	return NULL;
}

static int configure(struct intel_pt *pt)
{
	const struct perf_event_attr *attr = find_attribute(pt);
	const struct record_pt_info *info = &pt->info;
	uint64_t mtc_mask = info->mtc_period_bits;

	if (!attr)
		return fail(EBADMSG, "the file has an Intel PT trace, but no event that made it");
	if (info->time_shift > 32 || info->time_mult > UINT32_MAX)
		return fail(EBADMSG, "the clock of the Intel PT trace is damaged");
	pt->config = (struct trace_config){
		.has_time = (attr->config & info->tsc_bit) && info->has_time_zero &&
			    info->time_mult && (attr->sample_type & PERF_SAMPLE_TIME),
		.has_branches = !(attr->config & RTIT_NO_TNT) &&
				(attr->config & RTIT_BRANCH || !(attr->config & RTIT_PASS_THROUGH)),
		.has_cycle_threshold = attr->config & RTIT_CYC_THRESHOLD,
		.compresses_returns = !(attr->config & info->noretcomp_bit),
		.is_snapshot = info->snapshot,
		.time_shift = info->time_shift,
		.time_mult = info->time_mult,
		.time_zero = info->time_zero,
		.mtc_shift =
			mtc_mask ? (attr->config & mtc_mask) >> __builtin_ctzll(mtc_mask) & 15 : 0,
		.tsc_per_ctc_numerator = info->tsc_ticks,
		.tsc_per_ctc_denominator = info->crystal_ticks,
		.nominal_ratio = info->nonturbo_ratio,
	};
	return 0;
}

static bool was_full_at(const struct intel_pt *pt, const struct stream *stream, uint64_t offset)
{
	const struct timeline_entry *loss;

	if (stream->cpu >= 0)
		loss = timeline_last(&pt->cpu_losses, stream->cpu, offset);
	else
		loss = timeline_last(&pt->thread_losses, stream->tid, offset);
	return loss && loss->when == offset;
}

/* Takes the padding off, since a packet may span two chunks, and marks where bytes are missing. */
static void join_chunks(const struct intel_pt *pt, struct stream *stream,
			struct intel_pt_totals *totals)
{
	for (size_t i = 1; i < stream->chunks.count; i++) {
		struct chunk *chunk = &stream->chunks.items[i], *before = chunk - 1;
		uint64_t step = chunk->aux_offset - before->aux_offset;
		bool skips = (int64_t)step > 0 && step > before->size;
		bool was_full = was_full_at(pt, stream, chunk->aux_offset);

		if (step < before->size && before->size - step < CHUNK_ALIGN)
			before->size = step;
		chunk->after_gap = pt->config.is_snapshot || skips || was_full;
		totals->gaps += !pt->config.is_snapshot && skips && !was_full;
	}
	vec_for_each(chunk, &stream->chunks)
		stream->size += chunk->size;
	totals->trace_bytes += stream->size;
}

static int compare_streams(const void *left, const void *right)
{
	const struct stream *const *a = left, *const *b = right;

	return COMPARE((*b)->size, (*a)->size);
}

int trace_finish(struct intel_pt *pt, struct intel_pt_totals *totals)
{
	int err = configure(pt);

	if (err)
		return err;
	timeline_sort(&pt->switches);
	timeline_sort(&pt->renames);
	timeline_sort(&pt->execs);
	timeline_sort(&pt->cpu_losses);
	timeline_sort(&pt->thread_losses);
	totals->gaps = pt->cpu_losses.count + pt->thread_losses.count;
	vec_for_each(stream, &pt->streams)
		join_chunks(pt, *stream, totals);
	vec_sort(&pt->streams, compare_streams);
	return 0;
}
