#include "util/uprobe/loader.h"

#include <elf.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/macros.h"
#include "util/base/text.h"
#include "util/sys/cgroup.h"
#include "util/sys/proc.h"
#include "util/sys/sys.h"
#include "util/sys/tasks.h"
#include "util/uprobe/libraries.h"

/* Where the programs of a container are, whose PATH may not be ptool's. */
static const char *const program_folders[] = { "/usr/local/sbin", "/usr/local/bin", "/usr/sbin",
					       "/usr/bin",	  "/sbin",	    "/bin" };

void user_target_clear(struct user_target *target)
{
	images_clear(&target->images);
	vec_free(&target->named);
	roots_clear(&target->roots);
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
	bool has_code; /* a kernel thread has none */
};

/* map_files leads to the very file that is mapped, even if an upgrade has replaced it since. */
static int add_mapping(void *context, const struct proc_mapping *mapping)
{
	struct process_scan *scan = context;
	image_list *images = &scan->target->images;
	const char *file = strchr(mapping->name, '/');
	autofree char *name = NULL;
	struct image *image;
	char link[PATH_MAX];

	if (!file || !(mapping->prot & PROT_EXEC))
		return 0;
	scan->has_code = true;
	name = strdup(root_path_within(scan->root, file));
	if (!name)
		return fail_nomem();
	path_cut_deleted(name);
	snprintf(link, sizeof(link), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, scan->pid,
		 mapping->start, mapping->end);
	if (images_open(images, scan->root, link, name, &image) == 0)
		return 0;
	return unless_unusable(libraries_open(images, scan->root, name, &image));
}

static int add_root(struct user_target *target, const char *root)
{
	autofree char *copy = root ? strdup(root) : NULL;

	vec_for_each(known, &target->roots) {
		if (root && *known && root_equal(*known, root))
			return 0;
	}
	if ((root && !copy) || vec_push(&target->roots, copy))
		return fail_nomem();
	copy = NULL;
	return 0;
}

static int add_process(struct user_target *target, pid_t pid)
{
	autofree char *root = text_format("/proc/%d/root", pid);
	struct process_scan scan = { target, pid, root };
	int err;

	if (!root)
		return fail_nomem();
	err = proc_scan_maps(pid, add_mapping, &scan);
	if (err || !scan.has_code)
		return err;
	target->running = true;
	return add_root(target, root);
}

static int add_listed(struct user_target *target, const struct tasks *tasks)
{
	vec_for_each(pid, &tasks->pids) {
		int err = add_process(target, tasks_living_thread(*pid));

		if (err)
			return err;
	}
	vec_for_each(tid, &tasks->tids) {
		int err = add_process(target, *tid);

		if (err)
			return err;
	}
	return 0;
}

static int add_cgroup(struct user_target *target, const char *cgroup)
{
	scoped(pid_list_clear) pid_list pids = {};
	int err = tasks_check_proc();

	if (err)
		return err;
	err = cgroup_processes(cgroup, &pids);
	if (err)
		return err;
	vec_for_each(pid, &pids) {
		if (*pid == getpid())
			continue;
		err = add_process(target, tasks_living_thread(*pid));
		/* It may have exited since it was listed. */
		if (err && err != -ENOENT && err != -ESRCH)
			return err;
	}
	return 0;
}

static int add_command(struct user_target *target, char *const *command)
{
	autofree char *path = NULL;
	struct image *image;
	int err = add_root(target, NULL);

	if (err || !command || program_find(command[0], &path))
		return err;
	err = unless_unusable(images_open(&target->images, NULL, path, path, &image));
	if (err)
		return err;
	/* LD_PRELOAD means nothing to a static program. */
	if (target->images.count && elf_is_static(target->images.items[0]->elf))
		return 0;
	return libraries_add_needed(&target->images, 0, NULL);
}

/* A command that is watched comes first, as the program. It may go on to enter the cgroup. */
static int add_tasks(struct user_target *target, const struct tasks *tasks)
{
	int err = add_listed(target, tasks);

	if (!err && tasks->scope == TASKS_COMMAND)
		err = add_command(target, tasks->command);
	if (!err && tasks->cgroup && tasks->scope != TASKS_LISTED)
		err = add_cgroup(target, tasks->cgroup);
	if (err || target->roots.count)
		return err;
	return add_command(target, tasks->command);
}

/* The files that it needs come too, from the same root. */
static int name_file(struct user_target *target, const char *root, const char *path)
{
	size_t known = target->images.count;
	struct image *image;
	int err = libraries_open(&target->images, root, path, &image);

	if (err)
		return err;
	err = vec_push(&target->named, image);
	if (err)
		return err;
	return libraries_add_needed(&target->images, known, root);
}

static int name_file_in_roots(struct user_target *target, const char *path)
{
	vec_for_each(root, &target->roots) {
		int err = name_file(target, *root, path);

		/* EXDEV: under another root, the kernel follows no link like /proc/PID/exe. */
		if (err && err != -ENOENT && err != -EXDEV)
			return err;
	}
	return 0;
}

/* An absolute path is tried under the target's roots first. A relative one is ptool's. */
static int find_by_path(struct user_target *target, const char *path)
{
	autofree char *real = realpath(path, NULL), *folder = getcwd(NULL, 0);
	autofree char *joined = text_format(
		"%s/%s", folder ?: "", path + (text_starts_with(path, "./") ? strlen("./") : 0));
	const char *from_here = real ?: joined;
	const char *absolute = *path == '/' ? path : from_here;
	int err = 0;

	vec_for_each(image, &target->images) {
		if (!err && target->running && absolute && strcmp((*image)->name, absolute) == 0)
			err = vec_push(&target->named, *image);
	}
	if (!err && !target->named.count && *path == '/')
		err = name_file_in_roots(target, path);
	if (err || target->named.count)
		return err;
	return name_file(target, NULL, path);
}

static bool name_program(struct user_target *target, const char *root, const char *name)
{
	autofree char *found = NULL;

	if (program_find(name, &found) == 0 && name_file(target, root, found) == 0)
		return true;
	for (size_t i = 0; root && i < ARRAY_SIZE(program_folders); i++) {
		autofree char *path = text_format("%s/%s", program_folders[i], name);

		if (path && name_file(target, root, path) == 0)
			return true;
	}
	return false;
}

static int name_installed(struct user_target *target, const char *root, const char *name)
{
	size_t known = target->images.count;
	int err;

	/* "z" is more likely to be a program that is installed than to be libz. */
	if (name_program(target, root, name))
		return 0;
	err = libraries_add_named(&target->images, root, name, &target->named);
	if (err)
		return err;
	return libraries_add_needed(&target->images, known, root);
}

static int find_by_name(struct user_target *target, const char *name)
{
	int err = 0;

	vec_for_each(image, &target->images) {
		if (!err && library_is_named((*image)->name, name))
			err = vec_push(&target->named, *image);
	}
	if (err || target->named.count)
		return err;
	for (size_t i = 0; !err && i < target->roots.count; i++)
		err = name_installed(target, target->roots.items[i], name);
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
	else if (target->running && named->number >= in_use)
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
	if (tasks->cgroup && tasks->scope == TASKS_ALL && !target->running)
		log_note(
			"the cgroup has no process yet, so %s is timed; a container's own copy would not be",
			target->named.items[0]->name);
	return 0;
}
