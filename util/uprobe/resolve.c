#include "util/uprobe/resolve.h"

#include <limits.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/progress.h"
#include "util/base/text.h"
#include "util/sys/proc.h"
#include "util/uprobe/match.h"

struct lookup {
	char *copy; /* of the spec, which the next two point into */
	const char *binary;
	const char *function;
	struct user_target target;
	struct user_matches matches;
};

static void lookup_clear(struct lookup *lookup)
{
	user_matches_clear(&lookup->matches);
	user_target_clear(&lookup->target);
	free(lookup->copy);
}

bool is_user_function(const char *spec)
{
	const char *colon = strchr(spec, ':'), *module = strstr(spec, ":mod:");

	/* A kernel glob may hold [[:digit:]], and a Rust path "::mod::". */
	if (!colon || (colon > spec && colon[-1] == '['))
		return false;
	return module != colon || colon[strlen(":mod:")] == ':';
}

/* A folder's name may have a colon in it, and "operator/" a slash. */
static char *find_separator(char *spec)
{
	char *first = strchr(spec, ':');

	for (char *colon = first; colon && colon[1] != ':'; colon = strchr(colon + 1, ':')) {
		if (!memchr(colon, '/', strcspn(colon + 1, ":") + 1))
			return colon;
	}
	return first;
}

static int look_up(struct lookup *lookup, const char *spec, const struct tasks *tasks)
{
	PROGRESS_STEP(NULL, "looking for %s", spec);
	char *colon;
	int err;

	lookup->copy = strdup(spec);
	if (!lookup->copy)
		return fail_nomem();
	colon = find_separator(lookup->copy);
	if (colon)
		*colon = '\0';
	lookup->binary = text_trim(lookup->copy);
	lookup->function = colon ? text_trim(colon + 1) : "";
	if (!*lookup->binary || !*lookup->function || *lookup->function == ':')
		return fail(
			EINVAL,
			"'%s' lacks a binary or a function; expected BINARY:FUNCTION, as in libc:malloc",
			spec);
	err = user_target_find(&lookup->target, lookup->binary, tasks);
	if (err)
		return err;
	return user_match(&lookup->target, lookup->function, &lookup->matches);
}

static bool same_sites(const struct probe *a, const struct probe *b)
{
	if (a->kind != b->kind || a->user_sites.count != b->user_sites.count)
		return false;
	for (size_t i = 0; i < a->user_sites.count; i++) {
		const struct user_site *x = &a->user_sites.items[i], *y = &b->user_sites.items[i];

		if (x->offset != y->offset || x->role != y->role)
			return false;
	}
	return strcmp(a->path, b->path) == 0;
}

/* Takes the newest probe out again if an earlier one, by whatever name, times the same code. */
static void drop_if_repeated(struct probe_set *set)
{
	struct probe *last = &set->probes.items[set->probes.count - 1];

	for (struct probe *probe = set->probes.items; probe < last; probe++) {
		if (!same_sites(probe, last))
			continue;
		if (!last->from_glob && strcmp(probe->name, last->name) != 0)
			log_note("%s is counted under %s, which is the same code", last->name,
				 probe->name);
		probe->from_glob &= last->from_glob;
		probe_set_drop_last(set);
		return;
	}
}

/* The kernel's name for the file, which changes when that is renamed or deleted; or NULL. */
static char *locate(const struct probed_file *file)
{
	char target[PATH_MAX];
	ssize_t length = readlink(file->path, target, sizeof(target));

	return length < 0 ? NULL : strndup(target, length);
}

const struct probed_file *probed_file_of(struct probe_set *set, const struct image *image)
{
	struct probed_file *file;

	vec_for_each(held, &set->files) {
		if (image_is_file(image, held->path, elf_file_status(held->elf)))
			return held;
	}
	file = vec_add(&set->files);
	if (!file)
		return NULL;
	file->elf = elf_file_share(image->elf);
	snprintf(file->path, sizeof(file->path), "%s",
		 fd_path(elf_file_descriptor(file->elf)).text);
	file->name = strdup(image->name);
	file->location = locate(file);
	return file->name ? file : NULL;
}

