#include "util/uprobe/loader.h"

#include <elf.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/sys/proc.h"
#include "util/sys/root.h"
#include "util/sys/tasks.h"
#include "util/uprobe/libraries.h"

void user_target_clear(struct user_target *target)
{
	images_clear(&target->images);
	vec_free(&target->named);
	free(target->root);
}

/* A file that is no program, or is closed to us, is just not a candidate. */
static int unless_unusable(int err)
{
	return err == -ENOMEM ? err : 0;
}

struct process_scan {
	struct user_target *target;
	pid_t pid;
	const char *root;
};

/* map_files leads to the very file that is mapped, even if an upgrade has replaced it since. */
static int add_mapping(void *context, const struct proc_mapping *mapping)
{
	const struct process_scan *scan = context;
	image_list *images = &scan->target->images;
	const char *file = strchr(mapping->name, '/');
	autofree char *name = NULL;
	struct image *image;
	char link[PATH_MAX];

	if (!file || !(mapping->prot & PROT_EXEC))
		return 0;
	name = strdup(file);
	if (!name)
		return fail_nomem();
	path_cut_deleted(name);
	snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, scan->pid,
		 mapping->start, mapping->end);
	if (images_open(images, scan->root, link, name, &image) == 0)
		return 0;
	return unless_unusable(libraries_open(images, scan->root, name, &image));
}

static int add_process(struct user_target *target, pid_t pid)
{
	autofree char *root = text_format("/proc/%d/root", pid);
	struct process_scan scan = { target, pid, root };
	int err;

	if (!root)
		return fail_nomem();
	err = proc_scan_maps(pid, add_mapping, &scan);
	if (err)
		return err;
	if (!target->root)
		target->root = take_ptr(root);
	return 0;
}

static int add_tasks(struct user_target *target, const struct tasks *tasks)
{
	autofree char *path = NULL;
	struct image *image;
	int err = 0;

	vec_for_each(pid, &tasks->pids) {
		err = add_process(target, tasks_living_thread(*pid));
		if (err)
			return err;
	}
	vec_for_each(tid, &tasks->tids) {
		err = add_process(target, *tid);
		if (err)
			return err;
	}
	if (target->root || !tasks->command || program_find(tasks->command[0], &path))
		return 0;
	err = unless_unusable(images_open(&target->images, NULL, path, path, &image));
	if (err)
		return err;
	/* LD_PRELOAD means nothing to a static program. */
	if (target->images.count && elf_is_static(target->images.items[0]->elf))
		return 0;
	return libraries_add_needed(&target->images, 0, NULL);
}

static int name_file(struct user_target *target, const char *root, const char *path)
{
	struct image *image;
	int err = libraries_open(&target->images, root, path, &image);

	if (err)
		return err;
	return vec_push(&target->named, image);
}

/* With -p, an absolute path is tried under the target's root first. A relative one is ptool's. */
static int find_by_path(struct user_target *target, const char *path)
{
	autofree char *real = realpath(path, NULL), *folder = getcwd(NULL, 0);
	autofree char *joined = text_format(
		"%s/%s", folder ?: "", path + (text_starts_with(path, "./") ? strlen("./") : 0));
	const char *from_here = real ?: joined;
	const char *absolute = *path == '/' ? path : from_here;
	int err = 0;

	vec_for_each(image, &target->images) {
		if (!err && target->root && absolute && strcmp((*image)->name, absolute) == 0)
			err = vec_push(&target->named, *image);
	}
	if (err || target->named.count)
		return err;
	if (target->root && *path == '/') {
		err = name_file(target, target->root, path);
		/* EXDEV: under another root, the kernel follows no link like /proc/PID/exe. */
		if (err != -ENOENT && err != -EXDEV)
			return err;
	}
	return name_file(target, NULL, path);
}

static int find_by_name(struct user_target *target, const char *name)
{
	autofree char *path = NULL;
	int err = 0;

	vec_for_each(image, &target->images) {
		if (!err && library_is_named((*image)->name, name))
			err = vec_push(&target->named, *image);
	}
	if (err || target->named.count)
		return err;
	/* "z" is more likely to be a program that is installed than to be libz. */
	if (program_find(name, &path) == 0 && name_file(target, target->root, path) == 0)
		return 0;
	err = libraries_add_named(&target->images, target->root, name, &target->named);
	if (err || target->named.count)
		return err;
	if (access(name, F_OK) == 0)
		return name_file(target, NULL, name);
	return fail(
		ENOENT,
		"no program or library is named '%s'; give its path, or for a kernel module write FUNCTION:mod:%s",
		name, name);
}

static void drop_repeats(image_list *list)
{
	size_t kept = 0;

	vec_for_each(image, list) {
		size_t i = 0;

		while (i < kept && list->items[i] != *image)
			i++;
		if (i == kept)
			list->items[kept++] = *image;
	}
	list->count = kept;
}

/* Says why there may be no calls. The target has the first in_use images. */
static void note_if_not_loaded(const struct user_target *target, size_t in_use)
{
	const struct image *named = target->named.items[0], *program = target->images.items[0];
	bool is_library = elf_dynamic_string(named->elf, DT_SONAME, 0);

	if (in_use && is_library && elf_is_static(program->elf) && named->number >= in_use)
		log_note(
			"%s is statically linked, so it makes no calls in %s; to time its own copy of a function, write %s:FUNCTION",
			program->name, named->name, program->name);
	else if (target->root && named->number >= in_use)
		log_note("the target has not loaded %s; calls count once it or a child does",
			 named->name);
}

int user_target_find(struct user_target *target, const char *binary, const struct tasks *tasks)
{
	int err = add_tasks(target, tasks);
	size_t in_use = target->images.count;

	if (err)
		return err;
	err = strchr(binary, '/') ? find_by_path(target, binary) : find_by_name(target, binary);
	if (err)
		return err;
	drop_repeats(&target->named);
	vec_for_each(image, &target->named)
		log_verbose("%s is %s", binary, (*image)->path);
	note_if_not_loaded(target, in_use);
	return libraries_add_needed(&target->images, in_use, target->root);
}
