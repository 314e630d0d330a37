/* The options that say which tasks a run watches, and for how long. */
#include <limits.h>
#include <string.h>

#include "cmd/options.h"
#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/number.h"
#include "util/base/text.h"
#include "util/sys/cgroup.h"
#include "util/sys/tasks.h"
#include "util/sys/thread.h"

#define SPACES " \t\r\n"

enum {
	KEY_TID = 0x100,
	KEY_INHERIT,
	KEY_NO_INHERIT,
	KEY_CGROUP,
};

static bool listed(const pid_list *list, pid_t id)
{
	vec_for_each(known, list) {
		if (*known == id)
			return true;
	}
	return false;
}

static int refuse_ids(void)
{
	return fail(EINVAL, "expected ids such as 1234 or 1234,1240");
}

static int add_new(pid_list *list, pid_t id)
{
	return listed(list, id) ? 0 : vec_push(list, id);
}

static int add_id(const char *word, bool processes, pid_list *list)
{
	pid_t process;
	uint64_t id;

	if (parse_number(word, 1, INT_MAX, &id))
		return refuse_ids();
	if (thread_process(id, &process))
		return fail(ESRCH, "there is no %s %s; expected the id of a running one",
			    processes ? "process" : "thread", word);
	if (processes && process != (pid_t)id)
		return fail(EINVAL, "%s is a thread of process %d; use -p %d or --tid %s", word,
			    process, process, word);
	return add_new(list, id);
}

static int add_named(const char *name, pid_list *list)
{
	scoped(pid_list_clear) pid_list named = {};
	int err = processes_named(name, &named);

	if (!err && !named.count)
		return fail(
			ESRCH,
			"no process is called '%s'; expected a name as ps -e shows it, or ids such as 1234,1240",
			name);
	for (size_t i = 0; !err && i < named.count; i++)
		err = add_new(list, named.items[i]);
	return err;
}

static bool is_numbers(const char *text)
{
	return !text[strspn(text, "0123456789+-" SPACES)];
}

/* What lies between two commas: a name, which may have spaces, or words as pidof prints them. */
static int add_words(char *words, bool processes, pid_list *list)
{
	int err = processes && !is_numbers(words) ? add_named(words, list) : -ESRCH;
	char *rest;

	if (err != -ESRCH)
		return err;
	err = 0;
	for (char *word = strtok_r(words, SPACES, &rest); !err && word;
	     word = strtok_r(NULL, SPACES, &rest)) {
		if (processes && !is_numbers(word))
			err = add_named(word, list);
		else
			err = add_id(word, processes, list);
	}
	return err;
}

static int parse_ids(const char *text, bool processes, pid_list *list)
{
	autofree char *copy = strdup(text);
	int err = tasks_check_proc();

	if (err)
		return err;
	if (!copy)
		return fail_nomem();
	if (!text[strspn(text, "," SPACES)])
		return refuse_ids();
	for (char *rest = copy; !err && rest;)
		err = add_words(text_trim(strsep(&rest, ",")), processes, list);
	return err;
}

static int parse_cpus(const char *list, struct tasks *tasks)
{
	autofree char *choices = NULL;
	struct cpuset online;
	int err;

	err = cpuset_parse(list, &tasks->cpus);
	if (err)
		return err;
	err = cpuset_online(&online);
	if (err)
		return err;
	tasks->has_cpus = true;
	cpuset_for_each(cpu, &tasks->cpus) {
		if (cpuset_has(&online, cpu))
			continue;
		choices = cpuset_format(&online);
		return fail(EINVAL, "CPU %d is not online; expected CPUs among %s", cpu,
			    choices ?: "the online ones");
	}
	return 0;
}

static int parse_run_time(const char *text, uint64_t *ns)
{
	int err = parse_duration(text, NS_PER_SEC, ns);

	if (!err && !*ns)
		return fail(ERANGE, "expected a time above zero, such as 500ms or 10s");
	return err;
}

static int choose_scope(struct tasks *tasks, bool all)
{
	bool has_ids = tasks->pids.count || tasks->tids.count;

	if (has_ids && all)
		return fail(EINVAL, "-a contradicts -p and --tid; leave one of them out");
	if (has_ids)
		tasks->scope = TASKS_LISTED;
	else if (tasks->command && !all && !tasks->has_cpus)
		tasks->scope = TASKS_COMMAND;
	else
		tasks->scope = TASKS_ALL;
	return 0;
}

static error_t parse_target(int key, char *arg, struct argp_state *state)
{
	struct run *run = state->input;

	switch (key) {
	case 'p':
		return option_check(parse_ids(arg, true, &run->tasks.pids), "-p", arg);
	case KEY_TID:
		return option_check(parse_ids(arg, false, &run->tasks.tids), "--tid", arg);
	case KEY_INHERIT:
	case KEY_NO_INHERIT:
		run->tasks.no_inherit = key == KEY_NO_INHERIT;
		return 0;
	case 'a':
		/* argp keeps this pointer for the parser. Any value will do to remember -a. */
		state->hook = run;
		return 0;
	case 'C':
		return option_check(parse_cpus(arg, &run->tasks), "-C", arg);
	case 'D':
		return option_check(parse_duration(arg, NS_PER_MS, &run->delay_ns), "-D", arg);
	case 'd':
		return option_check(parse_run_time(arg, &run->duration_ns), "-d", arg);
	case ARGP_KEY_ARGS:
		run->tasks.command = &state->argv[state->next];
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		return choose_scope(&run->tasks, state->hook != NULL);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp target_argp = {
	.options =
		(const struct argp_option[]){
			{ "pid", 'p', "PIDS", 0,
			  "processes by id or name, with threads and later children" },
			{ "tid", KEY_TID, "TIDS", 0, "just these threads" },
			{ "inherit", KEY_INHERIT, NULL, 0, "follow child processes (the default)" },
			{ "no-inherit", KEY_NO_INHERIT, NULL, 0, "leave child processes out" },
			{ "all-cpus", 'a', NULL, 0, "every task but ptool's own" },
			{ "cpu", 'C', "CPUS", 0, "only on these CPUs, such as 0,2-3" },
			{ "delay", 'D', "MS", 0, "start measuring MS milliseconds late" },
			{ "duration", 'd', "TIME", 0, "stop after TIME, such as 500ms or 10s" },
			{},
		},
	.parser = parse_target,
};

static int check_cgroup(const char *path)
{
	autoclose int fd = cgroup_open(path);

	return fd < 0 ? fd : 0;
}

static error_t parse_cgroup(int key, char *arg, struct argp_state *state)
{
	struct run *run = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = run;
	if (key != KEY_CGROUP)
		return ARGP_ERR_UNKNOWN;
	run->tasks.cgroup = text_trim(arg);
	return option_check(check_cgroup(run->tasks.cgroup), "--cgroup", arg);
}

const struct argp target_cgroup_argp = {
	.options =
		(const struct argp_option[]){
			{ "cgroup", KEY_CGROUP, "PATH", 0,
			  "only the tasks in this cgroup and below it" },
			{},
		},
	.parser = parse_cgroup,
	.children = (const struct argp_child[]){ { &target_argp }, {} },
};
