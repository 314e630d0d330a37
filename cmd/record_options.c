#include "cmd/record_options.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/number.h"
#include "util/base/text.h"

#define RING_MAX (UINT64_C(1) << 30)
#define STACK_DEFAULT 8192
#define STACK_MAX 65528 /* the kernel's limit */
#define READ_INTERVAL_MIN_NS NS_PER_MS

enum {
	KEY_READ_INTERVAL = OPTION_KEY_FIRST,
	KEY_CALL_GRAPH,
};

static int parse_events(const char *text, counter_list *events)
{
	int err = counters_parse(PMU_ROOT, text, events);

	if (err == -COUNTERS_NO_INTEL_PT)
		return fail(
			ENODEV,
			"this machine has no Intel PT, which takes an Intel CPU and is off in most virtual machines; sample cycles or cpu-clock instead");
	return err;
}

static int parse_frequency(char *text, uint64_t *frequency)
{
	if (strcasecmp(text_trim(text), "max") != 0)
		return parse_number(text, 1, INT32_MAX, frequency);
	*frequency = SAMPLING_FREQUENCY_MAX;
	return 0;
}

static int parse_ring_size(char *text, uint64_t *bytes)
{
	uint64_t page = getpagesize(), size;
	int err;

	if (!text || !*text_trim(text))
		return 0;
	err = parse_size(text, page, &size);
	if (err)
		return err;
	if (!size || size > RING_MAX)
		return fail(ERANGE, "expected a size up to %s, or a number of pages",
			    format_size(RING_MAX).text);
	for (*bytes = page; *bytes < size;)
		*bytes *= 2;
	return 0;
}

static int parse_ring_sizes(const char *text, struct sampling_options *sampling)
{
	autofree char *copy = strdup(text);
	char *aux = copy;
	int err;

	if (!copy)
		return fail_nomem();
	err = parse_ring_size(strsep(&aux, ","), &sampling->ring_bytes);
	if (err)
		return err;
	err = parse_ring_size(aux, &sampling->aux_bytes);
	if (err)
		return err;
	if (!sampling->ring_bytes && !sampling->aux_bytes)
		return fail(EINVAL, "expected a size such as 8M");
	return 0;
}

static int parse_read_interval(const char *text, uint64_t *ns)
{
	int err = parse_duration(text, NS_PER_MS, ns);

	if (!err && *ns < READ_INTERVAL_MIN_NS)
		return fail(ERANGE, "expected 1 ms or more");
	return err;
}

static int parse_stack_size(const char *text, uint32_t *bytes)
{
	uint64_t size;
	int err = parse_size(text, 1, &size);

	if (err)
		return err;
	if (!size || size > STACK_MAX)
		return fail(ERANGE, "expected a size of 1 to %d bytes", STACK_MAX);
	*bytes = roundup(size, sizeof(uint64_t));
	return 0;
}

static int parse_call_graph(const char *text, struct sampling_options *sampling)
{
	autofree char *copy = strdup(text);
	char *size = copy;
	const char *method;

	if (!copy)
		return fail_nomem();
	method = text_trim(strsep(&size, ","));
	sampling->call_chains = true;
	sampling->stack_bytes = 0;
	if (strcasecmp(method, "fp") == 0 && !size)
		return 0;
	if (strcasecmp(method, "dwarf") != 0)
		return fail(EINVAL, "expected fp, dwarf or dwarf,SIZE");
	sampling->stack_bytes = STACK_DEFAULT;
	return size ? parse_stack_size(size, &sampling->stack_bytes) : 0;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct record_request *request = state->input;
	struct sampling_options *sampling = &request->sampling;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->run;
		return 0;
	case 'e':
		return option_check(parse_events(arg, &sampling->events), "-e", arg);
	case 'F':
		return option_check(parse_frequency(arg, &sampling->frequency), "-F", arg);
	case 'c':
		return option_check(parse_number(arg, 1, INT64_MAX, &sampling->period), "-c", arg);
	case 'g':
		sampling->call_chains = true;
		return 0;
	case KEY_CALL_GRAPH:
		return option_check(parse_call_graph(arg, sampling), "--call-graph", arg);
	case 'm':
		return option_check(parse_ring_sizes(arg, sampling), "-m", arg);
	case 'N':
		request->keeps_no_builds = true;
		return 0;
	case 'o':
		request->path = arg;
		return 0;
	case KEY_READ_INTERVAL:
		return option_check(parse_read_interval(arg, &sampling->read_interval_ns),
				    "--stat-read-interval", arg);
	case ARGP_KEY_END:
		sampling->delayed = request->run.delay_ns;
		if (sampling->frequency && sampling->period)
			return fail(EINVAL, "-F contradicts -c; leave one of them out");
		if (sampling->ring_bytes &&
		    sampling->ring_bytes < 2 * (uint64_t)sampling->stack_bytes)
			return fail(EINVAL, "the ring is too small for stacks of %s; raise -m",
				    format_size(sampling->stack_bytes).text);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp record_argp = {
	.options =
		(const struct argp_option[]){
			{ "event", 'e', "EVENTS", 0,
			  "sample these, or with the N modifier count them (default: cycles)" },
			{ "freq", 'F', "HZ", 0, "samples a second, or max (default: 4000)" },
			{ "count", 'c', "PERIOD", 0, "take a sample every PERIOD events" },
			{ "call-chains", 'g', NULL, 0, "record call chains, by frame pointers" },
			{ "call-graph", KEY_CALL_GRAPH, "fp|dwarf", 0,
			  "record call chains; dwarf[,SIZE] copies SIZE bytes of the stack (default: 8192), and needs no frame pointers" },
			{ "stat-read-interval", KEY_READ_INTERVAL, "MS", 0,
			  "read the N events every MS milliseconds, and not just at the end" },
			{ "mmap-pages", 'm', "SIZE[,AUX]", 0,
			  "ring buffer per CPU, such as 8M, and that for Intel PT" },
			{ "buffer-size", 0, NULL, OPTION_ALIAS },
			{ "no-buildid-cache", 'N', NULL, 0,
			  "do not copy the binaries to ~/.debug" },
			{ "output", 'o', "FILE", 0, "write to FILE (default: perf.data)" },
			{},
		},
	.parser = parse_option,
	.args_doc = "[COMMAND...]",
	.doc = "Take samples into a perf.data, and read counters alongside."
	       "\vExample: ptool record -e cpu-clock,msr/tsc/N --stat-read-interval 10 -a -d 1s",
	.children = (const struct argp_child[]){ { &target_argp, 0, "What to record:" }, {} },
};

int record_request_parse(int argc, char **argv, struct record_request *request)
{
	*request = (struct record_request){ .path = "perf.data" };
	return options_parse(&record_argp, argc, argv, request);
}

void record_request_clear(struct record_request *request)
{
	counters_clear(&request->sampling.events);
	tasks_clear(&request->run.tasks);
}
