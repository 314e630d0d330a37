/* The options of "ptool report" that show callers. */
#include <string.h>

#include "cmd/report.h"
#include "util/base/error.h"
#include "util/base/text.h"

#define GRAPH_PERCENT_DEFAULT 0.5

enum {
	KEY_CHILDREN = OPTION_KEY_FIRST,
	KEY_NO_CHILDREN,
	KEY_INLINE,
	KEY_NO_INLINE,
};

static const struct argp_option options[] = {
	{ "children", KEY_CHILDREN, NULL, 0, "count each sample for its callers too" },
	{ "no-children", KEY_NO_CHILDREN, NULL, 0, "do not, even with -g" },
	{ "call-graph", 'g', "caller|callee|none", OPTION_ARG_OPTIONAL,
	  "draw a graph under each row, from that end of the stacks; add ,PERCENT for the least share of a branch (default: 0.5)" },
	{ "inline", KEY_INLINE, NULL, 0, "show inlined functions as frames (default)" },
	{ "no-inline", KEY_NO_INLINE, NULL, 0, "leave them out" },
	{},
};

static bool parse_percent(const char *word, double *percent)
{
	char *end;

	*percent = strtod(word, &end);
	return end != word && (!*end || strcmp(end, "%") == 0) && *percent >= 0 && *percent <= 100;
}

/* perf's names for what is drawn here anyway. */
static bool is_default(const char *word)
{
	return !*word || strcasecmp(word, "graph") == 0 || strcasecmp(word, "function") == 0 ||
	       strcasecmp(word, "percent") == 0;
}

static int parse_graph(const char *text, struct report_request *request)
{
	struct report_options *report = &request->report;
	autofree char *copy = strdup(text);

	if (!copy)
		return fail_nomem();
	request->no_graph = false;
	for (char *rest = copy; rest;) {
		const char *word = text_trim(strsep(&rest, ","));

		if (strcasecmp(word, "none") == 0)
			request->no_graph = true;
		else if (strcasecmp(word, "caller") == 0)
			report->graph = GRAPH_CALLER;
		else if (strcasecmp(word, "callee") == 0)
			report->graph = GRAPH_CALLEE;
		else if (!is_default(word) && !parse_percent(word, &report->graph_percent))
			return fail(
				EINVAL,
				"expected caller, callee, none or a percentage; for a line per stack use --format folded");
	}
	request->wants_graph = !request->no_graph;
	return 0;
}

/* As in perf, the value of -g may be the next word. */
static const char *graph_value(const char *arg, struct argp_state *state)
{
	if (!arg && state->next < state->argc && state->argv[state->next][0] != '-')
		return state->argv[state->next++];
	return arg ?: "";
}

/* Either of -g and --children brings the other, as perf has both unless it is told otherwise. */
static void settle(struct report_request *request)
{
	struct report_options *report = &request->report;

	if (request->wants_graph && !request->no_children)
		report->children = true;
	if (request->no_graph || !(request->wants_graph || report->children))
		report->graph = GRAPH_NONE;
	else if (!report->graph)
		report->graph = report->children ? GRAPH_CALLER : GRAPH_CALLEE;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct report_request *request = state->input;
	const char *value;

	switch (key) {
	case ARGP_KEY_INIT:
		request->report.graph_percent = GRAPH_PERCENT_DEFAULT;
		return 0;
	case KEY_CHILDREN:
	case KEY_NO_CHILDREN:
		request->report.children = key == KEY_CHILDREN;
		request->no_children = key == KEY_NO_CHILDREN;
		return 0;
	case 'g':
		value = graph_value(arg, state);
		return option_check(parse_graph(value, request), "-g", value);
	case KEY_INLINE:
	case KEY_NO_INLINE:
		request->report.hides_inlined = key == KEY_NO_INLINE;
		return 0;
	case ARGP_KEY_END:
		settle(request);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp report_callers_argp = { options, parse };
