#include "util/ftrace/session/neighbours.h"

#include <fcntl.h>
#include <string.h>
#include <tracefs.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/state/tracefs.h"

#define VALUE_SHOWN 40

struct default_setting {
	const char *file;
	const char *value;
};

/* Each list ends with a NULL file. */
static const struct default_setting graph_settings[] = {
	{ "set_graph_function", "" },
	{ "set_graph_notrace", "" },
	{ "max_graph_depth", "0" },
	{ "tracing_thresh", "0" },
	{ "options/sleep-time", "1" },
	{ "options/funcgraph-irqs", "1" },
	{},
};

static const struct default_setting function_settings[] = {
	{ "options/func_stack_trace", "0" },
	{ "options/func-no-repeats", "0" },
	{},
};

/*
 * The top level must have these defaults, since ptool could not restore other values: the lists can
 * hold triggers, and names that several functions share.
 */
static const struct default_setting top_level_settings[] = {
	{ "current_tracer", "nop" },
	{ "set_event", "" },
	{ "set_ftrace_filter", "" },
	{ "set_ftrace_notrace", "" },
	{ "set_ftrace_pid", "" },
	{ "set_ftrace_notrace_pid", "" },
	{ "set_event_pid", "" },
	{ "set_event_notrace_pid", "" },
	{},
};

/* The files of the run's own folder that can make it lose calls. */
static const struct {
	enum switch_kind kind;
	const char *file;
} own_switches[] = {
	{ SWITCH_ACTION, "trace" },
	{ SWITCH_ACTION, "snapshot" },
	{ SWITCH_ACTION, "free_buffer" },
	{ SWITCH_ACTION, "trace_clock" },
	{ SWITCH_ACTION, "buffer_size_kb" },
	{ SWITCH_ACTION, "buffer_subbuf_size_kb" },
	{ SWITCH_ACTION, "set_ftrace_filter" },
	{ SWITCH_ACTION, "set_ftrace_notrace" },
	{ SWITCH_ACTION, "set_ftrace_pid" },
	{ SWITCH_ACTION, "set_ftrace_notrace_pid" },
	{ SWITCH_ACTION, "set_event_pid" },
	{ SWITCH_ACTION, "set_event_notrace_pid" },
	{ SWITCH_SETTING, "current_tracer" },
	{ SWITCH_SETTING, "tracing_cpumask" },
	{ SWITCH_SETTING, "options/function-fork" },
	{ SWITCH_SETTING, "options/event-fork" },
	{ SWITCH_SETTING, "options/overwrite" },
	{ SWITCH_SETTING, "options/pause-on-trace" },
	{ SWITCH_ALIAS, "trace_options" },
	{ SWITCH_ALIAS, "set_event" },
	{ SWITCH_ALIAS, "events/enable" },
};

int neighbours_check_default(const char *file, const char *value)
{
	autofree char *now = NULL;
	int err = tracefs_read_setting(file, &now), shown;

	if (err || strcmp(now, value) == 0)
		return err == -ENOENT ? 0 : err;
	shown = strcspn(now, "\n");
	shown = shown < VALUE_SHOWN ? shown : VALUE_SHOWN;
	return fail(EBUSY,
		    "ftrace is in use: %s is '%.*s%s'; if nobody needs that, run 'echo %s%s> %s'",
		    file, shown, now, now[shown] ? " ..." : "",
		    strcmp(value, "none") == 0 ? "0" : value, *value ? " " : "",
		    tracefs_path(file).text);
}

static int check_defaults(const struct default_setting *setting)
{
	int err = 0;

	for (; !err && setting->file; setting++)
		err = neighbours_check_default(setting->file, setting->value);
	return err;
}

static const struct default_setting *shared_settings(const struct ftrace_config *config)
{
	return config->tracer == FTRACE_GRAPH ? graph_settings : function_settings;
}

int neighbours_check_shared_settings(const struct ftrace_config *config)
{
	return check_defaults(shared_settings(config));
}

static int check_folder_tracer(const char *folder, const char *tracer)
{
	autofree char *file = text_format("%scurrent_tracer", folder), *current = NULL;
	int err = file ? tracefs_read(file, &current) : fail_nomem();

	/* An instance can go away meanwhile. */
	if (err || strcmp(current, tracer) != 0)
		return err == -ENOENT || err == -ENODEV ? 0 : err;
	return fail(
		EBUSY,
		"%s is in use in %s, and -G, noirqs, nosleep-time and call-graph would change that trace too; wait for it to end, or do without them",
		tracer, tracefs_path(folder).text);
}

struct instance_check {
	const char *tracer;
	int err;
};

static int check_instance(const char *name, void *context)
{
	struct instance_check *check = context;
	char folder[sizeof("instances//") + NAME_MAX];

	snprintf(folder, sizeof(folder), "instances/%s/", name);
	check->err = check_folder_tracer(folder, check->tracer);
	return check->err;
}

int neighbours_check_tracer_unused(const char *tracer)
{
	struct instance_check check = { tracer };
	int err = check_folder_tracer("", tracer);

	if (err)
		return err;
	if (tracefs_instances_walk(check_instance, &check) < 0)
		return fail(errno, "cannot list %s: %m", tracefs_path("instances").text);
	if (check.err)
		return check.err;
	return neighbours_check_default("function_profile_enabled", "0");
}

