/* What a perf.data file says about itself, and its records once they are taken apart. */
#pragma once

#include "util/base/map.h"
#include "util/base/vec.h"
#include "util/model/sample.h"
#include "util/perf/data/format.h"
#include "util/symbols/build_id.h"
#include "util/symbols/symtab.h"

struct recorded_event {
	struct perf_event_attr attr; /* zero past what the file holds */
	uint32_t index;
	uint32_t leader; /* the index of its group's first event, or its own */
	const char *name;
	const char *unit; /* or NULL */
	double scale;
	bool named; /* by the file, and not from its attribute */
	bool synthesised;
};

/* Whether its samples have what the unwinder needs. */
static inline bool attr_copies_stacks(const struct perf_event_attr *attr)
{
	return attr->sample_type & PERF_SAMPLE_REGS_USER &&
	       attr->sample_type & PERF_SAMPLE_STACK_USER;
}

/* A module whose symbols are in the file. Their addresses are offsets. */
struct recorded_module {
	const char *name;
	const char *build_id; /* in hex; or empty */
	struct symtab *symbols;
};

/* Zeroed is empty. Strings last as long as the recording. */
struct recording {
	VEC(struct recorded_event *) events;
	struct map ids; /* to the event's streams: see recording_add_id */
	VEC(int32_t) sockets; /* by CPU */
	uint32_t cpu_count;
	const char *hostname, *kernel, *arch, *cpuid; /* each NULL if not recorded */
	struct map build_ids; /* by interned path; empty where several builds had that path */
	struct build_id kernel_build_id;
	VEC(struct recorded_module) modules;
	int64_t written_at; /* in seconds since 1970; 0 for a pipe */
	struct intern_pool strings;
};

/* One descriptor of an event, on one CPU or in one task. */
struct event_stream {
	struct recorded_event *event;
	int32_t cpu; /* or -1 */
	struct map last_values; /* of PERF_SAMPLE_READ, by thread if each has a count of its own */
};

struct record {
	/*
	 * Aligned, and valid until the next record is read. It is at least as long as its type's
	 * struct in format.h, and a string at the end of that struct has its NUL.
	 */
	const struct perf_event_header *header;
	uint64_t position; /* in the file; of the compressed record, if it came out of one */
	const struct recorded_event *event; /* NULL for the types from 64 up */
	uint64_t id;
	/* A sample's fields. Others have time (or TIME_LATEST), pid, tid, cpu and any chain. */
	struct sample sample;
	/* What PERF_SAMPLE_READ or PERF_RECORD_READ holds: see record_value. */
	const uint64_t *values;
	uint32_t value_count;
	/* RECORD_AUXTRACE: pread finds trace_size bytes here, for as long as the reader is open. */
	int trace_fd;
	uint64_t trace_position, trace_size;
};

/* Gives the record bytes of its own, which outlast the reader's. The caller frees its header. */
int record_keep(struct record *record);

/* Appends an event with a zeroed attribute; or returns NULL with the error recorded. */
struct recorded_event *recording_add_event(struct recording *recording, const char *name);

/* The same from size bytes of an attribute, with the name that its type and config imply. */
struct recorded_event *recording_add_attr(struct recording *recording, const void *attr,
					  size_t size);
int recording_add_id(struct recording *recording, struct recorded_event *event, uint64_t id);

/* Names the events of the tracepoint with that id, unless the file has named them. */
int recording_name_tracepoint(struct recording *recording, uint64_t id, const char *name);

static inline struct event_stream *recording_stream(const struct recording *recording, uint64_t id)
{
	return map_get(&recording->ids, id);
}

/* -1 if unknown. */
static inline int32_t recording_socket(const struct recording *recording, int32_t cpu)
{
	return (uint32_t)cpu < recording->sockets.count ? recording->sockets.items[cpu] : -1;
}

/* Takes a struct record_build_id, which need not be aligned, and the path at its end. */
int recording_add_build_id(struct recording *recording, const void *record, const char *path);

void recording_clear(struct recording *recording);
