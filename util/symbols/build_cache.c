#include "util/symbols/build_cache.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/scope.h"
#include "util/base/text.h"

/* The cache never takes the last hundredth of a disk. */
#define SPARED_SHARE 100

static const char *home_folder(void)
{
	return getenv("HOME") ?: "";
}

char *build_cache_path(const struct build_id *id, const char *part)
{
	struct build_id_text hex = build_id_format(id);
	const char *home = home_folder();

	if (!id->size || *home != '/')
		return NULL;
	return text_format("%s/.debug/.build-id/%.2s/%s/%s", home, hex.text, hex.text + 2, part);
}

/* In another user's home, root would follow that user's links, and leave folders closed to them. */
bool build_cache_lacks(const struct build_id *id, const char *part)
{
	autofree char *path = build_cache_path(id, part);
	struct stat home;

	return path && access(path, F_OK) != 0 && stat(home_folder(), &home) == 0 &&
	       home.st_uid == geteuid();
}

static int make_parents(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		int err = 0;

		*slash = '\0';
		if (mkdir(path, 0700) && errno != EEXIST)
			err = fail(errno, "cannot make %s: %m", path);
		*slash = '/';
		if (err)
			return err;
	}
	return 0;
}

static int check_room(const char *home, size_t size)
{
	struct statvfs disk;

	if (statvfs(home, &disk) == 0 && disk.f_blocks &&
	    disk.f_bavail < size / disk.f_frsize + disk.f_blocks / SPARED_SHARE)
		return fail(ENOSPC, "the disk of %s is nearly full", home);
	return 0;
}

/* It gets its name only when it is whole. */
static int write_file(const char *path, const void *contents, size_t size)
{
	autofree char *draft = text_format("%s.XXXXXX", path);
	autoclose int fd = draft ? mkostemp(draft, O_CLOEXEC) : -1;
	int err;

	if (fd < 0)
		return fail(errno, "cannot write %s: %m", path);
	err = file_write_all(fd, contents, size);
	if (!err && rename(draft, path))
		err = -errno;
	if (!err)
		return 0;
	unlink(draft);
	return fail(-err, "cannot write %s: %m", path);
}

/* The parts of a build lie in ORIGIN/ID, to which .build-id has a link. */
static int link_folder(const char *origin, const char *hex, char *part_path)
{
	autofree char *target = text_format("../..%s/%s", origin, hex);
	autofree char *link = strndup(part_path, strrchr(part_path, '/') - part_path);
	autofree char *folder = text_format("%s/.debug%s/%s/", home_folder(), origin, hex);
	int err;

	if (!target || !link || !folder)
		return fail_nomem();
	if (access(link, F_OK) == 0)
		return 0;
	err = make_parents(folder);
	if (err)
		return err;
	err = make_parents(link);
	if (err)
		return err;
	/* One may be left that leads nowhere. */
	unlink(link);
	if (symlink(target, link) && errno != EEXIST)
		return fail(errno, "cannot make %s: %m", link);
	return 0;
}

int build_cache_add(const struct build_id *id, const char *origin, const char *part,
		    const void *contents, size_t size)
{
	autofree char *path = build_cache_path(id, part);
	int err;

	if (!path)
		return fail_nomem();
	err = check_room(home_folder(), size);
	if (err)
		return err;
	err = link_folder(origin, build_id_format(id).text, path);
	if (err)
		return err;
	return write_file(path, contents, size);
}
