#include "cmd/latency_options.h"

#include <string.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/number.h"
#include "util/base/text.h"
#include "util/sys/tasks.h"
#include "util/uprobe/resolve.h"

#define INTERVAL_MIN_NS (10 * NS_PER_MS)
#define REPEAT_MAX 1000
#define DEFAULT_LINEAR_ROWS 20

enum {
	KEY_ATTACH = OPTION_KEY_FIRST,
	KEY_KEY,
	KEY_PROG,
	KEY_IF,
	KEY_BY,
	KEY_SHOW,
	KEY_WHY,
	KEY_SLOWEST,
	KEY_SLOWER,
	KEY_REPEAT,
	KEY_BUCKET_RANGE,
	KEY_MIN_LATENCY,
	KEY_MAX_LATENCY,
	KEY_HIDE_EMPTY,
	KEY_TOP,
};

static const struct argp_option option_table[] = {
	{ .doc = "What to time:" },
	{ "trace-funcs", 'T', "FUNCTION", 0,
	  "a kernel function, a glob, or BINARY:FUNCTION; may be repeated" },
	{ "events", 'e', "BEGIN,END", 0,
	  "from one tracepoint or USDT probe to another, or block, runqueue, syscalls or locks; may be repeated" },
	{ "key", KEY_KEY, "EXPR[,EXPR]", 0,
	  "pair the events of the last -e by this value, and not by thread" },
	{ "prog", KEY_PROG, "PROGRAM", 0,
	  "BPF programs: ids, names, tag:HEX, pinned paths, or all" },
	{ "if", KEY_IF, "EXPR", 0, "only calls that pass a test, as in 'ret < 0'" },
	{ .doc = "How:" },
	{ "use-bpf", 'b', NULL, 0, "build the histogram in the kernel, with BPF" },
	{ "attach", KEY_ATTACH, "fentry|kprobe", 0, "use only this kind of BPF probe" },
	{ "repeat", KEY_REPEAT, "N", 0, "run the command N times, and keep each run's figures" },
	{ .doc = "What to show:" },
	{ "why", KEY_WHY, NULL, 0,
	  "where the time of the typical and the slow calls went, and who was to blame" },
	{ "by", KEY_BY, "EXPR,...", 0, "a series per value, as in 'comm,path(file)'" },
	{ "interval", 'i', "TIME", 0, "a result for each TIME, such as 1s" },
	{ "slowest", KEY_SLOWEST, "N", 0, "the N slowest calls, with task and stack" },
	{ "slower", KEY_SLOWER, "TIME", 0, "print each call of TIME or longer, at once" },
	{ "show", KEY_SHOW, "EXPR,...", 0, "values to print with each slow call" },
	{ "use-nsec", 'n', NULL, 0, "rows in nanoseconds" },
	{ "bucket-range", KEY_BUCKET_RANGE, "WIDTH", 0,
	  "linear rows this wide, in us (ns with -n)" },
	{ "min-latency", KEY_MIN_LATENCY, "TIME", 0, "where the linear rows begin" },
	{ "max-latency", KEY_MAX_LATENCY, "TIME", 0, "where the linear rows end" },
	{ "hide-empty", KEY_HIDE_EMPTY, NULL, 0, "leave out the rows without calls" },
	{ "top", KEY_TOP, "N", 0, "of several series, histograms for only the first N, or all" },
	{},
};

static int add_function(struct latency_options *options, char *name)
{
	if (is_user_function(name))
		return vec_push(&options->user_functions, name);
	return vec_push(&options->kernel_functions, name);
}

static int add_pair(struct latency_options *options, const char *events)
{
	struct pair_spec *first = options->pairs.items;

	if (first && !first->events) {
		first->events = events;
		return 0;
	}
	if (options->pairs.count == PAIRS_MAX)
		return fail(E2BIG, "-e '%s': a run times at most %d pairs; give fewer", events,
			    PAIRS_MAX);
	return vec_push(&options->pairs, (struct pair_spec){ events });
}

/* One that comes before any -e waits for the first. */
static int set_key(struct latency_options *options, const char *key)
{
	struct pair_spec *last;

	if (!options->pairs.count && !vec_add(&options->pairs))
		return -ENOMEM;
	last = &options->pairs.items[options->pairs.count - 1];
	if (last->key)
		return fail(
			EINVAL,
			"--key '%s': that pair has a key already; for one at each event, write --key A,B",
			key);
	last->key = key;
	return 0;
}

