/* The libFuzzer target for recordings: any bytes as a perf.data file, through to every output. */
#include "tests/fuzz/input.h"
#include "util/base/clock.h"
#include "util/base/macros.h"
#include "util/render/renderers.h"
#include "util/perf/data/reader.h"
#include "util/perf/replay/replay.h"

static const struct report_options variants[] = {
	{ .keys = { SORT_COMM, SORT_DSO, SORT_SYM }, .key_count = 3, .wants_stacks = true },
	{ .keys = { SORT_PID, SORT_SYMOFF, SORT_CPU }, .key_count = 3, .by_socket = true },
	{ .keys = { SORT_SOCKET },
	  .key_count = 1,
	  .interval_ns = NS_PER_SEC,
	  .show_samples = true },
	{ .keys = { SORT_DSO }, .key_count = 1, .interval_ns = NS_PER_SEC, .by_socket = true },
};

/* Unless a variant has intervals, it also takes one of these. */
static const struct {
	bool children;
	enum graph_order graph;
	bool filters;
} callers[] = { {}, { true, GRAPH_CALLER }, { false, GRAPH_CALLEE }, { true, GRAPH_CALLEE, true } };

static struct report_options choose_options(unsigned int variant, unsigned int extra)
{
	static char *binaries[] = { "stacks", "[unknown]" };
	struct report_options options = variants[variant];

	if (options.interval_ns)
		return options;
	options.children = callers[extra].children;
	options.graph = callers[extra].graph;
	if (callers[extra].filters)
		options.filter.dsos = (filter_names){ binaries, ARRAY_SIZE(binaries) };
	return options;
}

static const char *const traces[] = { NULL, "yi0ns", "y100iAe", "i10usg" };

/* Far more than a real file of this size has, and slow to print. */
#define INTERVALS_SHOWN 1000

static void summarise(struct reader *reader, unsigned int choice, FILE *out)
{
	scoped(report_clear) struct report report = {
		choose_options(choice % ARRAY_SIZE(variants), choice >> 4 & 3), .source = "input"
	};
	const char *letters = traces[choice / ARRAY_SIZE(variants) % ARRAY_SIZE(traces)];
	guarded(replay_destroy) struct replay *replay = NULL;
	const struct document document = { .report = &report };
	struct itrace_options itrace;
	bool has_itrace = letters && itrace_parse(letters, &itrace) == 0;

	if (replay_create(reader, has_itrace ? &itrace : NULL, &report, &replay) ||
	    replay_run(replay) || report.intervals.count > INTERVALS_SHOWN)
		return;
	for (enum format format = FORMAT_TEXT; format <= FORMAT_PPROF; format++)
		renderer_find(RESULT_REPORT, format)->write(out, &document);
}

/* The last byte chooses the options, and stays part of the file. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	scoped(reader_clear) struct reader reader = READER_NONE;
	autofclose FILE *out = fopen("/dev/null", "we");
	unsigned int choice = size ? data[size - 1] : 0;

	if (!out || reader_open(&reader, input_file(data, size)))
		return 0;
	if (choice >> 4 == 0xf)
		dump_records(&reader, out);
	else
		summarise(&reader, choice, out);
	return 0;
}
