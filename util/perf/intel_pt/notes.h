/* What the user is told on stderr about a decoding. */
#pragma once

#include "util/perf/intel_pt/walk.h"

/* One line, if the options ask for errors. offset is in the stream. */
void note_snag(const struct walk *walk, enum snag snag, uint64_t offset);

/* What was skipped and why, and why there may be no cycles or few. */
void note_outcome(const struct intel_pt *pt, const struct intel_pt_account *account, bool saw_cyc,
		  uint64_t sampled_cycles);
