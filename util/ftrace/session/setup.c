#include "util/ftrace/session/setup.h"

#include <inttypes.h>
#include <sys/param.h>
#include <tracefs.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/number.h"
#include "util/base/text.h"
#include "util/ftrace/session/neighbours.h"
#include "util/ftrace/session/targets.h"
#include "util/state/tracefs.h"
#include "util/sys/cgroup.h"

/*
 * The default buffer: this much per CPU, but less on many, down to a floor; and in all no more than
 * a share of memory. It need only hold what a CPU writes before it lets its reader run. Without -T
 * that includes all the calls of a stretch that can't be preempted.
 */
#define BUFFER_BYTES (UINT64_C(16) << 20)
#define BUFFER_FLOOR_BYTES (UINT64_C(1) << 20)
#define NARROW_TOTAL_BYTES (UINT64_C(60) << 20)
#define WIDE_TOTAL_BYTES (UINT64_C(256) << 20)
#define BUFFER_MEMORY_SHARE 16
/* A reader wakes at this many bytes, or at this share of a small buffer. The rest is slack. */
#define WAKE_BYTES (UINT64_C(2) << 20)
#define WAKE_PERCENT 25

/* An instance inherits these from the top level, so each run sets them. */
static const char *const options[][2] = {
	/* Only when it overwrites does the kernel mark the place where records were lost. */
	{ "options/overwrite", "1" },	   { "options/block", "0" },
	{ "options/stacktrace", "0" },	   { "options/userstacktrace", "0" },
	{ "options/pause-on-trace", "0" }, { "options/markers", "1" },
};

static int set_number(const struct session *session, const char *file, uint64_t number)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, number);
	return session_set(session, file, text);
}

static const char *tracer_name(const struct ftrace_config *config)
{
	return config->tracer == FTRACE_GRAPH ? "function_graph" : "function";
}

static bool offers_tracer(const char *folder, const struct ftrace_config *config)
{
	return tracefs_tracer_available(tracefs_path(folder).text, tracer_name(config));
}

/*
 * Instances have function_graph from Linux 6.11. Only an instance can tell, and making one is slow,
 * so a kernel that lacks this file of Linux 6.8 goes to the top level at once.
 */
static bool needs_top_level(const struct ftrace_config *config)
{
	return config->tracer == FTRACE_GRAPH && !tracefs_has("buffer_subbuf_size_kb");
}

static bool changes_shared_settings(const struct ftrace_config *config)
{
	if (config->tracer == FTRACE_FUNCTION)
		return config->call_graph;
	return probes_given(config->graph) || config->no_irqs || config->no_sleep_time ||
	       config->args || config->retaddr;
}

static int need_option(bool wanted, const char *name, const char *needs)
{
	autofree char *file = text_format("options/funcgraph-%s", name);

	if (!file)
		return fail_nomem();
	if (!wanted || tracefs_has(file))
		return 0;
	return fail(EOPNOTSUPP,
		    "this kernel cannot record %s, which needs %s; leave it out of --graph-opts",
		    name, needs);
}

static int check_kernel(const struct ftrace_config *config)
{
	int err = tracefs_check_access();

	if (err)
		return err;
	if (!offers_tracer("", config))
		return fail(EOPNOTSUPP,
			    "this kernel has no %s tracer; boot one with CONFIG_%s_TRACER",
			    tracer_name(config),
			    config->tracer == FTRACE_GRAPH ? "FUNCTION_GRAPH" : "FUNCTION");
	/*
	 * This option came with set_ftrace_notrace_pid, the newest thing that every run may need.
	 */
	if (!tracefs_has("options/pause-on-trace"))
		return fail(EOPNOTSUPP, "this kernel's ftrace is too old; boot Linux 5.7 or later");
	err = need_option(config->args, "args", "Linux 6.15 and CONFIG_FUNCTION_TRACE_ARGS");
	if (err)
		return err;
	err = need_option(config->retval, "retval", "Linux 6.5 and CONFIG_FUNCTION_GRAPH_RETVAL");
	if (err)
		return err;
	err = need_option(config->retaddr, "retaddr",
			  "Linux 6.13 and CONFIG_FUNCTION_GRAPH_RETADDR");
	if (err)
		return err;
	return tracefs_check_ftrace_enabled();
}

