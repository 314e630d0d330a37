#include "util/state/rundir.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/progress.h"
#include "util/base/scope.h"

#define LOCK_WAIT_SECONDS 30
#define RETRY_US 10000
#define MAKE_WRITABLE "; ptool records its changes there, so make /run writable"

/* With a limit, because the caller has blocked the signals that would end a wait. */
static int lock_folder(int folder)
{
	PROGRESS_STEP(NULL, "waiting for another ptool to unlock " RUNDIR);
	uint64_t deadline = clock_now_ns() + LOCK_WAIT_SECONDS * NS_PER_SEC;

	while (flock(folder, LOCK_EX | LOCK_NB)) {
		if (errno != EWOULDBLOCK || clock_now_ns() > deadline)
			return fail(errno, "cannot lock " RUNDIR ": %m; is another ptool stopped?");
		usleep(RETRY_US);
	}
	return 0;
}

int rundir_enter(bool create)
{
	autoclose int folder = -1;
	struct stat status;
	int err;

	/* An initramfs may have no /run. If this fails, so does the next step. */
	if (create && access("/run", F_OK))
		mkdir("/run", 0755);
	if (create && mkdir(RUNDIR, S_IRWXU) && errno != EEXIST)
		return fail(errno, "cannot create " RUNDIR ": %m" MAKE_WRITABLE);
	folder = open(RUNDIR, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (folder < 0 && errno != ELOOP && errno != ENOTDIR)
		return fail(errno, "cannot open " RUNDIR ": %m");
	if (folder < 0 || fstat(folder, &status) || status.st_uid != 0 ||
	    (status.st_mode & (S_IRWXG | S_IRWXO)))
		return fail(EPERM, RUNDIR " is not a folder that only root can enter; remove it");
	err = lock_folder(folder);
	if (err)
		return err;
	return take_fd(&folder);
}

int rundir_open(int folder, const char *name, int flags)
{
	autoclose int fd =
		openat(folder, name, flags | O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
		       S_IRUSR | S_IWUSR);
	struct stat status;

	if (fd < 0 && errno != ELOOP)
		return fail(errno, "cannot open " RUNDIR "/%s: %m%s", name,
			    errno == EROFS ? MAKE_WRITABLE : "");
	if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_uid != 0 ||
	    status.st_nlink > 1)
		return fail(EPERM, RUNDIR "/%s is not a plain file of root's; remove it", name);
	return take_fd(&fd);
}

void rundir_remove(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), RUNDIR "/%s", name);
	unlink(path);
}
