#include "util/symbols/build_cache.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/interrupt.h"
#include "util/base/progress.h"
#include "util/base/scope.h"
#include "util/base/text.h"

/* The cache grows to a tenth of the space that its disk would have free without it. */
#define FREE_SPACE_SHARE 10

#define PIECE_SIZE ((size_t)4 << 20)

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

/* perf's hard links to installed files take no space of their own. */
static uint64_t bytes_in_cache(void)
{
	autofree char *pattern = text_format("%s/.debug/.build-id/*/*/*", home_folder());
	uint64_t bytes = 0;
	glob_t parts;

	if (!pattern || glob(pattern, GLOB_NOSORT, NULL, &parts))
		return 0;
	for (size_t i = 0; i < parts.gl_pathc; i++) {
		struct stat status;

		if (lstat(parts.gl_pathv[i], &status) == 0 && status.st_nlink == 1)
			bytes += status.st_size;
	}
	globfree(&parts);
	return bytes;
}

/* The folder may be a link to another disk. A file system with no stated size sets no limit. */
static uint64_t measure_room(void)
{
	autofree char *folder = text_format("%s/.debug", home_folder());
	uint64_t used = bytes_in_cache(), limit;
	struct statvfs disk;

	if (!folder || (statvfs(folder, &disk) && statvfs(home_folder(), &disk)) || !disk.f_blocks)
		return UINT64_MAX;
	limit = (disk.f_bavail * disk.f_frsize + used) / FREE_SPACE_SHARE;
	return limit - MIN(limit, used);
}

static bool take_room(struct build_cache_room *room, size_t size)
{
	if (!room->measured)
		room->bytes = measure_room();
	room->measured = true;
	if (size > room->bytes)
		return false;
	room->bytes -= size;
	return true;
}

static int write_in_pieces(int fd, const char *contents, size_t size, const char *origin)
{
	struct progress progress = { .total = size };
	PROGRESS_STEP(&progress, "copying %s to ~/.debug", basename(origin));

	for (size_t done = 0; done < size; done += PIECE_SIZE) {
		int err;

		if (interrupt_is_pending())
			return -EINTR;
		progress.done = done;
		err = file_write_all(fd, contents + done, MIN(size - done, PIECE_SIZE));
		if (err)
			return err;
	}
	return 0;
}

/* It gets its name only when it is whole. */
static int write_file(const char *path, const void *contents, size_t size, const char *origin)
{
	autofree char *draft = text_format("%s.XXXXXX", path);
	autoclose int fd = draft ? mkostemp(draft, O_CLOEXEC) : -1;
	int err;

	if (fd < 0)
		return fail(errno, "cannot write %s: %m", path);
	err = write_in_pieces(fd, contents, size, origin);
	if (!err && rename(draft, path))
		err = -errno;
	if (!err)
		return 0;
	unlink(draft);
	if (err == -EINTR)
		return fail(EINTR, "interrupted");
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

int build_cache_add(struct build_cache_room *room, const struct build_id *id, const char *origin,
		    const char *part, const void *contents, size_t size)
{
	autofree char *path = build_cache_path(id, part);
	int err;

	if (!path)
		return fail_nomem();
	if (!take_room(room, size)) {
		room->refused++;
		return 0;
	}
	err = link_folder(origin, build_id_format(id).text, path);
	if (err)
		return err;
	return write_file(path, contents, size, origin);
}