/* The slow calls of a lone ready-made pair show what tells most about them. */
static int show_by_default(struct latency_options *options)
{
	const struct latency_config *measure = &options->measure;
	const char *terms;

	if (options->expressions.uses[EXPR_SHOW] || (!measure->slowest && !measure->slower_ns) ||
	    options->pairs.count != 1 || options->kernel_functions.count ||
	    options->user_functions.count)
		return 0;
	terms = pair_telling_terms(options->pairs.items);
	return terms ? expr_request_set(&options->expressions, EXPR_SHOW, terms) : 0;
}

static int parse_attach(const char *word, enum attach_method *method)
{
	if (strcasecmp(word, "fentry") == 0)
		*method = ATTACH_FENTRY;
	else if (strcasecmp(word, "kprobe") == 0)
		*method = ATTACH_KPROBE;
	else
		return fail(EINVAL, "expected fentry or kprobe");
	return 0;
}

static int parse_interval(const char *text, uint64_t *ns)
{
	int err = parse_duration(text, NS_PER_SEC, ns);

	if (!err && *ns < INTERVAL_MIN_NS)
		return fail(ERANGE, "expected at least %s", format_duration(INTERVAL_MIN_NS).text);
	return err;
}

static int parse_slowest(const char *text, uint32_t *count)
{
	uint64_t number = 0;
	int err = parse_number(text, 1, LATENCY_SLOWEST_MAX, &number);

	*count = number;
	return err;
}

/* 0 would mean that the option was not given, and no call is shorter than a nanosecond. */
static int parse_slower(const char *text, uint64_t *ns)
{
	int err = parse_duration(text, 0, ns);

	*ns = *ns ?: 1;
	return err;
}

static int parse_top(const char *text, uint64_t *count)
{
	*count = UINT32_MAX;
	if (strcasecmp(text, "all") != 0 && parse_number(text, 0, UINT32_MAX, count))
		return fail(EINVAL, "expected a number of series, or all");
	return 0;
}

static int parse_edge(const struct latency_options *options, const char *name, const char *text,
		      __u64 *ns)
{
	uint64_t value = 0;
	int err = 0;

	if (text)
		err = parse_duration(text, options->nanoseconds ? 1 : NS_PER_US, &value);
	*ns = value;
	if (!err && !options->nanoseconds && value % NS_PER_US)
		err = fail(EINVAL, "expected whole microseconds; add -n for finer rows");
	return option_check(err, name, text);
}

static int choose_linear_rows(struct latency_options *options)
{
	struct linear_scale *linear = &options->measure.linear;
	int err;

	if (!options->bucket_range) {
		if (options->min_latency || options->max_latency)
			return fail(
				EINVAL,
				"--min-latency and --max-latency bound linear rows; add --bucket-range");
		return 0;
	}
	err = parse_edge(options, "--bucket-range", options->bucket_range, &linear->range_ns);
	if (err)
		return err;
	err = parse_edge(options, "--min-latency", options->min_latency, &linear->min_ns);
	if (err)
		return err;
	err = parse_edge(options, "--max-latency", options->max_latency, &linear->max_ns);
	if (err)
		return err;
	if (!linear->range_ns ||
	    linear->range_ns > (INT64_MAX - linear->min_ns) / DEFAULT_LINEAR_ROWS)
		return fail(ERANGE, "--bucket-range '%s': expected a width above zero, such as 10",
			    options->bucket_range);
	if (!options->max_latency)
		linear->max_ns = linear->min_ns + DEFAULT_LINEAR_ROWS * linear->range_ns;
	if (linear->max_ns <= linear->min_ns)
		return fail(ERANGE, "--max-latency '%s': expected more than --min-latency",
			    options->max_latency);
	linear->rows = (linear->max_ns - linear->min_ns - 1) / linear->range_ns + 3;
	if (linear->rows > LINEAR_ROWS_MAX)
		return fail(
			ERANGE,
			"--bucket-range '%s': that makes %llu rows, and the limit is %d; widen it",
			options->bucket_range, linear->rows, LINEAR_ROWS_MAX);
	return 0;
}

