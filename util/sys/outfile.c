#include "util/sys/outfile.h"

#include <poll.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/progress.h"
#include "util/base/text.h"
#include "util/sys/backlog.h"
#include "util/sys/destination.h"

#define STREAM_BUFFER_SIZE (64 * 1024)
#define BACKLOG_BYTES ((size_t)64 << 20)

/*
 * A commit publishes the draft of a regular file, and the next write starts another. A growing file
 * stays open instead, and is cut back to its last commit on closing. A live file stays open and
 * keeps all that reached it.
 */
struct outfile {
	struct destination to;
	enum outfile_mode mode;
	FILE *stream;
	int write_error; /* the first; or 0 */
	bool published; /* it is a growing or a live file, and has its name */
	off_t committed;
	bool piped;
	bool on_terminal;
	struct backlog backlog;
	char buffer[STREAM_BUFFER_SIZE];
};

static int need_draft(struct outfile *file)
{
	return file->to.fd < 0 ? destination_draft(&file->to, DESTINATION_USUAL) : 0;
}

static int send_backlog(struct outfile *file)
{
	bool streams = file->mode == OUTFILE_STREAM || file->mode == OUTFILE_LIVE;

	return backlog_send(&file->backlog, file->to.fd, streams ? BACKLOG_BYTES : 0);
}

static int put(struct outfile *file, const char *data, size_t size)
{
	int err = need_draft(file);

	if (err)
		return err;
	if (!file->piped)
		return file_write_all(file->to.fd, data, size);
	err = backlog_add(&file->backlog, data, size);
	if (err)
		return err;
	return send_backlog(file);
}

static ssize_t write_out(void *cookie, const char *data, size_t size)
{
	struct outfile *file = cookie;

	if (file->write_error)
		return 0;
	/* A pipe's reader can write to the terminal at any time from now on, as a pager does. */
	if (file->on_terminal || file->piped)
		progress_lend_terminal(TERMINAL_RESULTS);
	file->write_error = put(file, data, size);
	if (file->on_terminal && size && data[size - 1] == '\n')
		progress_take_terminal_back(TERMINAL_RESULTS);
	return file->write_error ? 0 : (ssize_t)size;
}

static int open_target(struct outfile *file, const char *path)
{
	struct stat target;
	int err = destination_open(&file->to, path);

	if (err)
		return err;
	if (file->to.path) {
		/* The rename would replace even a file that is read-only. */
		if (eaccess(file->to.path, W_OK) && errno != ENOENT)
			return -errno;
		return need_draft(file);
	}
	if (fstat(file->to.fd, &target))
		return -errno;
	file->piped = S_ISFIFO(target.st_mode) || S_ISSOCK(target.st_mode);
	file->on_terminal = isatty(file->to.fd);
	return 0;
}

static int explain(const struct outfile *file, int err)
{
	if (err == -EINTR)
		return fail(EINTR, "told to end while nobody reads %s, so the rest is dropped",
			    file->to.label);
	return destination_fail(&file->to, err);
}

int outfile_open(const char *path, enum outfile_mode mode, struct outfile **opened)
{
	guarded(outfile_close) struct outfile *file = calloc(1, sizeof(*file));
	int err;

	if (!file)
		return fail_nomem();
	file->mode = mode;
	err = open_target(file, path);
	if (err)
		return explain(file, err);
	file->stream = fopencookie(file, "w", (cookie_io_functions_t){ .write = write_out });
	if (!file->stream)
		return fail_nomem();
	setvbuf(file->stream, file->buffer, _IOFBF, sizeof(file->buffer));
	*opened = take_ptr(file);
	return 0;
}

FILE *outfile_stream(struct outfile *file)
{
	return file->stream;
}

bool outfile_is_terminal(const struct outfile *file)
{
	return file->on_terminal;
}

bool outfile_wants_colour(const struct outfile *file)
{
	return text_wants_colour(file->to.fd);
}

/* With nothing to write, only poll shows that a pipe's reader has gone. */
static bool reader_has_gone(const struct outfile *file)
{
	struct pollfd pipe = { .fd = file->to.fd };

	return !file->to.path && poll(&pipe, 1, 0) == 1 && (pipe.revents & POLLERR);
}

static int publish(struct outfile *file)
{
	int err = destination_publish(&file->to);

	if (err)
		return err;
	file->published = file->mode == OUTFILE_GROWING || file->mode == OUTFILE_LIVE;
	if (!file->published)
		close_fd(&file->to.fd);
	return 0;
}

int outfile_flush(struct outfile *file)
{
	fflush(file->stream);
	if (!file->write_error)
		file->write_error = send_backlog(file);
	if (!file->write_error && reader_has_gone(file))
		file->write_error = -EPIPE;
	if (!file->write_error && file->mode == OUTFILE_LIVE && file->to.path && !file->published)
		file->write_error = publish(file);
	return file->write_error ? explain(file, file->write_error) : 0;
}

static int commit_regular_file(struct outfile *file)
{
	int err = need_draft(file);

	if (err)
		return err;
	/* A growing file is not synced at each record, since that would hold up the run. */
	if (file->published && file->mode == OUTFILE_GROWING)
		return 0;
	/* Some file systems report a full disk only now. */
	if (fdatasync(file->to.fd))
		return -errno;
	return file->published ? 0 : publish(file);
}

int outfile_commit(struct outfile *file)
{
	fflush(file->stream);
	if (!file->write_error)
		file->write_error = backlog_send(&file->backlog, file->to.fd, 0);
	if (!file->write_error && file->to.path)
		file->write_error = commit_regular_file(file);
	if (!file->write_error && file->published)
		file->committed = lseek(file->to.fd, 0, SEEK_CUR);
	return outfile_flush(file);
}

void outfile_close(struct outfile *file)
{
	if (!file)
		return;
	file->write_error = -ECANCELED;
	if (file->stream)
		fclose(file->stream);
	if (file->published && file->mode == OUTFILE_GROWING &&
	    ftruncate(file->to.fd, file->committed))
		log_note("cannot cut the unfinished record off %s: %m", file->to.label);
	destination_close(&file->to);
	backlog_clear(&file->backlog);
	free(file);
}
