#include "util/perf/data/write_place.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"

int place_fail(const struct place *place, int err)
{
	bool full = err == -ENOSPC || err == -EDQUOT;

	return fail(-err, "cannot write to %s: %m; %s another place with -o", place->label,
		    full ? "free some space, or choose" : "choose");
}

/* The command inherits stdout, and must not print into the data. */
static int take_stdout(struct place *place)
{
	place->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	return place->fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0 ? -errno : 0;
}

static bool is_stdout(const struct stat *target)
{
	struct stat out;

	return !fstat(STDOUT_FILENO, &out) && out.st_dev == target->st_dev &&
	       out.st_ino == target->st_ino && !S_ISCHR(out.st_mode);
}

static int choose(struct place *place, const char *path)
{
	struct stat target;

	if (strcmp(path, "-") == 0) {
		place->label = "stdout";
		return take_stdout(place);
	}
	if (stat(path, &target)) {
		if (errno != ENOENT || !*path || text_ends_with(path, "/"))
			return -errno;
		place->path = strdup(path);
	} else if (is_stdout(&target)) {
		return take_stdout(place);
	} else if (!S_ISREG(target.st_mode)) {
		place->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	} else {
		place->path = realpath(path, NULL);
	}
	return place->path || place->fd >= 0 ? 0 : -errno;
}

int place_choose(struct place *place, const char *path)
{
	int err;

	place->label = path;
	err = choose(place, path);
	if (err)
		return place_fail(place, err);
	if (!place->path && isatty(place->fd))
		return fail(EINVAL, "%s is a terminal; pipe it, or name a file with -o",
			    place->label);
	return 0;
}

int place_draft(struct place *place)
{
	autofree char *draft = NULL;

	if (!place->path)
		return 0;
	draft = text_format("%s.XXXXXX", place->path);
	if (!draft)
		return fail_nomem();
	place->fd = mkostemp(draft, O_CLOEXEC);
	if (place->fd < 0)
		return place_fail(place, -errno);
	place->draft = take_ptr(draft);
	return 0;
}

int place_publish(struct place *place)
{
	autofree char *old = NULL;
	struct stat earlier;

	if (!place->path)
		return 0;
	old = text_format("%s.old", place->path);
	if (!old)
		return fail_nomem();
	/* An empty file is not worth the recording that it would push out. */
	if (!stat(place->path, &earlier) && earlier.st_size && rename(place->path, old))
		return fail(errno, "cannot keep %s as %s: %m; choose another place with -o",
			    place->label, old);
	if (rename(place->draft, place->path))
		return place_fail(place, -errno);
	free(take_ptr(place->draft));
	return 0;
}

void place_clear(struct place *place)
{
	if (place->draft)
		unlink(place->draft);
	close_fd(&place->fd);
	free(place->draft);
	free(place->path);
	*place = PLACE_NONE;
}
