/* The candidates for an option's value, mostly by what --help calls that value. */
#include <ctype.h>
#include <string.h>

#include "cmd/complete.h"
#include "util/base/error.h"
#include "util/base/text.h"
#include "util/model/metric.h"
#include "util/perf/counters/counter.h"
#include "util/probe/tracepoints.h"
#include "util/render/renderers.h"
#include "util/sys/tasks.h"
#include "util/sys/thread.h"

/* In an option's help, this comes before the words that its value can list. */
#define LIST_MARK "any of "

/* Offers each word of a list such as "a|b" or "a, b=N (default: a)". */
static int offer_words(struct completion *completion, const char *list, const char *suffix)
{
	autofree char *copy = strndup(list, strcspn(list, "("));

	if (!copy)
		return fail_nomem();
	for (char *rest = copy, *word; (word = strsep(&rest, "|, "));) {
		char *equals = strchr(word, '=');

		if (equals)
			equals[1] = '\0';
		if (*word && offer(completion, word, equals ? "" : suffix, NULL))
			return -ENOMEM;
	}
	return 0;
}

static int complete_file(struct completion *completion)
{
	completion->kind = "files";
	return 0;
}

static int complete_format(struct completion *completion)
{
	enum result_kind kind = RESULT_LATENCY;

	while (kind < RESULT_CHECK && strcmp(result_command(kind), completion->subcommand) != 0)
		kind++;
	if (kind == RESULT_PROFILE && given_value(completion, "prog"))
		kind = RESULT_PROG_PROFILE;
	return offer_words(completion, format_names(renderer_formats(kind)).text, " ");
}

static int offer_process(struct completion *completion, pid_t pid)
{
	autofree char *comm = thread_read_file(pid, "comm");
	char id[16];

	if (!comm || !*comm || pid == getpid())
		return 0;
	comm[strlen(comm) - 1] = '\0';
	snprintf(id, sizeof(id), "%d", pid);
	if (isdigit((unsigned char)completion->typed[0]))
		return offer(completion, id, " ", text_make_printable(comm));
	/* -p would take these for two names, or for a path. */
	return !*comm || strpbrk(comm, " ,/") ? 0 : offer(completion, comm, " ", NULL);
}

static int complete_process(struct completion *completion)
{
	scoped(pid_list_clear) pid_list pids = {};
	int err = tasks_all_processes(&pids);

	skip_earlier_items(completion);
	for (size_t i = 0; !err && i < pids.count; i++)
		err = offer_process(completion, pids.items[i]);
	return err;
}

static int complete_metric(struct completion *completion)
{
	skip_earlier_items(completion);
	for (const struct metric *metric = metrics; metric->name; metric++) {
		if (offer(completion, metric->name, "", NULL))
			return -ENOMEM;
	}
	return 0;
}

static int offer_counter(void *completion, const char *name)
{
	return offer(completion, name, "", NULL);
}

static int complete_counter(struct completion *completion)
{
	skip_earlier_items(completion);
	if (counters_list_generic(offer_counter, completion))
		return -ENOMEM;
	return tracepoints_list("*", offer_counter, completion);
}

static int complete_term(struct completion *completion)
{
	return complete_expression(completion, false);
}

static int complete_key(struct completion *completion)
{
	return complete_expression(completion, true);
}

static int complete_tracer(struct completion *completion)
{
	return offer_words(completion, "function_graph|function", " ");
}

static int complete_column(struct completion *completion)
{
	return offer_words(completion, "total|avg|max|count|name|self|min|p99", " ");
}

static const struct {
	const char *value; /* as --help calls it */
	int (*complete)(struct completion *completion);
} kinds[] = {
	{ "FILE", complete_file },	 { "PATH", complete_file },
	{ "FORMAT", complete_format },	 { "PIDS", complete_process },
	{ "FUNC", complete_function },	 { "FUNCTION", complete_function },
	{ "GLOB", complete_function },	 { "BEGIN,END", complete_pair },
	{ "EXPR", complete_term },	 { "EXPR,...", complete_term },
	{ "EXPR[,EXPR]", complete_key }, { "METRICS", complete_metric },
	{ "EVENTS", complete_counter },	 { "TRACER", complete_tracer },
	{ "KEY", complete_column },
};

int complete_value(struct completion *completion, const struct argp_option *option)
{
	const char *list = strstr(option->doc, LIST_MARK);

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (strcmp(kinds[i].value, option->arg) == 0)
			return kinds[i].complete(completion);
	}
	if (strchr(option->arg, '|'))
		return offer_words(completion, option->arg, " ");
	if (list) {
		skip_earlier_items(completion);
		return offer_words(completion, list + strlen(LIST_MARK), "");
	}
	if (strcmp(completion->subcommand, "report") == 0)
		return complete_from_recording(completion, option->name);
	return 0;
}
