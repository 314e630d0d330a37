#include "util/ftrace/attach.h"

#include <sys/resource.h>

#include "util/base/file.h"
#include "util/ftrace/session/neighbours.h"
#include "util/ftrace/session/setup.h"
#include "util/sys/thread.h"

void ftrace_detach(struct ftrace_engine *ftrace, bool released)
{
	ftrace->engine.wake_fd = -1;
	switches_forget(ftrace->switches);
	readers_stop(take_ptr(ftrace->readers));
	if (!released)
		buffers_close(take_ptr(ftrace->buffers));
	session_close(&ftrace->session);
	switches_close(take_ptr(ftrace->switches));
	if (ftrace->boosted)
		setpriority(PRIO_PROCESS, 0, ftrace->usual_nice);
	ftrace->boosted = false;
}

static int create_decoder(struct ftrace_engine *ftrace)
{
	const struct ftrace_config *config = &ftrace->config;
	struct decoder_config decoding = {
		.ftrace = config,
		.layout = &ftrace->session.layout,
		.sink = ftrace->sink,
		.own = &ftrace->ids.own,
		.describe = config->task_names || config->cgroup_path ? identity_describe : NULL,
		.cgroup_of = thread_cgroup,
	};
	int err = 0;

	if (!probes_given(config->trace) || config->tracer == FTRACE_FUNCTION || config->retaddr)
		err = kernel_names_create(&ftrace->names);
	if (err)
		return err;
	decoding.names = ftrace->names;
	if (config->args) {
		err = prototypes_load(&ftrace->prototypes);
		if (err)
			return err;
		decoding.prototypes = &ftrace->prototypes;
	}
	return decoder_create(&decoding, &ftrace->decoder);
}

int ftrace_attach(struct ftrace_engine *ftrace)
{
	struct session *session = &ftrace->session;
	int err = task_filter_check(ftrace->config.tasks);

	if (err)
		return err;
	err = task_filter_find_cgroup(ftrace->config.tasks, &ftrace->cgroup_path);
	if (err)
		return err;
	ftrace->config.cgroup_path = ftrace->cgroup_path;
	err = filters_find_execve(&ftrace->config, &ftrace->execve);
	if (err)
		return err;
	ftrace->config.execve = &ftrace->execve;
	ftrace->config.skewed = buffers_local_clock_is_skewed();
	ftrace->config.monotonic |= ftrace->config.skewed;
	err = session_open(session, &ftrace->config);
	if (err)
		return err;
	ftrace->pipe_path = tracefs_path(session_file(session, "trace_pipe").name);
	descriptors_raise_limit();
	err = readers_start(&ftrace->readers);
	if (err)
		return err;
	err = identity_find(session, readers_tids(ftrace->readers), &ftrace->ids);
	if (err)
		return err;
	err = create_decoder(ftrace);
	if (err)
		return err;
	err = task_filter_set(session, &ftrace->ids);
	if (err)
		return err;
	err = session_attach(session);
	if (err)
		return err;
	err = filters_record_own_work(session, &ftrace->ids);
	if (err)
		return err;
	err = switches_open(&ftrace->engine, &ftrace->switches);
	if (err)
		return err;
	err = neighbours_watch(ftrace->switches, session);
	if (err)
		return err;
	err = buffers_open(session, &ftrace->buffers);
	if (err)
		return err;
	return buffers_employ(ftrace->buffers, ftrace->readers);
}
