#include "util/sys/destination.h"

#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/sys/proc.h"

static int open_stdout(struct destination *destination)
{
	destination->is_stdout = true;
	destination->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	return destination->fd < 0 ? -errno : 0;
}

/* A device such as /dev/null does not count: naming it does not ask for stdout. */
static bool is_behind_stdout(const struct stat *target)
{
	struct stat out;

	return fstat(STDOUT_FILENO, &out) == 0 && out.st_dev == target->st_dev &&
	       out.st_ino == target->st_ino && !S_ISCHR(out.st_mode);
}

int destination_open(struct destination *destination, const char *path)
{
	struct stat target;

	*destination = (struct destination){ .label = path, .fd = -1 };
	if (!path || strcmp(path, "-") == 0) {
		destination->label = "stdout";
		return open_stdout(destination);
	}
	if (stat(path, &target)) {
		if (errno != ENOENT || !*path || text_ends_with(path, "/"))
			return -errno;
		destination->path = strdup(path);
	} else if (is_behind_stdout(&target)) {
		return open_stdout(destination);
	} else if (S_ISREG(target.st_mode)) {
		destination->path = realpath(path, NULL);
	} else {
		destination->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	}
	return destination->path || destination->fd >= 0 ? 0 : -errno;
}

static char *new_draft_path(const char *folder)
{
	unsigned long long nonce = 0;

	if (getrandom(&nonce, sizeof(nonce), GRND_INSECURE) < 0)
		nonce = getpid();
	return text_format("%s/.ptool-%016llx", folder, nonce);
}

int destination_draft(struct destination *destination, enum destination_access access)
{
	mode_t mode = access == DESTINATION_PRIVATE ? S_IRUSR | S_IWUSR : DEFFILEMODE;
	autofree char *copy = strdup(destination->path);
	const char *folder;
	struct stat old;

	if (!copy)
		return -ENOMEM;
	folder = dirname(copy);
	free(destination->draft_path);
	destination->draft_path = new_draft_path(folder);
	if (!destination->draft_path)
		return -ENOMEM;
	destination->fd = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
	/* Network file systems have no nameless files. */
	if (destination->fd < 0 && errno == EOPNOTSUPP) {
		destination->fd = open(destination->draft_path,
				       O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode);
		destination->draft_named = destination->fd >= 0;
	}
	if (destination->fd < 0)
		return -errno;
	if (access == DESTINATION_USUAL && stat(destination->path, &old) == 0 &&
	    old.st_uid == geteuid())
		fchmod(destination->fd, old.st_mode & ACCESSPERMS);
	return 0;
}

int destination_publish(struct destination *destination)
{
	const struct fd_path draft = fd_path(destination->fd);

	if (!destination->draft_named &&
	    linkat(AT_FDCWD, draft.text, AT_FDCWD, destination->draft_path, AT_SYMLINK_FOLLOW))
		return -errno;
	destination->draft_named = true;
	if (rename(destination->draft_path, destination->path))
		return -errno;
	destination->draft_named = false;
	return 0;
}

int destination_fail(const struct destination *destination, int err)
{
	bool full = err == -ENOSPC || err == -EDQUOT;

	return fail(-err, "cannot write to %s: %m; %s another place with -o", destination->label,
		    full ? "free some space, or choose" : "choose");
}

void destination_close(struct destination *destination)
{
	if (destination->draft_named)
		unlink(destination->draft_path);
	close_fd(&destination->fd);
	free(destination->draft_path);
	free(destination->path);
	*destination = (struct destination){ .fd = -1 };
}
