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

static int open_of_type(int folder, const char *path, long magic)
{
	autoclose int fd = openat(folder, path, FOLDER_FLAGS);
	struct statfs system;

	if (fd < 0 || fstatfs(fd, &system) || system.f_type != magic)
		return -1;
	return take_fd(&fd);
}

/* The path is one from the root of the hierarchy, or else a folder. */
static int open_in_hierarchy(int root, const char *path, long magic)
{
	const char *below = path + strspn(path, "/");
	int fd = open_of_type(root, *below || !*path ? below : ".", magic);

	return fd >= 0 ? fd : open_of_type(AT_FDCWD, path, magic);
}

static bool is_of_version_1(const char *path)
{
	guarded(endmntent) FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;

	while (mounts && (mount = getmntent(mounts))) {
		autoclose int root = -1, fd = -1;

		if (strcmp(mount->mnt_type, "cgroup") != 0)
			continue;
		root = open(mount->mnt_dir, FOLDER_FLAGS);
		fd = open_in_hierarchy(root, path, CGROUP_SUPER_MAGIC);
		if (fd >= 0)
			return true;
	}
	return false;
}

int cgroup_open(const char *path)
{
	autoclose int root = cgroup_open_root();
	int fd;

	if (text_starts_with(path, UNIFIED_PREFIX "/"))
		path += strlen(UNIFIED_PREFIX);
	fd = root < 0 ? root : open_in_hierarchy(root, path, CGROUP2_SUPER_MAGIC);
	if (fd >= 0)
		return fd;
	if (is_of_version_1(path))
		return fail(
			EOPNOTSUPP,
			"that is a cgroup of version 1, and ptool needs cgroup2; give the path after '0::' in /proc/PID/cgroup, or use -p");
	if (root < 0)
		return root;
	return fail(
		ENOENT,
		"no such cgroup; expected a path as in /proc/PID/cgroup, such as /system.slice");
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
