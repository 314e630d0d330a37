#include "util/sys/outfile.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/sys/backlog.h"

#define STREAM_BUFFER_SIZE (64 * 1024)
#define BACKLOG_BYTES ((size_t)64 << 20)

/*
 * A regular file is drafted in a nameless one beside it, which not even SIGKILL can leave behind,
 * and renamed into place at a commit. A growing file is then kept, and cut back to its last commit
 * on closing.
 */
struct outfile {
	const char *label;
	enum outfile_mode mode;
	FILE *stream;
	int fd; /* -1 between a commit and the next draft */
	int write_error; /* the first; or 0 */
	char *path; /* of the regular file, through any links; NULL when writing directly */
	char *draft_path; /* the name that the draft has, or will have just before the rename */
	bool draft_named;
	bool published;
	off_t committed;
	bool piped;
	struct backlog backlog;
	char buffer[STREAM_BUFFER_SIZE];
};

static int open_draft(struct outfile *file)
{
	autofree char *copy = strdup(file->path);
	const char *folder = copy ? dirname(copy) : NULL;
	unsigned long long nonce = 0;
	struct stat old;

	free(file->draft_path);
	if (getrandom(&nonce, sizeof(nonce), GRND_INSECURE) < 0)
		nonce = getpid();
	file->draft_path = folder ? text_format("%s/.ptool-%016llx", folder, nonce) : NULL;
	if (!file->draft_path)
		return -ENOMEM;
	file->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
	/* Network file systems have no nameless files. */
	if (file->fd < 0 && errno == EOPNOTSUPP) {
		file->fd = open(file->draft_path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
		file->draft_named = file->fd >= 0;
	}
	if (file->fd < 0)
		return -errno;
	if (stat(file->path, &old) == 0 && old.st_uid == geteuid())
		fchmod(file->fd, old.st_mode & ACCESSPERMS);
	return 0;
}

static int send_backlog(struct outfile *file)
{
	return backlog_send(&file->backlog, file->fd,
			    file->mode == OUTFILE_STREAM ? BACKLOG_BYTES : 0);
}

static ssize_t write_out(void *cookie, const char *data, size_t size)
{
	struct outfile *file = cookie;

	if (!file->write_error && file->fd < 0)
		file->write_error = open_draft(file);
	if (!file->write_error && file->piped)
		file->write_error = backlog_add(&file->backlog, data, size) ?: send_backlog(file);
	else if (!file->write_error)
		file->write_error = file_write_all(file->fd, data, size);
	return file->write_error ? 0 : (ssize_t)size;
}

static bool is_stdout(const struct stat *target)
{
	struct stat out;

	return fstat(STDOUT_FILENO, &out) == 0 && out.st_dev == target->st_dev &&
	       out.st_ino == target->st_ino;
}

static int open_target(struct outfile *file, const char *path)
{
	struct stat target;
	bool exists = path && stat(path, &target) == 0;

	if (path && !exists && (errno != ENOENT || !*path || text_ends_with(path, "/")))
		return -errno;
	if (!path || (exists && is_stdout(&target))) {
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (exists && !S_ISREG(target.st_mode)) {
		file->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	} else {
		if (exists && eaccess(path, W_OK))
			return -errno;
		file->path = exists ? realpath(path, NULL) : strdup(path);
		return file->path ? open_draft(file) : -errno;
	}
	if (file->fd < 0 || fstat(file->fd, &target))
		return -errno;
	file->piped = S_ISFIFO(target.st_mode) || S_ISSOCK(target.st_mode);
	return 0;
}

static int explain(const struct outfile *file, int err)
{
	bool full = err == -ENOSPC || err == -EDQUOT;

	if (err == -EINTR)
		return fail(EINTR, "told to end while nobody reads %s, so the rest is dropped",
			    file->label);
	return fail(-err, "cannot write to %s: %m; %s another place with -o", file->label,
		    full ? "free some space, or choose" : "choose");
}

int outfile_open(const char *path, enum outfile_mode mode, struct outfile **opened)
{
	guarded(outfile_close) struct outfile *file = calloc(1, sizeof(*file));
	int err;

	if (!file)
		return fail_nomem();
	if (path && strcmp(path, "-") == 0)
		path = NULL;
	file->label = path ?: "stdout";
	file->mode = mode;
	file->fd = -1;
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

bool outfile_wants_colour(const struct outfile *file)
{
	return text_wants_colour(file->fd);
}

int outfile_flush(struct outfile *file)
{
	struct pollfd pipe = { .fd = file->fd };

	fflush(file->stream);
	file->write_error = file->write_error ?: send_backlog(file);
	/* With nothing to write, only poll shows that a pipe's reader has gone. */
	if (!file->write_error && !file->path && poll(&pipe, 1, 0) == 1 && (pipe.revents & POLLERR))
		file->write_error = -EPIPE;
	return file->write_error ? explain(file, file->write_error) : 0;
}

static int publish(struct outfile *file)
{
	char link[64];

	if (file->fd < 0) {
		int err = open_draft(file);

		if (err)
			return err;
	}
	/* Some file systems report a full disk only now. */
	if (fdatasync(file->fd))
		return -errno;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", file->fd);
	if (!file->draft_named &&
	    linkat(AT_FDCWD, link, AT_FDCWD, file->draft_path, AT_SYMLINK_FOLLOW))
		return -errno;
	file->draft_named = true;
	if (rename(file->draft_path, file->path))
		return -errno;
	file->draft_named = false;
	file->published = file->mode == OUTFILE_GROWING;
	if (!file->published)
		close_fd(&file->fd);
	return 0;
}

int outfile_commit(struct outfile *file)
{
	fflush(file->stream);
	file->write_error = file->write_error ?: backlog_send(&file->backlog, file->fd, 0);
	if (!file->write_error && file->path && !file->published)
		file->write_error = publish(file);
	if (!file->write_error && file->published)
		file->committed = lseek(file->fd, 0, SEEK_CUR);
	return outfile_flush(file);
}

void outfile_close(struct outfile *file)
{
	if (!file)
		return;
	file->write_error = -ECANCELED;
	if (file->stream)
		fclose(file->stream);
	if (file->published && ftruncate(file->fd, file->committed))
		log_note("cannot cut the unfinished record off %s: %m", file->label);
	if (file->draft_named)
		unlink(file->draft_path);
	close_fd(&file->fd);
	backlog_clear(&file->backlog);
	free(file->draft_path);
	free(file->path);
	free(file);
}
