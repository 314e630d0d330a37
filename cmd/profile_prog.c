#include "cmd/profile_prog.h"

#include "util/base/error.h"
#include "util/model/result_json.h"
#include "util/perf/counters/prog_metrics.h"
#include "util/render/text/prog.h"
#include "util/sys/outfile.h"

enum {
	KEY_PROG = 0x1c0
};

struct destination {
	struct outfile *file;
	enum format format;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct profile_prog_options *options = state->input;

	switch (key) {
	case KEY_PROG:
		return vec_push(&options->programs, arg);
	case 'e':
		return option_check(prog_metrics_parse(PMU_ROOT, arg, &options->metrics), "-e",
				    arg);
	case ARGP_KEY_END:
		if (options->metrics.count && !options->programs.count)
			return fail(EINVAL, "-e counts around BPF programs; name one with --prog");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp profile_prog_argp = {
	.options =
		(const struct argp_option[]){
			{ "prog", KEY_PROG, "PROGRAMS", 0,
			  "profile BPF programs: ids, names, tag:HEX, pinned paths, or all" },
			{ "event", 'e', "METRICS", 0,
			  "with --prog, what to count, such as cycles,instructions or cpu-clock" },
			{},
		},
	.parser = parse_option,
};

static int deliver(void *context, struct result *result, bool last __attribute__((unused)))
{
	const struct destination *to = context;
	int err = 0;

	if (to->format == FORMAT_JSON)
		err = json_write_result(outfile_stream(to->file), result);
	else
		prog_text_write(outfile_stream(to->file), result);
	return err ?: outfile_commit(to->file);
}

int profile_prog(struct profile_prog_options *options, struct run *run,
		 const struct output_options *output)
{
	guarded(outfile_close) struct outfile *file = NULL;
	guarded(engine_destroy) struct engine *engine = NULL;
	struct destination to;
	int err = format_choose(output->format_name, output->path,
				FORMAT_BIT(FORMAT_TEXT) | FORMAT_BIT(FORMAT_JSON), &to.format);

	err = err
		      ?: prog_profile_create(&options->programs, &options->metrics, &run->tasks,
					     &engine);
	err = err ?: outfile_open(output->path, OUTFILE_WHOLE, &file);
	if (err)
		return err;
	to.file = file;
	run->kind = RESULT_PROG_PROFILE;
	run->deliver = deliver;
	run->context = &to;
	err = run_engine(run, engine);
	run->context = NULL;
	return err;
}

void profile_prog_options_clear(struct profile_prog_options *options)
{
	vec_free(&options->programs);
	counters_clear(&options->metrics);
}