/* *path is that of one of the images. */
static int hold_file(struct probe_set *set, const image_list *images, char **path)
{
	struct image **image = images->items;
	const struct probed_file *file;

	while (strcmp((*image)->path, *path) != 0)
		image++;
	file = probed_file_of(set, *image);
	free(*path);
	*path = file ? strdup(file->path) : NULL;
	return *path ? 0 : fail_nomem();
}

/*
 * Makes the probe's paths lead to the very files that were read. A link under /proc/PID would
 * vanish with its process, and a plain path could lead to a rebuilt program, whose offsets differ.
 */
static int hold_files(struct probe_set *set, const image_list *images, struct probe *probe)
{
	int err = hold_file(set, images, &probe->path);

	vec_for_each(site, &probe->user_sites) {
		if (!err && site->path)
			err = hold_file(set, images, &site->path);
	}
	return err;
}

void note_replaced_files(const struct probe_set *set)
{
	vec_for_each(file, &set->files) {
		autofree char *location = locate(file);

		if (location && file->location && strcmp(location, file->location) != 0)
			log_note(
				"%s was replaced or moved during the run; calls in a new file of that name were not timed",
				file->name);
	}
}

static int add_function(const struct lookup *lookup, const struct user_match *function,
			struct probe_set *set)
{
	bool as_typed = !lookup->matches.by_glob && lookup->matches.functions.count == 1;
	autofree char *name =
		text_format("%s:%s", lookup->binary, as_typed ? lookup->function : function->name);
	struct probe *probe = name ? probe_set_add(set, PROBE_USER, name) : NULL;
	int err;

	if (!probe)
		return fail_nomem();
	probe->from_glob = lookup->matches.by_glob;
	err = user_sites_plan(&lookup->target.images, &function->pieces, probe);
	if (!err)
		err = hold_files(set, &lookup->target.images, probe);
	if (!err) {
		drop_if_repeated(set);
		return 0;
	}
	probe_set_drop_last(set);
	if (err != -ENOTSUP)
		return err;
	if (!as_typed)
		return skipped_add(&set->skipped, name, error_message());
	return fail(ENOTSUP, "cannot time %s: %s; time a function near it instead", name,
		    error_message());
}

static int add_functions(const struct lookup *lookup, struct probe_set *set)
{
	struct progress progress = { .total = lookup->matches.functions.count };
	PROGRESS_STEP(&progress, "reading the code of functions");

	vec_for_each(function, &lookup->matches.functions) {
		int err = add_function(lookup, function, set);

		if (err)
			return err;
		progress.done++;
	}
	return 0;
}

int resolve_user_function(const char *spec, const struct tasks *tasks, struct probe_set *set)
{
	scoped(lookup_clear) struct lookup lookup = {};
	size_t skipped = set->skipped.count;
	int err = look_up(&lookup, spec, tasks);

	if (err)
		return err;
	if (lookup.matches.functions.count > USER_FUNCTIONS_MAX)
		return fail(
			E2BIG,
			"'%s' matches %zu functions, and the limit is %d; narrow it, with the help of 'ptool list'",
			spec, lookup.matches.functions.count, USER_FUNCTIONS_MAX);
	err = add_functions(&lookup, set);
	if (err)
		return err;
	if (set->skipped.count - skipped == lookup.matches.functions.count)
		return fail(ENOTSUP, "cannot time anything that '%s' matches: %s", spec,
			    set->skipped.items[skipped].reason);
	return 0;
}

int list_user_functions(const char *spec, int (*visit)(void *context, const char *spec),
			void *context)
{
	scoped(lookup_clear) struct lookup lookup = {};
	int err = look_up(&lookup, spec, &(struct tasks){});

	if (err)
		return err;
	vec_for_each(function, &lookup.matches.functions) {
		autofree char *name = text_format("%s:%s", lookup.binary, function->name);

		if (!name)
			return fail_nomem();
		err = visit(context, name);
		if (err)
			return err;
	}
	return 0;
}
