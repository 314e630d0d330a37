/* Takes one record apart, by the attribute of the event that wrote it. */
#pragma once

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
