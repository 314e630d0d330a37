#include "util/sys/root.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"

#define DELETED " (deleted)"

bool root_equal(const char *a, const char *b)
{
	struct statx x, y;

	return statx(AT_FDCWD, a, 0, STATX_INO | STATX_MNT_ID, &x) == 0 &&
	       statx(AT_FDCWD, b, 0, STATX_INO | STATX_MNT_ID, &y) == 0 &&
	       x.stx_mnt_id == y.stx_mnt_id && x.stx_ino == y.stx_ino;
}

char *path_cut_deleted(char *path)
{
	if (text_ends_with(path, DELETED))
		path[strlen(path) - strlen(DELETED)] = '\0';
	return path;
}

char *root_locate(int fd)
{
	char link[32], location[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, location, sizeof(location) - 1) < 0)
		return NULL;
	return strdup(path_cut_deleted(location));
}

/* A container's root is at "/" of its namespace. That of a chroot is at the folder's path. */
const char *root_path_within(const char *root, const char *location)
{
	autoclose int folder = open(root, O_PATH | O_CLOEXEC);
	autofree char *top = root_locate(folder);

	if (top && text_starts_with(location, top) && location[strlen(top)] == '/')
		return location + strlen(top);
	return location;
}

static bool is_file(const char *path, int fd)
{
	struct stat a, b;

	return stat(path, &a) == 0 && fstat(fd, &b) == 0 && a.st_dev == b.st_dev &&
	       a.st_ino == b.st_ino;
}

int root_resolve(const char *root, const char *path, char **resolved)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	autoclose int folder = open(root, O_PATH | O_CLOEXEC);
	autoclose int fd = folder < 0 ? -1 : syscall(SYS_openat2, folder, path, &how, sizeof(how));
	autofree char *location = fd < 0 ? NULL : root_locate(fd);

	if (!location)
		return fail(errno, "cannot open %s under %s: %m", path, root);
	/* A path of ptool's own is better, since it outlasts the process. */
	if (is_file(location, fd))
		*resolved = take_ptr(location);
	else
		*resolved = text_format("%s%s", root, root_path_within(root, location));
	return *resolved ? 0 : fail_nomem();
}
