/* The kernel's filters on functions, CPUs and events. */
#include "util/ftrace/session/targets.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/map.h"
#include "util/base/text.h"
#include "util/bpf/lookup/lookup.h"
#include "util/ftrace/decode/functions.h"
#include "util/state/tracefs.h"

#define CLOCK_SOURCE_PATH "/sys/devices/system/clocksource/clocksource0/current_clocksource"

/* Just the native one where its name is known, since each entry slows the kernel's filter. */
#if defined(__x86_64__)
#define EXECVE_FUNCTION "__x64_sys_execve"
#elif defined(__aarch64__)
#define EXECVE_FUNCTION "__arm64_sys_execve"
#else
#define EXECVE_FUNCTION "*sys_execve"
#endif

/* A list of words that is being written out. */
struct words {
	FILE *out;
	char *text;
	size_t size;
};

static void words_clear(struct words *words)
{
	if (words->out)
		fclose(words->out);
	free(words->text);
}

static int words_open(struct words *words)
{
	words->out = open_memstream(&words->text, &words->size);
	return words->out ? 0 : fail_nomem();
}

static int words_set(struct words *words, const struct session *session, const char *file)
{
	if (fclose(take_ptr(words->out)))
		return fail_nomem();
	return state_set(session->state, file, text_trim(words->text));
}

/* The kernel scans all its functions for each word here, so a glob goes as it was typed. */
int filters_set_roots(const struct session *session)
{
	const struct ftrace_config *config = session->config;
	scoped(intern_pool_clear) struct intern_pool written = {};
	scoped(words_clear) struct words words = {};

	if (config->tracer != FTRACE_GRAPH || !probes_given(config->graph))
		return 0;
	if (words_open(&words))
		return -ENOMEM;
	vec_for_each(probe, &config->graph->probes) {
		vec_for_each(site, &probe->kernel_sites) {
			bool matches = probe->glob && fnmatch(probe->glob, site->symbol, 0) == 0;
			const char *word = matches ? probe->glob : site->symbol;
			size_t known = written.by_hash.count;

			if (!intern(&written, word))
				return -ENOMEM;
			if (written.by_hash.count > known)
				fprintf(words.out, "%s\n", word);
		}
	}
	return words_set(&words, session, "set_graph_function");
}

/* Line numbers shift when a module is unloaded. If any has, so has the highest: check that one. */
static int check_last_site(const char *file, const struct kernel_site *last)
{
	autofree char *line = NULL, *list = NULL;
	int err;

	if (!last || !last->module)
		return 0;
	line = text_format("%s [%s]", last->symbol, last->module);
	err = line ? tracefs_read(file, &list) : fail_nomem();
	if (err || strstr(list, line))
		return err;
	return fail(EAGAIN, "a module was unloaded while %s was being looked up; try again",
		    last->symbol);
}

/* A line number costs the kernel no search, and picks one copy of a duplicated name. */
static void put_line_numbers(struct words *words, const struct probe_set *set,
			     const struct kernel_site **last)
{
	if (!set)
		return;
	vec_for_each(probe, &set->probes) {
		vec_for_each(site, &probe->kernel_sites) {
			fprintf(words->out, "%" PRIu32 "\n", site->filter_index);
			if (!*last || site->filter_index > (*last)->filter_index)
				*last = site;
		}
	}
}

/* Lists all the sets. */
static int set_functions(const struct session *session, const char *file,
			 const struct probe_set *const *sets, size_t count)
{
	const struct session_file path = session_file(session, file);
	scoped(words_clear) struct words words = {};
	const struct kernel_site *last = NULL;
	int err;

	if (words_open(&words))
		return -ENOMEM;
	for (size_t i = 0; i < count; i++)
		put_line_numbers(&words, sets[i], &last);
	err = words_set(&words, session, path.name);
	if (err)
		return err;
	return check_last_site(path.name, last);
}

/*
 * The monotonic clock is read through the clock source's function, for each record. Where that
 * function can be traced, the tracer would record its own calls of it.
 */
static int find_clock_reader(struct probe_set *set)
{
	static const struct {
		const char *source;
		char *function;
	} readers[] = {
		{ "arch_sys_counter\n", "arch_counter_read" },
		{ "hpet\n", "read_hpet" },
		{ "acpi_pm\n", "acpi_pm_read" },
		{ "xen\n", "xen_clocksource_get_cycles" },
	};
	autofree char *source = NULL;

	if (file_read(CLOCK_SOURCE_PATH, &source, NULL))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++) {
		/* Any other failure means that this kernel cannot trace it. */
		if (strcmp(source, readers[i].source) == 0 &&
		    lookup_kernel_functions(&readers[i].function, 1, 0, set) == -ENOMEM)
			return -ENOMEM;
	}
	return 0;
}

