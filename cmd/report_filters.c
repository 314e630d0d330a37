/* The options of "ptool report" that filter samples. */
#include "cmd/report.h"

enum {
	KEY_PID = OPTION_KEY_FIRST,
	KEY_TID,
	KEY_TIME,
};

static const struct argp_option options[] = {
	{ "comm", 'c', "NAMES", 0, "only tasks with these names" },
	{ "comms", 0, NULL, OPTION_ALIAS },
	{ "pid", KEY_PID, "IDS", 0, "only these processes" },
	{ "tid", KEY_TID, "IDS", 0, "only these threads" },
	{ "dsos", 'd', "NAMES", 0, "only code in these binaries" },
	{ "symbols", 'S', "NAMES", 0, "only these functions" },
	{ "time", KEY_TIME, "START,STOP", 0,
	  "only this time, in seconds on the file's clock; or a part, such as 0%-10% or 10%/2" },
	{},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct report_request *request = state->input;
	struct report_filter *filter = &request->report.filter;

	switch (key) {
	case 'c':
		return option_check(filter_parse_names(arg, &filter->comms), "--comm", arg);
	case KEY_PID:
		return option_check(filter_parse_ids(arg, &filter->pids), "--pid", arg);
	case KEY_TID:
		return option_check(filter_parse_ids(arg, &filter->tids), "--tid", arg);
	case 'd':
		return option_check(filter_parse_names(arg, &filter->dsos), "--dsos", arg);
	case 'S':
		return option_check(filter_parse_names(arg, &filter->symbols), "--symbols", arg);
	case KEY_TIME:
		return option_check(filter_parse_times(arg, filter), "--time", arg);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp report_filter_argp = { options, parse };
