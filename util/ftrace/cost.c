/* Measures what function_graph adds to a call. */
#include "util/ftrace/engine.h"

#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/ftrace/session/setup.h"
#include "util/ftrace/session/targets.h"

/* getpgid() of a given process calls it once, and it has this name on every architecture. */
#define FUNCTION "find_task_by_vpid"

#define BATCHES 32
#define BATCH_CALLS 64
#define BUFFER_BYTES (UINT64_C(256) << 10)

/* The quickest batch is one that was not interrupted. */
static uint64_t time_batch(void)
{
	uint64_t best = UINT64_MAX;
	pid_t self = getpid();

	for (int batch = 0; batch < BATCHES; batch++) {
		uint64_t began = clock_now_ns(), took;

		for (int call = 0; call < BATCH_CALLS; call++)
			getpgid(self);
		took = clock_now_ns() - began;
		best = MIN(best, took);
	}
	return best;
}

static int time_traced_batch(uint64_t *ns)
{
	const struct tasks tasks = { .scope = TASKS_ALL };
	const struct ftrace_config config = { .tasks = &tasks, .buffer_bytes = BUFFER_BYTES };
	scoped(session_close) struct session session = {};
	scoped(global_ids_clear) struct global_ids ids = {};
	char own[16];
	int err = session_open(&session, &config);

	if (err)
		return err;
	err = identity_find(&session, &(pid_list){}, &ids);
	if (err)
		return err;
	snprintf(own, sizeof(own), "%d", ids.own.main);
	err = session_set(&session, "set_ftrace_filter", FUNCTION);
	if (err)
		return err;
	err = session_set(&session, "set_ftrace_pid", own);
	if (err)
		return err;
	err = session_set(&session, "current_tracer", "function_graph");
	if (err)
		return err;
	err = session_set(&session, "tracing_on", "1");
	if (err)
		return err;
	*ns = time_batch();
	return 0;
}

int ftrace_measure_cost(uint64_t *ns)
{
	uint64_t untraced_ns = time_batch(), traced_ns = 0;
	int err = time_traced_batch(&traced_ns);

	if (err)
		return err;
	if (traced_ns < untraced_ns + BATCH_CALLS)
		return fail(EAGAIN, "the machine's speed changed meanwhile");
	*ns = (traced_ns - untraced_ns) / BATCH_CALLS;
	return 0;
}
