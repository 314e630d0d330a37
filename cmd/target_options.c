/* The options that say which tasks a run watches, and for how long. */
#include <limits.h>
#include <string.h>

#include "cmd/options.h"
#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/number.h"

enum {
	KEY_TID = 0x100,
	KEY_INHERIT,
	KEY_NO_INHERIT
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

static int parse_ids(const char *text, bool processes, pid_list *list)
{
	autofree char *copy = strdup(text);
	char *rest;
	bool any = false;
	int err = tasks_check_proc();

	if (err)
		return err;
	if (!copy)
		return fail_nomem();
	/* Spaces and line ends too, as pidof and pgrep print them. */
	for (char *word = strtok_r(copy, ", \t\r\n", &rest); word;
	     word = strtok_r(NULL, ", \t\r\n", &rest)) {
		uint64_t id;
		pid_t process;

		if (parse_number(word, 1, INT_MAX, &id))
			return refuse_ids();
		if (tasks_process_of(id, &process))
			return fail(ESRCH, "there is no %s %s; expected the id of a running one",
				    processes ? "process" : "thread", word);
		if (processes && process != (pid_t)id)
			return fail(EINVAL, "%s is a thread of process %d; use -p %d or --tid %s",
				    word, process, process, word);
		if (!listed(list, id) && vec_push(list, (pid_t)id))
			return -ENOMEM;
		any = true;
	}
	if (!any)
		return refuse_ids();
	return 0;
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
			  "these processes, with their threads and later children" },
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
