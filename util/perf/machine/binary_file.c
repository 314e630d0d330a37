/*
 * Finds the file that a recording names: at its path, in a running container, in a process that
 * still has it mapped, in perf's cache, or on debuginfod. It must be the same file or the same
 * build.
 */
#include "util/perf/machine/binary_private.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/symbols/build_cache.h"
#include "util/symbols/debuginfod.h"
#include "util/sys/sys.h"

/* Tries a path, which leads into root unless that is NULL. */
typedef int file_opener(struct binary *binary, const char *root, const char *path);

static int stat_regular(const char *path, struct stat *status)
{
	if (stat(path, status) == 0)
		return S_ISREG(status->st_mode) ? 0 : fail(ENOEXEC, "it is not a regular file");
	if (errno == ENOENT)
		return fail(ENOENT, "it is missing");
	return fail(errno, "%m");
}

static int open_same_build(struct binary *binary, const char *root, const char *path)
{
	guarded(elf_file_close) struct elf_file *elf = NULL;
	struct build_id id = binary_recorded_id(binary);
	struct stat status;
	int err = stat_regular(path, &status);

	if (err)
		return err;
	err = elf_file_open(root, path, &elf);
	if (err)
		return err;
	err = check_build_id(&id, elf_file_build_id(elf));
	if (!err)
		binary->elf = take_ptr(elf);
	return err;
}

/* A device may get another number at the next boot. */
static bool is_recorded_inode(const struct binary *binary, const char *path,
			      const struct stat *status)
{
	const struct binary_identity *identity = &binary->identity;

	if (!identity->device || !recorded_since_boot(binary->owner->recording))
		return identity->inode == status->st_ino;
	return path_is_inode(path, identity->device, identity->inode);
}

/* The oldest recordings have no inodes, and there the time must do. */
static int check_same_file(const struct binary *binary, const char *path, const struct stat *status)
{
	const struct recording *recording = binary->owner->recording;
	bool other_inode = binary->identity.inode && !is_recorded_inode(binary, path, status);
	int64_t then = recording->written_at ?: INT64_MAX;

	if (status->st_mtime > then || (other_inode && status->st_ctime > then))
		return fail(CHANGED, "it has changed since the recording, which has no build id");
	if (other_inode && !recorded_here(recording))
		return fail(CHANGED, "it was recorded on another system, with no build id");
	if (other_inode)
		return fail(CHANGED,
			    "another file had this path, perhaps in a container that is gone");
	return 0;
}

/* A file that is not ELF has no symbols. But a trace can follow its code. */
static void map_image(struct binary *binary, const char *path, size_t size)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	/* Shared, since the kernel plants the breakpoints of uprobes in a private mapping. */
	void *image = fd < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);

	if (image != MAP_FAILED) {
		binary->image = image;
		binary->image_size = size;
	}
}

static int open_same_file(struct binary *binary, const char *root, const char *path)
{
	struct stat status;
	int err = stat_regular(path, &status);

	if (err)
		return err;
	err = check_same_file(binary, path, &status);
	if (err)
		return err;
	err = elf_file_open(root, path, &binary->elf);
	if (err != -ENOEXEC)
		return err;
	if (!binary->image)
		map_image(binary, path, status.st_size);
	return fail(ENOEXEC, "it is not an ELF file");
}

/* The link leads even to a file that has been replaced or deleted. */
static bool open_as_mapped(struct binary *binary, file_opener *open_path)
{
	const struct last_mapping *last = &binary->last_mapping;
	autofree char *link = text_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, last->pid,
					  last->start, last->end);

	return link && open_path(binary, NULL, link) == 0;
}

/* Any process of a container will do, so those that were recorded need not live. */
static bool open_in_container(struct binary *binary, file_opener *open_path)
{
	struct binaries *binaries = binary->owner;

	if (!binaries->roots_listed)
		roots_list_others(&binaries->roots);
	binaries->roots_listed = true;
	vec_for_each(root, &binaries->roots) {
		autofree char *path = NULL;

		if (root_resolve(*root, binary->identity.path, &path) == 0 &&
		    open_path(binary, *root, path) == 0)
			return true;
	}
	return false;
}

static bool open_through_processes(struct binary *binary, file_opener *open_path)
{
	return recorded_here(binary->owner->recording) &&
	       (open_in_container(binary, open_path) || open_as_mapped(binary, open_path));
}

/* Frees path, which may be NULL. */
static bool open_copy(struct binary *binary, char *path)
{
	autofree char *copy = path;

	return copy && open_same_build(binary, NULL, copy) == 0 &&
	       elf_file_set_origin(binary->elf, binary->identity.path) == 0;
}

bool binary_open_cached(struct binary *binary, const char *part)
{
	struct build_id id = binary_recorded_id(binary);

	return open_copy(binary, build_cache_path(&id, part));
}

static bool open_any_of_build(struct binary *binary)
{
	struct build_id id = binary_recorded_id(binary);

	if (open_through_processes(binary, open_same_build) || binary_open_cached(binary, "elf"))
		return true;
	return !binary->owner->local_only &&
	       open_copy(binary, debuginfod_fetch(SERVED_BINARY, &id, binary->identity.path));
}

/* Where the kernel puts build ids in the mappings, one that has none is of a file without one. */
static bool mappings_have_build_ids(const struct recording *recording)
{
	vec_for_each(event, &recording->events) {
		if ((*event)->attr.build_id)
			return true;
	}
	return false;
}

/*
 * The id that a recording lists for a path may be that of the host's file, where this is a
 * container's. So the very inode is better, if it is somewhere else.
 */
static bool open_moved_inode(struct binary *binary)
{
	const char *path = binary->identity.path;
	struct stat status;

	if (!binary->identity.inode ||
	    (stat(path, &status) == 0 && is_recorded_inode(binary, path, &status)))
		return false;
	return open_through_processes(binary, open_same_file);
}

static bool has_build_id(const struct binary *binary)
{
	return binary->identity.build_id.size ||
	       (binary_recorded_id(binary).size &&
		!(binary->identity.inode && mappings_have_build_ids(binary->owner->recording)));
}

int binary_open_file(struct binary *binary)
{
	const char *path = binary->identity.path;
	char reason[256];
	int err;

	if (open_moved_inode(binary))
		return 0;
	if (!has_build_id(binary))
		return open_same_file(binary, NULL, path);
	err = open_same_build(binary, NULL, path);
	if (!err)
		return 0;
	/* What is wrong at its own path says more than the failures of the search. */
	snprintf(reason, sizeof(reason), "%s", error_message());
	if (open_any_of_build(binary))
		return 0;
	return fail(-err, "%s", reason);
}
