#include "cmd/function_options.h"

#include <string.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/number.h"
#include "util/base/text.h"
#include "util/bpf/lookup/lookup.h"

#define DEPTH_MAX 1024

enum {
	KEY_GRAPH_OPTS = 0x1c0
};

static const char filter_letters[FILTER_COUNT] = { 'T', 'N', 'G', 'g' };

/* One word of a list such as "noirqs,depth=3". Only one of the pointers is set. */
struct word {
	const char *name;
	bool *flag;
	uint64_t *time_ns;
	uint32_t *depth;
};

/* As in perf, a flag may be written "tail=1" or "tail=0". */
static int set_word(const struct word *word, const char *value)
{
	uint64_t number = 1;
	int err = 0;

	if (!value && !word->flag)
		return fail(EINVAL, "expected a value, as in %s=5", word->name);
	if (word->time_ns)
		return parse_duration(value, NS_PER_US, word->time_ns);
	if (value)
		err = parse_number(value, 0, word->flag ? 1 : DEPTH_MAX, &number);
	if (word->flag)
		*word->flag = number;
	else
		*word->depth = number;
	return err;
}

static int refuse_word(const struct word *words, const char *name)
{
	char names[160] = "";
	size_t used = 0;

	for (; words->name; words++)
		used += snprintf(names + used, sizeof(names) - used, "%s%s%s", used ? ", " : "",
				 words->name, words->flag ? "" : "=N");
	return fail(EINVAL, "'%s' is unknown; expected any of %s", name, names);
}

static int parse_word(const struct word *words, char *value)
{
	const char *name = text_trim(strsep(&value, "="));

	if (!*name && !value)
		return 0;
	for (const struct word *word = words; word->name; word++) {
		if (strcasecmp(name, word->name) == 0)
			return set_word(word, value);
	}
	return refuse_word(words, name);
}

static int parse_words(const struct word *words, const char *text)
{
	autofree char *copy = strdup(text);
	int err = 0;

	if (!copy)
		return fail_nomem();
	for (char *rest = copy; !err && rest;)
		err = parse_word(words, strsep(&rest, ","));
	return err;
}

static int parse_graph_opts(struct function_options *options, const char *text)
{
	struct ftrace_config *engine = &options->engine;
	const struct word words[] = {
		{ "nosleep-time", &engine->no_sleep_time },
		{ "noirqs", &engine->no_irqs },
		{ "verbose", &options->verbose },
		{ "thresh", .time_ns = &options->threshold_ns },
		{ "depth", .depth = &engine->max_depth },
		{ "tail", &options->tail },
		{ "args", &engine->args },
		{ "retval", &engine->retval },
		{ "retval-hex", &options->hex_values },
		{ "retaddr", &engine->retaddr },
		{},
	};

	options->has_graph_opts = true;
	return parse_words(words, text);
}

int function_options_parse_func_opts(struct function_options *options, const char *text)
{
	const struct word words[] = {
		{ "call-graph", &options->engine.call_graph },
		{ "irq-info", &options->irq_info },
		{},
	};

	options->has_func_opts = true;
	return parse_words(words, text);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct function_options *options = state->input;

	if (key == KEY_GRAPH_OPTS)
		return option_check(parse_graph_opts(options, arg), "--graph-opts", arg);
	for (int i = 0; i < FILTER_COUNT; i++) {
		if (key == filter_letters[i])
			return vec_push(&options->filters[i].patterns, arg);
	}
	return ARGP_ERR_UNKNOWN;
}

const struct argp function_argp = {
	.options =
		(const struct argp_option[]){
			{ "trace-funcs", 'T', "FUNC", 0, "only these functions; globs work" },
			{ "notrace-funcs", 'N', "FUNC", 0, "not these functions" },
			{ "graph-funcs", 'G', "FUNC", 0,
			  "only these functions and what they call" },
			{ "nograph-funcs", 'g', "FUNC", 0,
			  "neither these functions nor what they call" },
			{ "graph-opts", KEY_GRAPH_OPTS, "LIST", 0,
			  "any of nosleep-time, noirqs, verbose, thresh=US, depth=N, tail, args, "
			  "retval, retval-hex, retaddr" },
			{},
		},
	.parser = parse_option,
};

int function_options_resolve(struct function_options *options, const struct tasks *tasks)
{
	struct ftrace_config *engine = &options->engine;

	for (int i = 0; i < FILTER_COUNT; i++) {
		int err;

		if (!function_options_has(options, i))
			continue;
		err = lookup_kernel_functions(options->filters[i].patterns.items,
					      options->filters[i].patterns.count, 0,
					      &options->filters[i].probes);
		if (err)
			return fail_context(err, "-%c", filter_letters[i]);
	}
	engine->tasks = tasks;
	engine->trace = &options->filters[FILTER_TRACE].probes;
	engine->notrace = &options->filters[FILTER_NOTRACE].probes;
	engine->graph = &options->filters[FILTER_GRAPH].probes;
	engine->nograph = &options->filters[FILTER_NOGRAPH].probes;
	engine->retval |= options->hex_values;
	return 0;
}

void function_options_clear(struct function_options *options)
{
	for (int i = 0; i < FILTER_COUNT; i++) {
		vec_free(&options->filters[i].patterns);
		probe_set_clear(&options->filters[i].probes);
	}
}
