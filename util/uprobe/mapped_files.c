#include "util/uprobe/mapped_files.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/sys/tasks.h"
#include "util/uprobe/libraries.h"

/* In the kernel's own encoding of a device. */
#define MINOR_BITS 20

struct mapped_file {
	char *path;
	struct stat status;
	struct elf_file *elf; /* opened on first use */
};

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* The probed file's contents as they were read, which a writer may have replaced since; or NULL. */
static struct elf_file *as_probed(const struct mapped_files *files, const struct stat *status)
{
	vec_for_each(file, &files->probes->files) {
		if (is_same_file(elf_file_status(file->elf), status))
			return elf_file_share(file->elf);
	}
	return NULL;
}

static int add_file(struct mapped_files *files, const char *path)
{
	struct mapped_file *file;
	struct stat status;

	if (stat(path, &status))
		return 0;
	vec_for_each(known, &files->offered) {
		if (is_same_file(&known->status, &status))
			return 0;
	}
	file = vec_add(&files->offered);
	if (!file)
		return -ENOMEM;
	file->elf = as_probed(files, &status);
	file->status = file->elf ? *elf_file_status(file->elf) : status;
	file->path = strdup(path);
	return file->path ? 0 : fail_nomem();
}

int mapped_files_add(struct mapped_files *files, const char *path)
{
	scoped(images_clear) image_list images = {};
	size_t known = files->offered.count;
	struct image *image;
	int err = add_file(files, path);

	if (err || files->offered.count == known || images_open(&images, NULL, path, path, &image))
		return err;
	err = libraries_add_needed(&images, 0, NULL);
	if (err)
		return err;
	vec_for_each(library, &images) {
		err = add_file(files, (*library)->path);
		if (err)
			return err;
	}
	return 0;
}

/* The links in map_files reach even a file that is deleted, or in another mount namespace. */
int mapped_files_add_process(struct mapped_files *files, pid_t pid)
{
	autofree char *folder = text_format("/proc/%d/map_files", tasks_living_thread(pid));
	autoclosedir DIR *links = folder ? opendir(folder) : NULL;
	const struct dirent *link;
	int err = 0;

	while (!err && links && (link = readdir(links))) {
		autofree char *path = text_format("%s/%s", folder, link->d_name);

		if (link->d_name[0] != '.')
			err = path ? add_file(files, path) : fail_nomem();
	}
	return err;
}

static bool is_on_device(const struct stat *status, uint32_t device)
{
	return (major(status->st_dev) << MINOR_BITS | minor(status->st_dev)) == device;
}

/*
 * On overlayfs and btrfs, stat gives another device than the kernel's inode has. There the number
 * and the size must do. Files that share those and their time are views or snapshots of one file.
 */
static struct mapped_file *find_file(struct mapped_files *files, const struct file_place *place)
{
	struct mapped_file *found = NULL;
	bool ambiguous = false;

	vec_for_each(file, &files->offered) {
		const struct stat *status = &file->status;

		if ((uint32_t)status->st_ino != place->inode ||
		    (uint32_t)status->st_size != place->size)
			continue;
		if (is_on_device(status, place->device))
			return file;
		if (found &&
		    memcmp(&found->status.st_mtim, &status->st_mtim, sizeof(status->st_mtim)) != 0)
			ambiguous = true;
		found = file;
	}
	return ambiguous ? NULL : found;
}

char *mapped_files_name_caller(struct mapped_files *files, const struct file_place *place)
{
	struct mapped_file *file = find_file(files, place);
	/* A return address can be the first byte past its function. */
	uint64_t offset = place->offset - 1;
	autofree char *path = NULL;
	const struct symbol *symbol;

	if (!file || (!file->elf && elf_file_open_live(NULL, file->path, &file->elf)))
		return strdup("[unknown]");
	symbol = elf_file_symbol_at(file->elf, offset);
	if (symbol)
		return demangle(symbol->name, false) ?: strdup(symbol->name);
	path = realpath(file->path, NULL);
	return text_format("%s+0x%" PRIx64, basename(path ?: file->path), offset);
}

void mapped_files_clear(struct mapped_files *files)
{
	vec_for_each(file, &files->offered) {
		elf_file_close(file->elf);
		free(file->path);
	}
	vec_free(&files->offered);
}
