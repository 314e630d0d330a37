/* Cgroups of the unified hierarchy, by path and by id. */
#include "util/sys/tasks.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <string.h>
#include <sys/vfs.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
#define FILEID_KERNFS 0xfe
#define UNIFIED_PREFIX "0::" /* of its line in /proc/PID/cgroup */

DEFINE_GUARD(endmntent, FILE *)

int cgroup_open_root(void)
{
	guarded(endmntent) FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;

	while (mounts && (mount = getmntent(mounts))) {
		int fd = strcmp(mount->mnt_type, "cgroup2") ? -1
							    : open(mount->mnt_dir, FOLDER_FLAGS);

		if (fd >= 0)
			return fd;
	}
	return fail(ENOENT,
		    "cgroup2 is not mounted; mount it with: mount -t cgroup2 none /sys/fs/cgroup");
}

static int open_if_cgroup(int folder, const char *path)
{
	autoclose int fd = openat(folder, path, FOLDER_FLAGS);
	struct statfs system;

	if (fd < 0 || fstatfs(fd, &system) || system.f_type != CGROUP2_SUPER_MAGIC)
		return -1;
	return take_fd(&fd);
}

int cgroup_open(const char *path)
{
	autoclose int root = cgroup_open_root();
	const char *below;
	int fd;

	if (root < 0)
		return root;
	if (text_starts_with(path, UNIFIED_PREFIX "/"))
		path += strlen(UNIFIED_PREFIX);
	below = path + strspn(path, "/");
	fd = open_if_cgroup(root, *below || !*path ? below : ".");
	if (fd < 0)
		fd = open_if_cgroup(AT_FDCWD, path);
	if (fd < 0)
		return fail(
			ENOENT,
			"no such cgroup; expected a path as in /proc/PID/cgroup, such as /system.slice");
	return fd;
}

static char *path_of_fd(int fd)
{
	char link[64];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return realpath(link, NULL);
}

char *cgroup_path_of(int root, uint64_t id)
{
	union {
		struct file_handle handle;
		char room[sizeof(struct file_handle) + sizeof(id)];
	} request = { .handle = { .handle_bytes = sizeof(id), .handle_type = FILEID_KERNFS } };
	autofree char *top = path_of_fd(root);
	autofree char *path = NULL;
	autoclose int fd = -1;

	memcpy(request.room + sizeof(struct file_handle), &id, sizeof(id));
	fd = open_by_handle_at(root, &request.handle, FOLDER_FLAGS);
	path = fd < 0 ? NULL : path_of_fd(fd);
	if (!top || !path || !text_starts_with(path, top))
		return NULL;
	return strdup(path[strlen(top)] ? path + strlen(top) : "/");
}
