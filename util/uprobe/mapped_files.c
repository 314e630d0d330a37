#include "util/uprobe/mapped_files.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/symbols/symtab.h"
#include "util/symbols/elf_file.h"
#include "util/sys/tasks.h"
#include "util/uprobe/libraries.h"

struct mapped_file {
	char *path;
	struct elf_file *elf; /* opened on first use */
};

static void mapped_file_destroy(void *value)
{
	struct mapped_file *file = value;

	elf_file_close(file->elf);
	free(file->path);
	free(file);
}

static int add_file(struct mapped_files *files, const char *path)
{
	struct mapped_file *file;
	struct stat status;

	if (stat(path, &status) || map_get(&files->by_inode, status.st_ino))
		return 0;
	file = calloc(1, sizeof(*file));
	if (!file)
		return fail_nomem();
	file->path = strdup(path);
	if (file->path && map_put(&files->by_inode, status.st_ino, file) == 0)
		return 0;
	mapped_file_destroy(file);
	return fail_nomem();
}

int mapped_files_add(struct mapped_files *files, const char *path)
{
	scoped(images_clear) image_list images = {};
	size_t known = files->by_inode.count;
	struct image *image;
	int err = add_file(files, path);

	if (err || files->by_inode.count == known || images_open(&images, NULL, path, path, &image))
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

char *mapped_files_name(struct mapped_files *files, uint64_t inode, uint64_t offset)
{
	struct mapped_file *file = map_get(&files->by_inode, inode);
	autofree char *path = NULL;
	const struct symbol *symbol;

	if (!file || (!file->elf && elf_file_open(NULL, file->path, &file->elf)))
		return strdup("[unknown]");
	symbol = elf_file_symbol_at(file->elf, offset);
	if (symbol)
		return demangle(symbol->name, false) ?: strdup(symbol->name);
	path = realpath(file->path, NULL);
	return text_format("%s+0x%" PRIx64, basename(path ?: file->path), offset);
}

void mapped_files_clear(struct mapped_files *files)
{
	map_clear(&files->by_inode, mapped_file_destroy);
}
