/* The feature sections of a perf.data: what it says about the machine, the events and itself. */
#pragma once

#include <stdio.h>

#include "util/base/map.h"
#include "util/base/vec.h"
#include "util/perf/data/format.h"
#include "util/symbols/build_id.h"
#include "util/symbols/symtab.h"

/* An event, as the file describes it. */
struct written_event {
	struct perf_event_attr attr;
	const char *name;
	const char *unit; /* or empty */
	double scale;
	size_t leader; /* the index of its group's first event, which may be its own */
	VEC(uint64_t) ids; /* at least one */
};

struct written_module {
	const char *name; /* in paths */
	struct build_id id;
	struct symtab *symbols;
};

/* What the features are made from, besides the running machine. Zeroed is empty. */
struct feature_facts {
	char *const *command_line;
	const struct written_event *events;
	size_t event_count;
	struct intern_pool paths;
	struct map build_ids; /* by the path's address in paths */
	VEC(struct file_section) traces; /* where each record_auxtrace lies */
	VEC(struct written_module) modules;
};

static inline void put_u32(FILE *out, uint32_t value)
{
	fwrite(&value, sizeof(value), 1, out);
}

static inline void put_u64(FILE *out, uint64_t value)
{
	fwrite(&value, sizeof(value), 1, out);
}

/* Remembers the build id of a mapping, if the record has one. */
int feature_note_mapping(struct feature_facts *facts, const struct record_mmap2 *mapping);

/* Remembers a module's symbols, whose addresses are offsets. It takes the table over. */
int feature_note_module(struct feature_facts *facts, const char *name, const struct build_id *id,
			struct symtab *symbols);

/* A feature's contents, malloc'ed. size is 0 if there is nothing to say. */
int feature_encode(const struct feature_facts *facts, enum feature feature, char **data,
		   size_t *size);

/* The feature with the running kernel's formats of the events that are tracepoints, if any is. */
int tracing_data_write(FILE *out, const struct written_event *events, size_t count);

void feature_facts_clear(struct feature_facts *facts);
