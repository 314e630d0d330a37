#include "util/sys/root.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "util/base/error.h"
#include "util/base/map.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/sys/proc.h"
#include "util/sys/tasks.h"

#define DELETED " (deleted)"

/* The same number for the same folder of the same mount; 0 if it can't be reached. */
static uint64_t root_key(const char *root)
{
	struct statx status;

	if (statx(AT_FDCWD, root, AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status))
		return 0;
	return status.stx_mnt_id << 40 ^ status.stx_ino;
}

bool root_equal(const char *a, const char *b)
{
	return root_key(a) == root_key(b);
}

void roots_list_others(root_list *roots)
{
	scoped(pid_list_clear) pid_list all = {};
	uint64_t own = root_key("/");
	struct map seen = {};

	if (tasks_all_processes(&all))
		return;
	vec_for_each(pid, &all) {
		autofree char *root = text_format("/proc/%d/root", *pid);
		uint64_t key = root ? root_key(root) : 0;

		if (!key || key == own || map_get(&seen, key))
			continue;
		if (map_put(&seen, key, root) || vec_push(roots, root))
			break;
		root = NULL;
	}
	map_clear(&seen, NULL);
}

void roots_clear(root_list *roots)
{
	vec_for_each(root, roots)
		free(*root);
	vec_free(roots);
}

char *path_cut_deleted(char *path)
{
	if (text_ends_with(path, DELETED))
		path[strlen(path) - strlen(DELETED)] = '\0';
	return path;
}

char *root_locate(int fd)
{
	char location[PATH_MAX] = "";

	if (readlink(fd_path(fd).text, location, sizeof(location) - 1) < 0)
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
