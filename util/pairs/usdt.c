/* USDT probes, named as BINARY:NAME or BINARY:PROVIDER:NAME. */
#include "util/pairs/resolve.h"

#include <elf.h>
#include <fnmatch.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/pairs/usdt_arguments.h"
#include "util/probe/suggest.h"
#include "util/uprobe/loader.h"
#include "util/uprobe/resolve.h"

struct usdt_search {
	char *copy; /* of the spec, which the next three point into */
	const char *binary;
	const char *provider; /* or NULL for any */
	const char *name;
	struct user_target target;
	const struct image *image; /* that is being searched */
	size_t found;
	/* To resolve */
	struct suggestions near;
	const char *found_provider;
	struct probe_set *set;
	struct pair_event *event;
	/* To list */
	int (*visit)(void *context, const char *event);
	void *context;
};

static void usdt_search_clear(struct usdt_search *search)
{
	user_target_clear(&search->target);
	free(search->copy);
}

/* Cuts the last part off, and returns it; or NULL. A colon in a folder's name parts nothing. */
static const char *cut_last_part(char *spec)
{
	char *colon = strrchr(spec, ':');

	if (!colon || strchr(colon, '/'))
		return NULL;
	*colon = '\0';
	return text_trim(colon + 1);
}

static int usdt_search_open(struct usdt_search *search, const char *spec, const struct tasks *tasks)
{
	search->copy = strdup(spec);
	if (!search->copy)
		return fail_nomem();
	search->name = cut_last_part(search->copy);
	search->provider = cut_last_part(search->copy);
	search->binary = text_trim(search->copy);
	if (!search->name || !*search->name || !*search->binary)
		return fail(
			EINVAL,
			"'%s' lacks a binary or a probe; expected BINARY:NAME or BINARY:PROVIDER:NAME",
			spec);
	return user_target_find(&search->target, search->binary, tasks);
}

static int search_images(struct usdt_search *search, const image_list *images, usdt_visitor *visit,
			 bool *all_have_it)
{
	*all_have_it = true;
	vec_for_each(image, images) {
		size_t before = search->found;
		int err;

		search->image = *image;
		err = elf_visit_usdt_notes(search->image->elf, visit, search);
		if (err)
			return err;
		*all_have_it &= search->found > before;
	}
	return 0;
}

/* An interpreter such as python3 can be a stub, with all of its probes in a library. */
static int search_target(struct usdt_search *search, usdt_visitor *visit)
{
	bool all_have_it;
	int err = search_images(search, &search->target.named, visit, &all_have_it);

	if (err || all_have_it)
		return err;
	return search_images(search, &search->target.images, visit, &all_have_it);
}

static int add_location(struct usdt_search *search, const struct usdt_note *note)
{
	struct elf_file *elf = search->image->elf;
	const struct usdt_site site = { elf_file_is_linked_for(elf, EM_AARCH64, ELFCLASS64),
					note->address, elf_file_symbols(elf) };
	struct usdt_location location = {}, *added;
	const struct probed_file *file;
	size_t size;

	/* The linker leaves the notes of code that it has discarded. */
	if (!elf_file_bytes_at(elf, note->address, PF_X, &size) ||
	    !elf_file_offset_of(elf, note->address, &location.offset))
		return 0;
	if (note->semaphore &&
	    !elf_file_offset_of(elf, note->semaphore, &location.semaphore_offset))
		return fail(
			ENOTSUP,
			"the semaphore of %s:%s is not in the file, so the kernel cannot set it; put it in the section .probes",
			search->binary, note->name);
	file = probed_file_of(search->set, search->image);
	if (!file)
		return fail_nomem();
	vec_for_each(known, &search->event->locations) {
		if (known->offset == location.offset && strcmp(known->path, file->path) == 0)
			return 0;
	}
	usdt_parse_arguments(note->arguments, &site, &location.arguments);
	search->found++;
	added = vec_add(&search->event->locations);
	if (!added)
		return -ENOMEM;
	*added = location;
	added->path = strdup(file->path);
	return added->path ? 0 : fail_nomem();
}

static int add_if_named(void *context, const struct usdt_note *note)
{
	struct usdt_search *search = context;

	if (search->provider && strcmp(search->provider, note->provider) != 0)
		return 0;
	suggestions_offer(&search->near, note->name, note->name);
	if (strcmp(search->name, note->name) != 0)
		return 0;
	if (search->found && strcmp(search->found_provider, note->provider) != 0)
		return fail(EINVAL,
			    "several providers have a probe '%s'; write %s:%s:%s or %s:%s:%s",
			    note->name, search->binary, search->found_provider, note->name,
			    search->binary, note->provider, note->name);
	search->found_provider = note->provider;
	return add_location(search, note);
}

int usdt_resolve(const char *spec, const struct tasks *tasks, struct probe_set *set,
		 struct pair_event *event)
{
	scoped(usdt_search_clear) struct usdt_search search = { .set = set, .event = event };
	int err = usdt_search_open(&search, spec, tasks);

	if (err)
		return err;
	search.near.typed = search.name;
	err = search_target(&search, add_if_named);
	if (err)
		return err;
	if (!search.found)
		return fail(
			ESRCH, "no such USDT probe: '%s'; %s", spec,
			suggestions_text(&search.near,
					 "'ptool list --events BINARY' shows a binary's probes"));
	return 0;
}

static int list_if_matched(void *context, const struct usdt_note *note)
{
	struct usdt_search *search = context;
	autofree char *spec = NULL;

	if (fnmatch(search->provider ?: "*", note->provider, 0) != 0 ||
	    fnmatch(search->name, note->name, 0) != 0)
		return 0;
	search->found++;
	spec = text_format("%s:%s:%s", search->binary, note->provider, note->name);
	return spec ? search->visit(search->context, spec) : fail_nomem();
}

int usdt_list(const char *spec, int (*visit)(void *context, const char *event), void *context)
{
	scoped(usdt_search_clear) struct usdt_search search = { .visit = visit,
								.context = context };
	int err = usdt_search_open(&search, spec, &(struct tasks){});

	if (err)
		return err;
	return search_target(&search, list_if_matched);
}