static int check_neighbours(const struct ftrace_config *config)
{
	int err = needs_top_level(config) ? neighbours_check_top_level() : 0;

	if (!err && changes_shared_settings(config))
		err = neighbours_check_tracer_unused(tracer_name(config));
	if (err)
		return err;
	return neighbours_check_shared_settings(config);
}

/* What can be allocated without swapping; UINT64_MAX if that is not known. */
static uint64_t available_memory(void)
{
	static const char label[] = "MemAvailable:";
	autofree char *figures = NULL;
	const char *line =
		file_read("/proc/meminfo", &figures, NULL) ? NULL : strstr(figures, label);

	return line ? strtoull(line + strlen(label), NULL, 10) << 10 : UINT64_MAX;
}

static int refuse_buffer(const struct session *session)
{
	return fail(ENOMEM,
		    "too little memory is free for %s of trace buffer per CPU; give a smaller -m",
		    format_size(session->buffer_bytes).text);
}

static int choose_buffer_size(struct session *session)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	uint64_t cpus = sysconf(_SC_NPROCESSORS_ONLN), asked = session->config->buffer_bytes;
	uint64_t total =
		probes_given(session->config->trace) ? NARROW_TOTAL_BYTES : WIDE_TOTAL_BYTES;
	uint64_t wanted = MAX(BUFFER_FLOOR_BYTES, MIN(BUFFER_BYTES, total / cpus));
	uint64_t available = available_memory();

	if (asked > memory / 2 / cpus)
		return fail(ENOMEM,
			    "-m %s on each of %" PRIu64
			    " CPUs is over half of the memory; use at most %s",
			    format_size(asked).text, cpus,
			    format_size(memory / 2 / cpus >> 20 << 20).text);
	session->buffer_bytes =
		roundup(asked ?: MIN(wanted, memory / BUFFER_MEMORY_SHARE / cpus), 1024);
	/* The kernel would try, and push the machine to its limit before it gave up. */
	if (session->buffer_bytes * cpus > available)
		return refuse_buffer(session);
	session->spare_memory_bytes =
		MIN(available - session->buffer_bytes * cpus, cgroup_own_memory_limit() / 2);
	return 0;
}

int session_check(const struct ftrace_config *config)
{
	int err = check_kernel(config);

	if (err)
		return err;
	err = choose_buffer_size(&(struct session){ config });
	if (err)
		return err;
	err = state_check();
	if (err)
		return err;
	return check_neighbours(config);
}

/* The options that the kernel shares among instances, until Linux 6.19 gave each its own. */
static int set_tracer_options(const struct session *session, const char *folder)
{
	const struct ftrace_config *config = session->config;
	bool graph = config->tracer == FTRACE_GRAPH;
	const struct {
		bool wanted;
		const char *name, *value;
	} choices[] = {
		{ !graph && config->call_graph, "func_stack_trace", "1" },
		{ graph && config->no_irqs, "funcgraph-irqs", "0" },
		{ graph && config->no_sleep_time, "sleep-time", "0" },
		{ graph && config->args, "funcgraph-args", "1" },
		{ graph && config->retaddr, "funcgraph-retaddr", "1" },
	};
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(choices); i++) {
		struct session_file file;

		snprintf(file.name, sizeof(file.name), "%soptions/%s", folder, choices[i].name);
		if (choices[i].wanted)
			err = state_set(session->state, file.name, choices[i].value);
	}
	return err;
}

/* Prefers an instance of the run's own. The top level is for a tracer that no instance offers. */
static int choose_folder(struct session *session)
{
	int err;

	session->folder = "";
	if (needs_top_level(session->config))
		return 0;
	err = state_add_instance(session->state, &session->folder);
	if (err)
		return err;
	if (offers_tracer(session->folder, session->config))
		return set_tracer_options(session, session->folder);
	session->folder = "";
	err = state_lock(session->state, true);
	if (err)
		return err;
	return neighbours_check_top_level();
}

