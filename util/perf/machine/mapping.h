/* Mappings of binaries, and how the records that map code become them. */
#pragma once

#include "util/perf/machine/binary.h"

/* Part of a binary, as it was mapped from time born until just before time died. */
struct mapping {
	uint64_t start, end;
	uint64_t offset; /* of start, in the file */
	uint64_t born, died; /* died is TIME_LATEST if it was never replaced */
	struct binary *binary;
};

/*
 * From PERF_RECORD_MMAP, MMAP2 or KSYMBOL; born is left 0. A record that maps nothing gives an
 * empty range.
 */
int mapping_from_record(struct binaries *binaries, const struct perf_event_header *header,
			struct mapping *mapping);
