/* ptool report: what a perf.data file holds. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "cmd/commands.h"
#include "cmd/report.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/progress.h"

#define SILENT_PIPE_MS 2000

/*
 * As with perf, "record -o - | report" needs no -i. If stdin is a pipe that closes without a byte,
 * nothing was piped in, so the default file is read.
 */
static const char *default_input(void)
{
	struct pollfd in = { .fd = STDIN_FILENO, .events = POLLIN };
	struct stat status;

	if (fstat(in.fd, &status) || !S_ISFIFO(status.st_mode))
		return REPORT_DEFAULT_INPUT;
	/* Under ssh, or in a script, stdin can be a pipe that no one will ever write to. */
	if (!poll(&in, 1, SILENT_PIPE_MS)) {
		log_note("waiting for a recording on stdin; -i " REPORT_DEFAULT_INPUT
			 " reads the file");
		poll(&in, 1, -1);
	}
	return in.revents & POLLIN ? "-" : REPORT_DEFAULT_INPUT;
}

static void ignore_signal(int signal __attribute__((unused)))
{
}

/*
 * Ctrl-C reaches the whole pipeline. Ignore the first one: it stops the recorder, which then closes
 * the pipe, and the report can be written.
 */
static void ignore_first_interrupt(void)
{
	struct sigaction once = { .sa_handler = ignore_signal,
				  .sa_flags = SA_RESETHAND | SA_RESTART };

	sigaction(SIGINT, &once, NULL);
}

static int open_input(const struct report_request *request, struct reader *reader)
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
	if (request->output.path && stat(request->output.path, &out) == 0 &&
	    in.st_dev == out.st_dev && in.st_ino == out.st_ino)
		return fail(EINVAL, "-o would overwrite it; choose another name");
	if (S_ISFIFO(in.st_mode))
		ignore_first_interrupt();
	return reader_open(reader, take_fd(&fd));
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

static int dump(struct reader *reader, const char *name, struct outfile *file)
{
	PROGRESS_STEP_IF(reader->input.seekable, &reader->input.progress, "reading %s", name);
	uint64_t start = reader->input.position;
	int err = dump_records(reader, outfile_stream(file));

	if (!err)
		err = check_readable(reader, reader->input.position > start);
	if (err)
		return fail_context(err, "%s", name);
	report_note_reading(reader, name);
	return outfile_commit(file);
}

static int summarise(const struct report_request *request, struct reader *reader, const char *name,
		     struct output *output)
{
	/* The recorder at the other end of a pipe has the terminal. */
	PROGRESS_STEP_IF(reader->input.seekable, &reader->input.progress, "reading %s", name);
	const struct itrace_options *itrace = request->has_itrace ? &request->itrace : NULL;
	scoped(report_clear) struct report report = { request->report, .source = name };
	guarded(replay_destroy) struct replay *replay = NULL;
	int err = replay_create(reader, itrace, &report, &replay);

	if (!err)
		err = replay_run(replay);
	if (!err)
		err = check_readable(reader, report.main || report.counters.totals.count);
	if (err)
		return fail_context(err, "%s", name);
	report_note_reading(reader, name);
	report_note_sums(&report, &reader->recording, request->output.format);
	return output_write(output, (struct document){ .report = &report });
}

/* A share of the time takes a first reading of the file. */
static int settle_times(struct report_request *request, const struct reader *opened)
{
	scoped(reader_clear) struct reader reader = READER_NONE;
	uint64_t first, last;
	int err;

	if (!filter_needs_span(&request->report.filter))
		return 0;
	if (!opened->input.seekable || strcmp(request->input, "-") == 0)
		return fail(ESPIPE,
			    "--time in percent needs a file; name one with -i, or give seconds");
	err = open_input(request, &reader);
	if (err)
		return err;
	err = replay_find_span(&reader, &first, &last);
	if (err)
		return err;
	filter_set_span(&request->report.filter, first, last);
	return 0;
}

static int run(struct report_request *request)
{
	const struct output_config config = { RESULT_REPORT, request->output.format,
					      request->output.path };
	scoped(reader_clear) struct reader reader = READER_NONE;
	guarded(output_close) struct output *output = NULL;
	int err = output_open(&config, &output);
	const char *name;

	if (err)
		return err;
	if (!request->input)
		request->input = default_input();
	name = strcmp(request->input, "-") == 0 ? "stdin" : request->input;
	err = open_input(request, &reader);
	if (!err)
		err = settle_times(request, &reader);
	if (err)
		return fail_context(err, "%s", name);
	report_catch_faults(&reader.input);
	if (request->dump)
		return dump(&reader, name, output_file(output));
	return summarise(request, &reader, name, output);
}

int cmd_report(int argc, char **argv)
{
	scoped(report_request_clear) struct report_request request;
	int err = report_request_parse(argc, argv, &request);

	if (!err)
		err = run(&request);
	return exit_status(err);
}