static int check_together(struct latency_options *options)
{
	const struct latency_config *measure = &options->measure;
	bool per_task = measure->why || !expr_request_is_empty(&options->expressions) ||
			options->run.tasks.cgroup || measure->slowest || measure->slower_ns;
	bool calls = options->kernel_functions.count || options->user_functions.count ||
		     options->pairs.count;

	if (options->pairs.count && !options->pairs.items->events)
		return fail(EINVAL, "--key pairs two events; name them with -e BEGIN,END");
	if (!calls && !options->programs.count)
		return fail(
			EINVAL,
			"nothing to time; name a function, as in -T vfs_read or -T ./server:handle, or begin with -e syscalls");
	if (options->programs.count && (calls || per_task || measure->attach != ATTACH_ANY))
		return fail(
			EINVAL,
			"--prog does not go with -T, -e, --attach, --why, --if, --by, --cgroup, --slowest or --slower; leave them out");
	if (options->expressions.uses[EXPR_SHOW] && !measure->slowest && !measure->slower_ns)
		return fail(EINVAL,
			    "--show adds values to the slow calls; add --slowest or --slower");
	if (options->repeat && !options->run.tasks.command)
		return fail(EINVAL, "--repeat runs a command again; give one");
	if (options->repeat && options->run.interval_ns)
		return fail(EINVAL, "--repeat does not go with -i; leave one of them out");
	options->use_bpf |= per_task || measure->attach != ATTACH_ANY || options->pairs.count ||
			    options->user_functions.count;
	options->measure.intervals = options->run.interval_ns != 0;
	return choose_linear_rows(options);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct latency_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->run;
		state->child_inputs[1] = &options->buffer_bytes;
		state->child_inputs[2] = &options->output;
		return 0;
	case 'T':
		return add_function(options, text_trim(arg));
	case 'e':
		return add_pair(options, arg);
	case KEY_KEY:
		return set_key(options, arg);
	case KEY_PROG:
		return vec_push(&options->programs, arg);
	case 'b':
		options->use_bpf = true;
		return 0;
	case KEY_ATTACH:
		return option_check(parse_attach(text_trim(arg), &options->measure.attach),
				    "--attach", arg);
	case KEY_REPEAT:
		return option_check(parse_number(arg, 1, REPEAT_MAX, &options->repeat), "--repeat",
				    arg);
	case KEY_IF:
		return expr_request_set(&options->expressions, EXPR_IF, arg);
	case KEY_BY:
		return expr_request_set(&options->expressions, EXPR_BY, arg);
	case KEY_SHOW:
		return expr_request_set(&options->expressions, EXPR_SHOW, arg);
	case KEY_WHY:
		options->measure.why = true;
		/* The causes come last, and empty rows would push the rest off the screen. */
		options->hide_empty = true;
		return 0;
	case 'i':
		return option_check(parse_interval(arg, &options->run.interval_ns), "-i", arg);
	case KEY_SLOWEST:
		return option_check(parse_slowest(arg, &options->measure.slowest), "--slowest",
				    arg);
	case KEY_SLOWER:
		return option_check(parse_slower(arg, &options->measure.slower_ns), "--slower",
				    arg);
	case 'n':
		options->nanoseconds = true;
		return 0;
	case KEY_BUCKET_RANGE:
		options->bucket_range = arg;
		return 0;
	case KEY_MIN_LATENCY:
		options->min_latency = arg;
		return 0;
	case KEY_MAX_LATENCY:
		options->max_latency = arg;
		return 0;
	case KEY_TOP:
		options->top_chosen = true;
		return option_check(parse_top(text_trim(arg), &options->top), "--top", arg);
	case KEY_HIDE_EMPTY:
		options->hide_empty = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int latency_options_parse(int argc, char **argv, struct latency_options *options)
{
	static const struct argp_child children[] = {
		{ &target_cgroup_argp, 0, "Which tasks, and for how long:", 4 },
		{ &buffer_argp, 0, "Without BPF:", 5 },
		{ &output_argp, 0, "Where the result goes:", 6 },
		{},
	};
	static const struct argp argp = {
		option_table,
		parse_option,
		"[COMMAND...]",
		"Show how long each call of a function takes, as a histogram with percentiles."
		"\vExamples:\n"
		"  ptool latency --why -T ext4_sync_file -p PID -d 10s\n"
		"  ptool latency --why -T ./server:handle ./server\n"
		"  ptool latency -e syscalls --if 'ret < 0' --by ret -p PID",
		children,
	};
	int err;

	options->run.kind = RESULT_LATENCY;
	options->output.kind = RESULT_LATENCY;
	err = options_parse(&argp, argc, argv, options);
	if (err)
		return err;
	err = check_together(options);
	if (err)
		return err;
	return show_by_default(options);
}

void latency_options_clear(struct latency_options *options)
{
	tasks_clear(&options->run.tasks);
	vec_free(&options->kernel_functions);
	vec_free(&options->user_functions);
	vec_free(&options->pairs);
	vec_free(&options->programs);
	expr_request_clear(&options->expressions);
}
