#include "util/sys/cgroup.h"

#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <mntent.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/sys/proc.h"
#include "util/sys/thread.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)
#define FILEID_KERNFS 0xfe

/* The kernel gives its first cgroup namespace this fixed inode number. */
#define INITIAL_NAMESPACE 0xeffffffbU

DEFINE_GUARD(endmntent, FILE *)
DEFINE_GUARD(fts_close, FTS *)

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

uint64_t cgroup_own_memory_limit(void)
{
	autoclose int root = cgroup_open_root();
	autofree char *path = root < 0 ? NULL : thread_cgroup(getpid());
	uint64_t lowest = UINT64_MAX;

	while (path) {
		autofree char *file = text_format("%s%s/memory.max", fd_path(root).text, path);
		char *last_slash = strrchr(path, '/');
		int64_t limit;

		/* Without a limit the file has "max", or is not there. */
		if (file && file_read_number(file, &limit) == 0)
			lowest = MIN(lowest, (uint64_t)limit);
		if (!last_slash)
			break;
		*last_slash = '\0';
	}
	return lowest;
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

	if (text_starts_with(path, CGROUP_UNIFIED_PREFIX "/"))
		path += strlen(CGROUP_UNIFIED_PREFIX);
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
	return realpath(fd_path(fd).text, NULL);
}

/* Appends the ids in a cgroup's list. A task of another pid namespace is listed as 0. */
static int add_listed(const char *folder, const char *list, pid_list *pids)
{
	autofree char *path = text_format("%s/%s", folder, list), *text = NULL;
	int err = path ? file_read(path, &text, NULL) : fail_nomem();

	for (char *rest = text; !err && rest;) {
		pid_t pid = strtol(strsep(&rest, "\n"), NULL, 10);

		if (pid)
			err = vec_push(pids, pid);
	}
	return err;
}

static int list_below(const char *path, const char *list, pid_list *pids)
{
	autoclose int top = cgroup_open(path);
	autofree char *start = top < 0 ? NULL : path_of_fd(top);
	guarded(fts_close) FTS *walk = NULL;
	const FTSENT *entry;

	if (top < 0)
		return top;
	if (start)
		walk = fts_open((char *[]){ start, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT,
				NULL);
	if (!walk)
		return fail(errno, "cannot list the cgroup %s: %m", path);
	while ((entry = fts_read(walk))) {
		int err = 0;

		if (entry->fts_info == FTS_D)
			err = add_listed(entry->fts_path, list, pids);
		/* A threaded cgroup lists only threads. Any other failure means that it is gone. */
		if (err == -EOPNOTSUPP)
			err = add_listed(entry->fts_path, "cgroup.threads", pids);
		if (err == -ENOMEM)
			return err;
	}
	return 0;
}

int cgroup_processes(const char *path, pid_list *pids)
{
	return list_below(path, "cgroup.procs", pids);
}

int cgroup_threads(const char *path, pid_list *tids)
{
	return list_below(path, "cgroup.threads", tids);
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

int cgroup_resolve(const char *given, char **path)
{
	autoclose int cgroup = cgroup_open(given);
	autoclose int root = cgroup < 0 ? cgroup : cgroup_open_root();
	struct stat status;

	if (root < 0)
		return root;
	/* A cgroup's id is the number of its folder's inode. */
	*path = fstat(cgroup, &status) ? NULL : cgroup_path_of(root, status.st_ino);
	return *path ? 0 : fail(errno, "cannot find the path of the cgroup %s: %m", given);
}

bool cgroup_in_namespace(void)
{
	struct stat namespace;

	return stat("/proc/self/ns/cgroup", &namespace) == 0 &&
	       namespace.st_ino != INITIAL_NAMESPACE;
}
