/* Reads what a file says about its machine and its events: the features, and their records. */
#pragma once

#include "util/perf/data/cursor.h"
#include "util/perf/data/recording.h"

/* Whether feature_read has a use for it. */
bool feature_is_read(uint64_t feature);

/* These give -EBADMSG for damage, and keep what came before it. */
int feature_read(struct recording *recording, uint64_t feature, struct cursor *contents);

/* Takes in a record of a type from 64 up, if it describes the recording. */
int feature_read_record(struct recording *recording, const struct perf_event_header *header);
