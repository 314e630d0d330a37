/* A sink that streams a timeline in the Trace Event format, which Perfetto opens. */
#pragma once

#include <stdint.h>

#include "util/model/sink.h"
#include "util/sys/outfile.h"

/* Every idle task has tid 0, so each gets the track with this id plus its CPU. No thread has one.
 */
#define CHROME_IDLE_TRACKS 10000000

/* Calls that are shorter than the threshold are left out. file must outlive the sink. */
int chrome_create(struct outfile *file, uint64_t threshold_ns, struct sink **sink);