static int check_no_stopped_trace(void)
{
	autofree char *on = NULL;
	struct cpuset online;
	int err = tracefs_read("tracing_on", &on);

	if (err || strcmp(on, "0") != 0)
		return err;
	err = cpuset_online(&online);
	if (err)
		return err;
	cpuset_for_each(cpu, &online) {
		autofree char *file = text_format("per_cpu/cpu%d/stats", cpu), *stats = NULL;

		err = file ? tracefs_read(file, &stats) : fail_nomem();
		if (err)
			return err;
		if (!text_starts_with(stats, "entries: 0\n"))
			return fail(
				EBUSY,
				"ftrace is in use: tracing_on is 0 and the buffer holds a stopped trace; if nobody needs that, run 'echo > %s'",
				tracefs_path("trace").text);
	}
	return 0;
}

/* The kernel shows "X" for sizes that differ by CPU, which one write could not bring back. */
static int check_one_buffer_size(void)
{
	autofree char *size = NULL;
	int err = tracefs_read("buffer_size_kb", &size);

	if (err || strcmp(size, "X") != 0)
		return err;
	return neighbours_check_default("buffer_size_kb", "1408");
}

/* Opening it takes no record. Newer kernels let in just one reader. */
static int check_no_reader(void)
{
	autoclose int pipe = tracefs_open("trace_pipe", O_RDONLY | O_NONBLOCK);

	if (pipe != -EBUSY)
		return 0;
	return fail(EBUSY, "ftrace is in use: someone has trace_pipe open; stop that reader");
}

int neighbours_check_top_level(void)
{
	int err = check_defaults(top_level_settings);

	if (err)
		return err;
	err = check_no_stopped_trace();
	if (err)
		return err;
	err = check_no_reader();
	if (err)
		return err;
	return check_one_buffer_size();
}

static bool is_set_by_the_run(const struct ftrace_config *config, const char *file)
{
	if (strcmp(file, "set_graph_function") == 0)
		return probes_given(config->graph);
	if (strcmp(file, "options/sleep-time") == 0)
		return config->no_sleep_time;
	if (strcmp(file, "options/funcgraph-irqs") == 0)
		return config->no_irqs;
	return strcmp(file, "options/func_stack_trace") == 0 && config->call_graph;
}

/*
 * From Linux 6.19 on an instance has its own copy of some. Each is checked again once it is
 * watched, since the set-up can take seconds.
 */
static int watch_shared_settings(struct switches *switches, const struct session *session)
{
	const char *own = session->folder;
	int err = *own ? switches_add_tracefs(switches, SWITCH_ALIAS, "", "trace_options") : 0;

	for (const struct default_setting *shared = shared_settings(session->config);
	     !err && shared->file; shared++) {
		err = switches_add_tracefs(switches, SWITCH_SETTING, "", shared->file);
		if (!err && *own)
			err = switches_add_tracefs(switches, SWITCH_SETTING, own, shared->file);
		if (!err && !is_set_by_the_run(session->config, shared->file))
			err = neighbours_check_default(shared->file, shared->value);
	}
	return err;
}

static int watch_event(struct switches *switches, const char *folder, enum record_kind kind)
{
	static const char *const files[] = { "enable", "filter" };
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(files); i++)
		err = switches_add_tracefs(switches, SWITCH_SETTING, "",
					   session_event_file(folder, kind, files[i]).name);
	return err;
}

/* Each CPU's buffer can be emptied, resized or swapped by itself. */
static int watch_cpus(struct switches *switches, const char *folder)
{
	struct cpuset online;
	int err = cpuset_online(&online);

	if (err)
		return err;
	cpuset_for_each(cpu, &online) {
		char files[32];

		snprintf(files, sizeof(files), "per_cpu/cpu%d/", cpu);
		err = switches_add_tracefs(switches, SWITCH_ACTION, folder, files);
		if (err)
			return err;
	}
	return 0;
}

static int watch_own_folder(struct switches *switches, const struct session *session)
{
	int err = watch_cpus(switches, session->folder);

	for (size_t i = 0; !err && i < ARRAY_SIZE(own_switches); i++)
		err = switches_add_tracefs(switches, own_switches[i].kind, session->folder,
					   own_switches[i].file);
	for (enum record_kind kind = 0; !err && kind < RECORD_KINDS; kind++) {
		if (session->event_is_on[kind])
			err = watch_event(switches, session->folder, kind);
	}
	return err;
}

static int watch_modules(struct switches *switches, const struct probe_set *set)
{
	int err = 0;

	if (!set)
		return 0;
	vec_for_each(probe, &set->probes) {
		vec_for_each(site, &probe->kernel_sites) {
			if (!err && site->module)
				err = switches_add_module(switches, site->module);
		}
	}
	return err;
}

int neighbours_watch(struct switches *switches, const struct session *session)
{
	int err = switches_add_ftrace_enabled(switches);

	if (err)
		return err;
	err = watch_shared_settings(switches, session);
	if (err)
		return err;
	err = watch_own_folder(switches, session);
	if (err)
		return err;
	err = watch_modules(switches, session->config->trace);
	if (err)
		return err;
	err = watch_modules(switches, session->config->graph);
	if (err)
		return err;
	return tracefs_check_ftrace_enabled();
}
