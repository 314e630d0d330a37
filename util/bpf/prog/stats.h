/* The kernel's own run-time statistics of BPF programs: runs and time, with nothing attached. */
#pragma once

#include "util/bpf/prog/select.h"

/* Switches them on until *fd is closed, unless it is open already. */
int prog_stats_enable(int *fd);

struct prog_stats {
	uint64_t runs;
	uint64_t time_ns;
};

/* Those since the program was loaded. Leaves stats alone once prog is closed. */
int prog_stats_read(const struct loaded_prog *prog, struct prog_stats *stats);

/*
 * Reads them too. A descriptor keeps the statistics readable after the program's owner has let it
 * go, but also keeps it and its maps in memory. So this closes prog if it is idle and has no owner.
 */
int prog_stats_release_if_gone(struct loaded_prog *prog, struct prog_stats *stats);
