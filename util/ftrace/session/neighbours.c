#include "util/ftrace/session/neighbours.h"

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

/* What another tool overwrites when it takes the top level without asking. */
static const char *const contested_settings[] = { "trace_clock", "tracing_cpumask",
						  "set_ftrace_filter", "set_ftrace_notrace" };

struct watched_setting {
	char *file;
	char *value;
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

int neighbours_check_top_level(void)
{
	int err = check_defaults(top_level_settings);

	if (err)
		return err;
	err = check_no_stopped_trace();
	if (err)
		return err;
	return check_one_buffer_size();
}

/* expected is NULL for the value that the file has now. */
static int watch(struct watched_settings *watched, const char *folder, const char *file,
		 const char *expected)
{
	autofree char *path = text_format("%s%s", folder, file);
	autofree char *value = expected ? strdup(expected) : NULL;
	struct watched_setting *setting;
	int err;

	if (!path || (expected && !value))
		return fail_nomem();
	err = expected ? 0 : tracefs_read_setting(path, &value);
	if (err)
		return err == -ENOENT ? 0 : err;
	setting = vec_add(&watched->settings);
	if (!setting)
		return -ENOMEM;
	*setting = (struct watched_setting){ take_ptr(path), take_ptr(value) };
	return 0;
}

int neighbours_watch(struct watched_settings *watched, const struct ftrace_config *config,
		     const char *folder)
{
	int err = 0;

	for (const struct default_setting *shared = shared_settings(config); shared->file;
	     shared++) {
		err = watch(watched, "", shared->file, NULL);
		if (err)
			return err;
	}
	for (size_t i = 0; !*folder && i < ARRAY_SIZE(contested_settings); i++) {
		err = watch(watched, folder, contested_settings[i], NULL);
		if (err)
			return err;
	}
	return watch(watched, folder, "tracing_on", "1");
}

int neighbours_verify(const struct watched_settings *watched)
{
	vec_for_each(setting, &watched->settings) {
		autofree char *now = NULL;
		int err = tracefs_read_setting(setting->file, &now);

		if (err)
			return err;
		if (strcmp(now, setting->value) != 0)
			return fail(
				ESTALE,
				"someone changed %s during the run, so calls may be missing or wrong; run it again",
				tracefs_path(setting->file).text);
	}
	return tracefs_check_ftrace_enabled();
}

void watched_settings_clear(struct watched_settings *watched)
{
	vec_for_each(setting, &watched->settings) {
		free(setting->file);
		free(setting->value);
	}
	vec_free(&watched->settings);
}
