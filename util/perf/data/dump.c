/* "report -D": the records of a file as text. */
#include "util/perf/data/reader.h"

#include "util/base/clock.h"
#include "util/base/text.h"
#include "util/perf/data/parse.h"

static void put_text(FILE *out, const char *key, const char *text)
{
	fprintf(out, " %s=", key);
	text_print(out, 0, text);
}

static void put_time(FILE *out, uint64_t time)
{
	if (time != TIME_LATEST)
		fprintf(out, " time=%lu.%09lu", time / NS_PER_SEC, time % NS_PER_SEC);
}

static void put_task(FILE *out, int32_t pid, int32_t tid)
{
	fprintf(out, " pid=%d tid=%d", pid, tid);
}

static void put_values(FILE *out, const struct recording *recording, const struct record *record)
{
	for (uint32_t i = 0; i < record->value_count; i++) {
		struct record_value value = record_value(record, i);
		const struct event_stream *stream = recording_stream(recording, value.id);

		put_text(out, "event", (stream ? stream->event : record->event)->name);
		fprintf(out, " value=%lu enabled=%lu running=%lu", value.value, value.enabled_ns,
			value.running_ns);
	}
}

static void put_chain(FILE *out, const struct sample *sample)
{
	for (uint32_t i = 0; i < sample->depth; i++)
		fprintf(out, "%s%#lx", i ? "," : " chain=", sample->chain[i]);
	if (sample->user_words)
		fprintf(out, " user_bytes=%zu", sample->user_words * sizeof(*sample->user));
}

static void put_sample(FILE *out, const struct record *record)
{
	const struct sample *sample = &record->sample;

	put_text(out, "event", record->event->name);
	put_task(out, sample->pid, sample->tid);
	fprintf(out, " ip=%#lx period=%lu", sample->ip, sample->period);
	put_chain(out, sample);
}

static void put_mapping(FILE *out, const struct record_mmap *mmap, const char *path)
{
	put_task(out, mmap->pid, mmap->tid);
	fprintf(out, " start=%#lx length=%#lx offset=%#lx", mmap->start, mmap->length, mmap->pgoff);
	put_text(out, "path", path);
}

static void put_details(FILE *out, const struct record *record)
{
	const union {
		struct record_mmap mmap;
		struct record_mmap2 mmap2;
		struct record_comm comm;
		struct record_task task;
		struct record_thread thread;
		struct record_lost lost;
		struct record_lost_samples lost_samples;
		struct record_ksymbol ksymbol;
		struct record_deferred_chain deferred;
		struct record_aux aux;
		struct record_auxtrace auxtrace;
	} *as = (const void *)record->header;

	switch (record->header->type) {
	case PERF_RECORD_SAMPLE:
		put_sample(out, record);
		break;
	case PERF_RECORD_MMAP:
		put_mapping(out, &as->mmap, as->mmap.path);
		break;
	case PERF_RECORD_MMAP2:
		put_mapping(out, &as->mmap, as->mmap2.path);
		break;
	case PERF_RECORD_COMM:
		put_task(out, as->comm.pid, as->comm.tid);
		put_text(out, "comm", as->comm.comm);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		put_task(out, as->task.pid, as->task.tid);
		fprintf(out, " ppid=%d ptid=%d", as->task.ppid, as->task.ptid);
		break;
	case PERF_RECORD_ITRACE_START:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		put_task(out, as->thread.pid, as->thread.tid);
		break;
	case PERF_RECORD_LOST:
		fprintf(out, " lost=%lu", as->lost.lost);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		put_text(out, "event", record->event->name);
		fprintf(out, " lost=%lu", as->lost_samples.lost);
		break;
	case PERF_RECORD_KSYMBOL:
		fprintf(out, " start=%#lx length=%#x", as->ksymbol.address, as->ksymbol.length);
		put_text(out, "name", as->ksymbol.name);
		break;
	case RECORD_CALLCHAIN_DEFERRED:
		put_task(out, record->sample.pid, record->sample.tid);
		fprintf(out, " cookie=%#lx", as->deferred.cookie);
		put_chain(out, &record->sample);
		break;
	case PERF_RECORD_AUX:
		fprintf(out, " offset=%#lx bytes=%lu flags=%#lx", as->aux.offset, as->aux.size,
			as->aux.flags);
		break;
	case RECORD_AUXTRACE:
		fprintf(out, " cpu=%d tid=%d offset=%#lx bytes=%lu", as->auxtrace.cpu,
			as->auxtrace.tid, as->auxtrace.offset, as->auxtrace.size);
		break;
	default:
		fprintf(out, " size=%u", record->header->size);
	}
}

int dump_records(struct reader *reader, FILE *out)
{
	const struct record *record = &reader->record;
	int got = 0;

	while (!ferror(out) && (got = reader_next(reader)) > 0) {
		fprintf(out, "%#lx PERF_RECORD_%s", record->position,
			record_type_name(record->header->type));
		put_time(out, record->sample.time);
		if (record->sample.cpu != -1)
			fprintf(out, " cpu=%d", record->sample.cpu);
		if (record->header->type != PERF_RECORD_READ)
			put_details(out, record);
		put_values(out, &reader->recording, record);
		fputc('\n', out);
	}
	return got < 0 ? got : 0;
}
