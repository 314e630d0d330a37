/* Takes apart the records (parse_record.c) and the features (parse_features.c) of a perf.data. */
#pragma once

#include "util/perf/data/cursor.h"
#include "util/perf/data/recording.h"

/* One counter of PERF_SAMPLE_READ or PERF_RECORD_READ. What the format leaves out is 0. */
struct record_value {
	uint64_t value, enabled_ns, running_ns, id;
};

/*
 * Fills in the record from its header. -EBADMSG if it is malformed; -ENOENT if it belongs to no
 * known event. Neither records a message.
 */
int record_parse(const struct recording *recording, struct record *record);

/* index is below record->value_count. */
struct record_value record_value(const struct record *record, uint32_t index);

/* As perf spells it after "PERF_RECORD_"; NULL if the type is unknown. */
const char *record_type_name(uint32_t type);

/* Whether feature_read has a use for it. */
bool feature_is_read(uint64_t feature);

/* Adds a feature to the recording. Damage gives -EBADMSG, and what came before it is kept. */
int feature_read(struct recording *recording, uint64_t feature, struct cursor *contents);

/* The same for a record of a type from 64 up, if it describes the recording. */
int feature_read_record(struct recording *recording, const struct perf_event_header *header);

/* Reads the feature that names tracepoints, for those without a name. Damage marks the cursor. */
int tracing_data_read(struct recording *recording, struct cursor *in);