static int set_buffer(struct session *session)
{
	uint64_t pages = MAX(session->buffer_bytes / session->layout.page_size, 2);
	/* The kernel counts the page in use as full; at one page, the reader would never sleep. */
	uint64_t least = howmany(200, pages);
	uint64_t percent = MAX(least, MIN(WAKE_PERCENT, 100 * WAKE_BYTES / session->buffer_bytes));
	int err = set_number(session, "buffer_size_kb", session->buffer_bytes / 1024);

	if (err == -ENOMEM)
		return refuse_buffer(session);
	if (err)
		return err;
	session->wake_bytes = session->buffer_bytes * percent / 100;
	return set_number(session, "buffer_percent", percent);
}

static int set_options(const struct session *session)
{
	int err =
		session_set(session, "trace_clock", session->config->monotonic ? "mono" : "local");

	for (size_t i = 0; !err && i < ARRAY_SIZE(options); i++)
		err = session_set(session, options[i][0], options[i][1]);
	return err;
}

/* The order matters, since it is undone in reverse: the tracer goes before its filters do. */
int session_open(struct session *session, const struct ftrace_config *config)
{
	int err;

	session->config = config;
	err = check_kernel(config);
	if (err)
		return err;
	err = choose_buffer_size(session);
	if (err)
		return err;
	err = state_open(&session->state);
	if (err)
		return err;
	err = state_lock(session->state,
			 needs_top_level(config) || changes_shared_settings(config));
	if (err)
		return err;
	err = check_neighbours(config);
	if (err)
		return err;
	err = set_tracer_options(session, "");
	if (err)
		return err;
	err = filters_set_roots(session);
	if (err)
		return err;
	err = choose_folder(session);
	if (err)
		return err;
	err = session_set(session, "tracing_on", "0");
	if (err)
		return err;
	err = session_load_page_layout(session);
	if (err)
		return err;
	err = set_options(session);
	if (err)
		return err;
	err = set_buffer(session);
	if (err)
		return err;
	err = filters_set_cpus(session);
	if (err)
		return err;
	return filters_set_functions(session);
}

static int load_tracer_layouts(struct session *session)
{
	int err;

	if (session->config->tracer == FTRACE_FUNCTION) {
		err = session_load_layout(session, RECORD_FUNCTION);
		if (err)
			return err;
		return session_load_layout(session, RECORD_STACK);
	}
	/* Someone may have left funcgraph-retaddr on, which changes the type of entries. */
	err = session_load_layout(session, RECORD_ENTRY_FROM);
	if (err && err != -ENOENT)
		return err;
	err = session_load_layout(session, RECORD_ENTRY);
	if (err)
		return err;
	return session_load_layout(session, RECORD_EXIT);
}

static int select_tracer(const struct session *session)
{
	int err = session_set(session, "current_tracer", tracer_name(session->config));

	if (err != -EBUSY && err != -ENOSPC)
		return err;
	return fail(
		EBUSY,
		"ftrace is in use: someone has trace_pipe open, or the kernel has all the %s users that it can take; stop the other tracer",
		tracer_name(session->config));
}

/* Events are enabled last, so they are disabled before undoing the tracer empties the buffer. */
int session_attach(struct session *session)
{
	const struct ftrace_config *config = session->config;
	int err = load_tracer_layouts(session);

	if (err)
		return err;
	err = select_tracer(session);
	if (err)
		return err;
	err = session_set_event(session, RECORD_NEW_TASK, true);
	if (err)
		return err;
	err = session_set_event(session, RECORD_FREE_TASK, true);
	if (!err && config->tasks->scope != TASKS_ALL)
		err = session_set_event(session, RECORD_EXEC, true);
	if (!err && config->cgroup_path)
		err = session_set_event(session, RECORD_CGROUP_MOVE, true);
	if (!err && config->task_names)
		err = session_set_event(session, RECORD_RENAME, true);
	if (!err && config->off_cpu)
		err = session_set_event(session, RECORD_SWITCH, true);
	if (!err)
		log_verbose("%s is on in %s, with %s of buffer per CPU", tracer_name(config),
			    tracefs_path(session->folder).text,
			    format_size(session->buffer_bytes).text);
	return err;
}

void session_close(struct session *session)
{
	state_close(take_ptr(session->state));
}
