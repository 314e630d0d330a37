/* Turns the records that map code into mappings of binaries. */
#pragma once

#include "util/perf/data/binary.h"
#include "util/perf/data/space.h"

/*
 * From PERF_RECORD_MMAP, MMAP2 or KSYMBOL; born is left 0. A record that maps nothing gives an
 * empty range.
 */
int mapping_from_record(struct binaries *binaries, const struct perf_event_header *header,
			struct mapping *mapping);
