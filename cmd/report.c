/* ptool report: what a perf.data file holds. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "cmd/commands.h"
#include "cmd/options.h"
#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/number.h"
#include "util/base/text.h"
#include "util/sys/outfile.h"
#include "util/render/report.h"
#include "util/perf/data/reader.h"
#include "util/perf/replay/replay.h"

#define DEFAULT_INPUT "perf.data"
#define SILENT_PIPE_MS 2000
#define INTERVAL_MAX (86400 * NS_PER_SEC)

/* Binaries that are merely missing get this many lines; a changed one always gets its own. */
#define MISSING_NOTES_MAX 5

enum {
	KEY_STDIO = OPTION_KEY_FIRST,
	KEY_NO_CHILDREN,
	KEY_SOCKET,
	KEY_EVENT,
	KEY_ITRACE,
};

struct request {
	const char *input;
	struct output_options output;
	struct report_options report;
	struct itrace_options itrace;
	bool has_itrace;
	bool dump;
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
	{ "no-children", KEY_NO_CHILDREN, NULL, 0, "accepted for perf's sake" },
	{ "call-graph", 'g', "none", 0, "accepted for perf's sake" },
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

static int check_call_graph(char *text)
{
	if (strcasecmp(text_trim(text), "none") == 0)
		return 0;
	return fail(EINVAL, "the table has no call graphs; use -o FILE.html or --format folded");
}

static int check_request(struct request *request)
{
	struct report_options *report = &request->report;
	enum format format = request->output.format;

	report->wants_stacks = format == FORMAT_HTML || format == FORMAT_FOLDED;
	report->prefers_synthesised = request->has_itrace;
	if (request->dump && format != FORMAT_TEXT)
		return fail(EINVAL, "-D writes only text; leave it out, or use --format text");
	if (request->dump && (report->interval_ns || report->by_socket || request->has_itrace))
		return fail(
			EINVAL,
			"-D lists the records as they are; leave out -I, --socket and --itrace");
	if (report->interval_ns && report->wants_stacks)
		return fail(EINVAL, "-I is not shown in call stacks; use text or JSON");
	if (report->by_socket && format == FORMAT_FOLDED)
		return fail(EINVAL, "--socket is not shown in folded stacks; use another format");
	return 0;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct request *request = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &request->output;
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
	case 'g':
		return option_check(check_call_graph(arg), "-g", arg);
	case KEY_STDIO:
	case KEY_NO_CHILDREN:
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
	       "Formats: text, json, html (a flame graph) and folded.",
	.children = (const struct argp_child[]){ { &output_argp }, {} },
};

/* As with perf, "record -o - | report" needs no -i. A pipe that ends empty is not meant. */
static const char *default_input(void)
{
	struct pollfd in = { .fd = STDIN_FILENO, .events = POLLIN };
	struct stat status;

	if (fstat(in.fd, &status) || !S_ISFIFO(status.st_mode))
		return DEFAULT_INPUT;
	/* Under ssh, or in a script, stdin can be a pipe that no one will ever write to. */
	if (!poll(&in, 1, SILENT_PIPE_MS)) {
		log_note("waiting for a recording on stdin; -i " DEFAULT_INPUT " reads the file");
		poll(&in, 1, -1);
	}
	return in.revents & POLLIN ? "-" : DEFAULT_INPUT;
}

static void ignore_signal(int signal __attribute__((unused)))
{
}

/* Ctrl-C reaches the whole pipeline. The first is for the recorder, whose end then ends the input.
 */
static void outlast_recorder(void)
{
	struct sigaction once = { .sa_handler = ignore_signal,
				  .sa_flags = SA_RESETHAND | SA_RESTART };

	sigaction(SIGINT, &once, NULL);
}

static int open_input(const struct request *request, struct reader *reader)
{
	bool is_stdin = strcmp(request->input, "-") == 0;
	autoclose int fd =
		is_stdin ? dup(STDIN_FILENO) : open(request->input, O_RDONLY | O_CLOEXEC);
	struct stat in, out;

	if (fd < 0 && errno == ENOENT)
		return fail(ENOENT, "no such file; run 'ptool record' first, or name one with -i");
	if (fd < 0 && errno == EACCES)
		return fail(EACCES, "permission denied; report as the user who recorded it");
	if (fd < 0 || fstat(fd, &in))
		return fail(errno, "cannot open it: %m");
	if (isatty(fd))
		return fail(EINVAL, "it is a terminal; pipe a recording in, or name one with -i");
	if (S_ISDIR(in.st_mode))
		return fail(EISDIR, "it is a directory; record without --threads and --kcore");
	if (request->output.path && stat(request->output.path, &out) == 0 &&
	    in.st_dev == out.st_dev && in.st_ino == out.st_ino)
		return fail(EINVAL, "-o would overwrite it; choose another name");
	if (S_ISFIFO(in.st_mode))
		outlast_recorder();
	return reader_open(reader, take_fd(&fd));
}

static void note_reading(const struct reader *reader, const char *name)
{
	if (reader->damage[0])
		log_note("%s: damaged at byte %lu: %s; showing what could be read", name,
			 reader->damage_position, reader->damage);
	if (reader->unfinished)
		log_note("%s: the recording was not finished; showing what was written", name);
	if (reader->unknown_records)
		log_note("%s: %lu records of no known type or event were left out", name,
			 reader->unknown_records);
}

static void note_binaries(const struct report *report)
{
	size_t missing = 0;

	vec_for_each(binary, &report->unresolved) {
		if (binary->changed || ++missing <= MISSING_NOTES_MAX || log_is_verbose())
			log_note("no symbols for %s: %s", binary->path, binary->problem);
	}
	if (missing > MISSING_NOTES_MAX && !log_is_verbose())
		log_note("no symbols for %zu more binaries; -v names them",
			 missing - MISSING_NOTES_MAX);
}

static void note_report(const struct report *report, enum format format)
{
	size_t sampled = 0;

	vec_for_each(event, &report->events)
		sampled += !!event->samples;
	note_binaries(report);
	if (report->lost)
		log_note("%lu samples were lost while recording; a larger -m avoids that",
			 report->lost);
	if (!sampled && !report->counters.totals.count)
		log_note("%s has no samples", report->source);
	if (report->options.by_socket && report->sockets.count && report->sockets.items[0] < 0)
		log_note(
			"socket -1 holds what has no CPU or topology in the file; perf records the CPU with --sample-cpu");
	if (format == FORMAT_FOLDED && sampled > 1 && !report->options.event)
		log_note("these are the stacks of '%s'; --event chooses another",
			 report->main->name);
}

/* Says why the stacks of the main event are shallow, if they are. */
static void note_stacks(const struct report *report, const struct recording *recording)
{
	const struct recorded_event *event;

	if (!report->options.wants_stacks || !report->main)
		return;
	event = recording->events.items[report->main - report->events.items];
	if (event->synthesised)
		return;
	if (!(event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		log_note("the samples have no call chains; record with -g");
	else if (event->attr.exclude_callchain_user && !event->attr.exclude_user)
		log_note("user stacks from DWARF and LBR are not unwound; record with plain -g");
}

/* Damage that leaves nothing to show is a failure. */
static int check_readable(const struct reader *reader, bool found_something)
{
	if (found_something || (!reader->damage[0] && reader->recording.events.count))
		return 0;
	if (!reader->damage[0])
		return fail(EBADMSG, "it ends at byte %lu, before its first event; record again",
			    reader->input.position);
	return fail(EBADMSG, "damaged at byte %lu: %s; no sample could be read",
		    reader->damage_position, reader->damage);
}

static int dump(struct reader *reader, const char *name, FILE *out)
{
	uint64_t start = reader->input.position;
	int err =
		dump_records(reader, out) ?: check_readable(reader, reader->input.position > start);

	if (err)
		return fail_context(err, "%s", name);
	note_reading(reader, name);
	return 0;
}

static int summarise(const struct request *request, struct reader *reader, const char *name,
		     FILE *out)
{
	scoped(report_clear) struct report report = { request->report, .source = name };
	guarded(replay_destroy) struct replay *replay = NULL;
	int err = replay_create(reader, request->has_itrace ? &request->itrace : NULL, &report,
				&replay);

	err = err ?: replay_run(replay);
	err = err ?: check_readable(reader, report.main || report.counters.totals.count);
	if (err)
		return fail_context(err, "%s", name);
	note_reading(reader, name);
	note_report(&report, request->output.format);
	note_stacks(&report, &reader->recording);
	return report_write(out, &report, request->output.format);
}

static int run(struct request *request)
{
	scoped(reader_clear) struct reader reader = READER_NONE;
	guarded(outfile_close) struct outfile *file = NULL;
	int err = outfile_open(request->output.path, OUTFILE_WHOLE, &file);
	const char *name;

	if (err)
		return err;
	request->input = request->input ?: default_input();
	name = strcmp(request->input, "-") == 0 ? "stdin" : request->input;
	err = open_input(request, &reader);
	if (err)
		return fail_context(err, "%s", name);
	err = request->dump ? dump(&reader, name, outfile_stream(file))
			    : summarise(request, &reader, name, outfile_stream(file));
	return err ?: outfile_commit(file);
}

int cmd_report(int argc, char **argv)
{
	struct request request = {
		.output.allowed = REPORT_FORMATS,
		.report = { .keys = { SORT_COMM, SORT_DSO, SORT_SYM }, .key_count = 3 },
	};

	return exit_status(options_parse(&argp, argc, argv, &request) ?:
				   check_request(&request) ?: run(&request));
}
