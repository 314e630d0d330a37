/* The options of "ptool report", checked against each other. */
#include "cmd/report.h"
#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/number.h"
#include "util/base/text.h"

#define INTERVAL_MAX (86400 * NS_PER_SEC)

enum {
	KEY_STDIO = OPTION_KEY_FIRST,
	KEY_SOCKET,
	KEY_EVENT,
	KEY_ITRACE,
};

static const struct argp_option options[] = {
	{ "input", 'i', "FILE", 0, "read FILE, or - for stdin (default: perf.data)" },
	{ "sort", 's', "KEYS", 0,
	  "rows by any of comm,pid,dso,sym,symoff,cpu,socket (default: comm,dso,sym)" },
	{ "show-nr-samples", 'n', NULL, 0, "show each row's number of samples" },
	{ "socket", KEY_SOCKET, NULL, 0, "give the profile and the counters per socket" },
	{ "interval", 'I', "MS", 0, "give a row per interval: counter rates and top symbols" },
	{ "event", KEY_EVENT, "NAME", 0, "the event that -I and folded stacks show" },
	{ "itrace", KEY_ITRACE, "LETTERS", OPTION_ARG_OPTIONAL,
	  "make samples of an Intel PT trace: y cycles, i instructions, an interval (100i, 10us, 0ns), A approximate, e errors, g call chains" },
	{ "dump-raw-trace", 'D', NULL, 0, "list the records" },
	{ "stdio", KEY_STDIO, NULL, 0, "accepted for perf's sake" },
	{ "force", 'f', NULL, 0, "accepted for perf's sake" },
	{},
};

static int parse_interval(const char *text, uint64_t *ns)
{
	int err = parse_duration(text, NS_PER_MS, ns);

	if (!err && (*ns < NS_PER_US || *ns > INTERVAL_MAX))
		return fail(ERANGE, "expected a time from 1us to 24h");
	return err;
}

static int check_request(struct report_request *request)
{
	struct report_options *report = &request->report;
	enum format format = request->output.format;

	report->wants_stacks = renderer_find(RESULT_REPORT, format)->needs_stacks;
	report->prefers_synthesised = request->has_itrace;
	if (request->dump && format != FORMAT_TEXT)
		return fail(EINVAL, "-D writes only text; leave it out, or use --format text");
	if (request->dump && (report->interval_ns || report->by_socket || request->has_itrace))
		return fail(
			EINVAL,
			"-D lists the records as they are; leave out -I, --socket and --itrace");
	if (request->dump && (report_shows_callers(report) || filter_hides_rows(&report->filter) ||
			      report->filter.times.count))
		return fail(
			EINVAL,
			"-D lists the records as they are; leave out filters, -g and --children");
	if (request->wants_graph && format != FORMAT_TEXT)
		return fail(EINVAL, "-g draws only in text; leave it out, or use --format text");
	if (format != FORMAT_TEXT)
		report->graph = GRAPH_NONE;
	if (report->interval_ns && report_shows_callers(report))
		return fail(EINVAL,
			    "-I shows no callers; leave out -g and --children, or use --time");
	if (report->interval_ns && report->wants_stacks)
		return fail(EINVAL, "-I is not shown in call stacks; use text or JSON");
	if (report->by_socket && (format == FORMAT_FOLDED || format == FORMAT_PPROF))
		return fail(EINVAL,
			    "--socket is not shown in folded stacks or pprof; use another format");
	return 0;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct report_request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = request;
		state->child_inputs[1] = request;
		state->child_inputs[2] = &request->output;
		return 0;
	case 'i':
		request->input = arg;
		return 0;
	case 's':
		return option_check(report_parse_sort(arg, &request->report), "--sort", arg);
	case 'n':
		request->report.show_samples = true;
		return 0;
	case KEY_SOCKET:
		request->report.by_socket = true;
		return 0;
	case 'I':
		return option_check(parse_interval(arg, &request->report.interval_ns), "-I", arg);
	case KEY_EVENT:
		request->report.event = text_trim(arg);
		return 0;
	case KEY_ITRACE:
		request->has_itrace = true;
		return option_check(itrace_parse(arg, &request->itrace), "--itrace", arg ?: "");
	case 'D':
		request->dump = true;
		return 0;
	case KEY_STDIO:
	case 'f':
		return 0;
	case ARGP_KEY_ARG:
		return fail(EINVAL, "unexpected argument '%s'; name the file with -i%s", arg,
			    request->has_itrace ? ", and join --itrace to its letters with =" : "");
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse,
	.doc = "Show the samples and counter readings in a perf.data file.\v"
	       "The html format is a flame graph.",
	.children =
		(const struct argp_child[]){
			{ &report_callers_argp, 0, "Callers:", 1 },
			{ &report_filter_argp, 0, "Filters:", 2 },
			{ &output_argp },
			{},
		},
};

int report_request_parse(int argc, char **argv, struct report_request *request)
{
	int err;

	*request = (struct report_request){
		.output.kind = RESULT_REPORT,
		.report = { .keys = { SORT_COMM, SORT_DSO, SORT_SYM }, .key_count = 3 },
	};
	err = options_parse(&argp, argc, argv, request);
	if (err)
		return err;
	return check_request(request);
}

void report_request_clear(struct report_request *request)
{
	filter_clear(&request->report.filter);
}
