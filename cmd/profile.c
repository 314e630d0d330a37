/* "ptool profile": a table of the time spent in each kernel function. */
#include <inttypes.h>
#include <string.h>

#include "cmd/commands.h"
#include "cmd/function_options.h"
#include "cmd/profile_prog.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/number.h"
#include "util/base/text.h"
#include "util/ftrace/engine.h"
#include "util/model/result_json.h"
#include "util/render/folded.h"
#include "util/render/html/flame.h"
#include "util/render/text/profile.h"
#include "util/stats/function_table.h"
#include "util/sys/outfile.h"

struct profile {
	struct run run;
	struct output_options output;
	struct function_options functions;
	struct profile_prog_options prog;
	bool has_order;
	enum figure order; /* FIGURE_END for the name */
	struct outfile *file;
	struct sink *table;
};

static void profile_clear(struct profile *profile)
{
	sink_destroy(profile->table);
	outfile_close(profile->file);
	profile_prog_options_clear(&profile->prog);
	function_options_clear(&profile->functions);
	tasks_clear(&profile->run.tasks);
}

static int parse_order(const char *name, enum figure *order)
{
	*order = figure_find(name);
	if (*order == FIGURE_END && strcasecmp(name, "name") != 0)
		return fail(EINVAL,
			    "expected total, avg, max, count, name, self, min, p50, p90, p99 "
			    "or p99.9");
	return 0;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct profile *profile = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &profile->functions;
		state->child_inputs[1] = &profile->prog;
		state->child_inputs[2] = &profile->run;
		state->child_inputs[3] = &profile->functions.engine.buffer_bytes;
		state->child_inputs[4] = &profile->output;
		return 0;
	case 's':
		profile->has_order = true;
		return option_check(parse_order(text_trim(arg), &profile->order), "-s", arg);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp profile_argp = {
	.options =
		(const struct argp_option[]){
			{ "sort", 's', "KEY", 0,
			  "total (the default), avg, max, count or name; or self, min or p99, "
			  "which add their column" },
			{},
		},
	.parser = parse_option,
	.args_doc = "[COMMAND...]",
	.doc = "Tabulate the time spent in each kernel function, or with --prog the counters of "
	       "BPF programs. The formats are text, json, html and folded.\v"
	       "Example: ptool profile -s self -G vfs_read cat /etc/hostname",
	.children = (const struct argp_child[]){ { &function_argp },
						 { &profile_prog_argp },
						 { &target_argp },
						 { &buffer_argp },
						 { &output_argp },
						 {} },
};

static int write_result(const struct profile *profile, const struct result *result)
{
	FILE *out = outfile_stream(profile->file);

	switch (profile->output.format) {
	case FORMAT_JSON:
		return json_write_result(out, result);
	case FORMAT_HTML:
		return flame_write_profile(out, result);
	case FORMAT_FOLDED:
		return folded_write(out, &result->stacks);
	default:
		profile_text_write(out, result, profile->order);
		return 0;
	}
}

/* On stderr, so that the table stays as scripts written for perf expect it. */
static void account_for_calls(const struct result *result)
{
	uint64_t missed = 0, unfinished = 0;
	const struct series *most_unfinished = NULL;

	vec_for_each(series, &result->series) {
		missed += series->missed;
		unfinished += series->unfinished;
		if (series->unfinished > (most_unfinished ? most_unfinished->unfinished : 0))
			most_unfinished = series;
	}
	if (result->tracer_cost_ns)
		log_note("tracing cost about %s per call, which inflates small functions and their "
			 "callers",
			 format_duration(result->tracer_cost_ns).text);
	if (missed)
		log_note("calls that were missed, and are not in the times: %" PRIu64, missed);
	if (most_unfinished)
		log_note("calls that never returned, and are not in the times: %" PRIu64
			 ", such as %s",
			 unfinished, most_unfinished->name);
	if (!result->series.count)
		log_note("no call matched; check the functions and the tasks that were chosen");
}

static int deliver(void *context, struct result *result, bool last __attribute__((unused)))
{
	const struct profile *profile = context;
	int err;

	if (result->series.count && ftrace_measure_cost(&result->tracer_cost_ns))
		log_note("cannot measure what tracing costs per call: %s", error_message());
	function_table_sort(result, profile->order);
	err = write_result(profile, result) ?: outfile_commit(profile->file);
	if (!err)
		account_for_calls(result);
	return err;
}

static int profile_functions(struct profile *profile)
{
	guarded(engine_destroy) struct engine *engine = NULL;
	struct ftrace_config *config = &profile->functions.engine;
	const struct function_table_config table = {
		.threshold_ns = profile->functions.threshold_ns,
		.no_sleep_time = config->no_sleep_time,
		.stacks = profile->output.format == FORMAT_HTML ||
			  profile->output.format == FORMAT_FOLDED,
	};
	int err;

	config->task_names = table.stacks;
	config->off_cpu = table.no_sleep_time;
	profile->run.deliver = deliver;
	profile->run.context = profile;
	err = outfile_open(profile->output.path, OUTFILE_WHOLE, &profile->file);
	err = err ?: function_options_resolve(&profile->functions, &profile->run.tasks);
	err = err ?: function_table_create(&table, &profile->table);
	err = err ?: ftrace_engine_create(config, profile->table, &engine);
	return err ?: run_engine(&profile->run, engine);
}

static int profile_programs(struct profile *profile)
{
	const struct function_options *functions = &profile->functions;
	bool mixed =
		profile->has_order || functions->has_graph_opts || functions->engine.buffer_bytes;

	for (int filter = 0; filter < FILTER_COUNT; filter++)
		mixed |= function_options_has(functions, filter);
	if (mixed)
		return fail(EINVAL, "-T, -N, -G, -g, -s, -m and --graph-opts are for kernel "
				    "functions; leave them out with --prog");
	return profile_prog(&profile->prog, &profile->run, &profile->output);
}

int cmd_profile(int argc, char **argv)
{
	scoped(profile_clear) struct profile profile = {
		.run.kind = RESULT_PROFILE,
		.order = FIGURE_TOTAL,
		.output.allowed = FORMAT_BIT(FORMAT_TEXT) | FORMAT_BIT(FORMAT_JSON) |
				  FORMAT_BIT(FORMAT_HTML) | FORMAT_BIT(FORMAT_FOLDED),
	};
	int err = options_parse(&profile_argp, argc, argv, &profile);

	if (err)
		return exit_status(err);
	err = profile.prog.programs.count ? profile_programs(&profile)
					  : profile_functions(&profile);
	return run_exit_status(&profile.run, err);
}
