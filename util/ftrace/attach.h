/* What a run of the ftrace engine holds, and how it gets that and gives it back. Private to it. */
#pragma once

#include "util/ftrace/engine.h"
#include "util/ftrace/session/buffers.h"
#include "util/ftrace/session/targets.h"
#include "util/state/switches.h"
#include "util/state/tracefs.h"

struct ftrace_engine {
	struct engine engine;
	struct ftrace_config config;
	struct sink *sink;
	struct session session;
	struct global_ids ids;
	struct switches *switches; /* from prepare to stop */
	struct readers *readers; /* from prepare to stop */
	struct buffers *buffers; /* from prepare to the last snapshot */
	struct tracefs_path pipe_path; /* for a message that can come after the session */
	struct decoder *decoder;
	struct prototypes prototypes;
	struct probe_set execve;
	char *cgroup_path;
	struct kernel_names *names; /* or NULL */
	bool boosted;
	bool behind; /* the last drain left records that were due */
	bool lag_noted;
	int usual_nice;
	uint64_t lost, lost_reported, too_deep_reported;
	uint64_t polled_ns; /* on the records' clock, as are the next */
	uint64_t drained_ns;
	uint64_t counted_ns; /* when check_records() last ran */
};

/* Sets up the kernel, the readers and the decoder. Recording stays off. */
int ftrace_attach(struct ftrace_engine *ftrace);

/*
 * Leaves the kernel as it was. The decoder stays, since the sink may point to its functions. So do
 * buffers that have been released.
 */
void ftrace_detach(struct ftrace_engine *ftrace, bool released);