static int set_untraced_functions(const struct session *session)
{
	const struct ftrace_config *config = session->config;
	scoped(probe_set_clear) struct probe_set clock_reader = {};
	const struct probe_set *untraced[] = { config->notrace, &clock_reader };

	if (config->monotonic && !probes_given(config->trace) && find_clock_reader(&clock_reader))
		return -ENOMEM;
	if (!probes_given(config->notrace) && !probes_given(&clock_reader))
		return 0;
	return set_functions(session, "set_ftrace_notrace", untraced, ARRAY_SIZE(untraced));
}

/* -G and -g act only on calls that are traced. The decoder hides those that -T does not name. */
int filters_set_functions(const struct session *session)
{
	const struct ftrace_config *config = session->config;
	const struct probe_set *traced[] = { config->trace, config->graph, config->nograph,
					     config->execve };
	int err = 0;

	if (probes_given(config->trace))
		err = set_functions(session, "set_ftrace_filter", traced, ARRAY_SIZE(traced));
	if (err)
		return err;
	return set_untraced_functions(session);
}

/* function_graph records on every CPU even under -C, since a call can end on any. */
int filters_set_cpus(const struct session *session)
{
	const struct tasks *tasks = session->config->tasks;
	bool narrow = session->config->tracer == FTRACE_FUNCTION && tasks->scope == TASKS_ALL &&
		      tasks->has_cpus;
	char mask[CPUSET_MAX / 32 * 9 + 1], *end = mask;
	struct cpuset cpus = tasks->cpus;
	int err = narrow ? 0 : cpuset_possible(&cpus);

	if (err)
		return err;
	for (int group = cpuset_last(&cpus) / 32; group >= 0; group--)
		end += sprintf(end, end == mask ? "%" PRIx32 : ",%08" PRIx32,
			       (uint32_t)(cpus.words[group / 2] >> group % 2 * 32));
	return session_set(session, "tracing_cpumask", mask);
}

static int record_if(struct session *session, enum record_kind kind, const char *condition)
{
	autofree char *file = text_format("events/%s/filter", layout_event(kind));
	int err = file ? session_set_event(session, kind, true) : fail_nomem();

	if (err)
		return err;
	return session_set(session, file, condition);
}

struct condition {
	char text[128];
};

/*
 * Whether a field names one of ptool's threads. The readers are started one after another, so few
 * other tasks have ids among theirs, and the decoder tells those apart.
 */
static struct condition is_own(const char *field, const struct own_tids *own)
{
	const pid_list *readers = &own->readers;
	struct condition condition;

	snprintf(condition.text, sizeof(condition.text), "%s == %d || (%s >= %d && %s <= %d)",
		 field, own->main, field, readers->items[0], field,
		 readers->items[readers->count - 1]);
	return condition;
}

static int record_own_switches(struct session *session, const struct global_ids *ids)
{
	char text[2 * sizeof(struct condition) + sizeof(" || ")];

	if (!session->config->off_cpu) {
		snprintf(text, sizeof(text), "%s || %s", is_own("prev_pid", &ids->own).text,
			 is_own("next_pid", &ids->own).text);
		return record_if(session, RECORD_SWITCH, text);
	}
	/* All switches are recorded already, or else those of the tasks in set_event_pid. */
	if (!ftrace_filters_events(session->config))
		return 0;
	return task_filter_add_own_events(session, ids);
}

int filters_record_own_work(struct session *session, const struct global_ids *ids)
{
	int err;

	if (session->config->tracer != FTRACE_GRAPH)
		return 0;
	err = record_own_switches(session, ids);
	if (err)
		return err;
	/* These include ptool's own, since it is among the tasks whose events are recorded. */
	if (session->config->wakers)
		return session_set_event(session, RECORD_WAKING, true);
	if (!ftrace_sees_wakeups(session->config))
		return 0;
	return record_if(session, RECORD_WAKING, is_own("pid", &ids->own).text);
}

void filters_note_cost(const struct ftrace_config *config)
{
	if (!probes_given(config->trace) && !config->tasks->command)
		log_note("without -T every kernel function is hooked, so until this run ends all "
			 "processes run several times slower in the kernel, traced or not");
}

/* Under -G it would have to be a root, and the kernel would then trace all that it calls. */
int filters_find_execve(const struct ftrace_config *config, struct probe_set *execve)
{
	static char pattern[] = EXECVE_FUNCTION;

	if (config->tasks->scope != TASKS_COMMAND || !probes_given(config->trace) ||
	    probes_given(config->graph))
		return 0;
	return lookup_kernel_functions(&(char *){ pattern }, 1, 0, execve);
}

bool filters_pass_execve(const struct ftrace_config *config)
{
	if (probes_given(config->graph) ||
	    (probes_given(config->trace) && !probes_given(config->execve)))
		return false;
	if (!config->notrace)
		return true;
	vec_for_each(probe, &config->notrace->probes) {
		vec_for_each(site, &probe->kernel_sites) {
			if (functions_is_execve(site->symbol))
				return false;
		}
	}
	return true;
}
