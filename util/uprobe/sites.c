#include "util/uprobe/sites.h"

#include <elf.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/probe/clones.h"
#include "util/uprobe/branches.h"
#include "util/uprobe/walk.h"

#define CALLERS_MAX 64

static int add_entry(struct walk *walk, struct code_location start, enum entry_rank rank)
{
	struct walk_entry entry = { start, .rank = rank };
	int err;

	if (walk_entry_at(walk, start.image, start.address))
		return 0;
	err = entry_find_probeable(&entry);
	if (err)
		return err;
	return vec_push(&walk->entries, entry);
}

static enum entry_rank rank_of(const struct symbol *symbol)
{
	if (is_split_part(symbol->name))
		return ENTRY_SPLIT;
	if (symbol->old_version ||
	    (text_starts_with(symbol->name, "_Z") && text_ends_with(symbol->name, "D0Ev")))
		return ENTRY_WRAPPER;
	return ENTRY_BODY;
}

/* An IFUNC's symbol is its resolver, which runs once. Only the code that it picks gets calls. */
static int add_piece(struct walk *walk, const struct user_piece *piece)
{
	struct code_location start = { piece->image, piece->symbol->address };
	scoped(location_list_clear) location_list choices = {};
	int err;

	if (walk->is_go)
		return add_entry(walk, start, ENTRY_BODY);
	if (is_cold_part(piece->symbol->name))
		return walk_add_region(walk, start);
	if (piece->symbol->type != STT_GNU_IFUNC)
		return add_entry(walk, start, rank_of(piece->symbol));
	err = walk_ifunc_choices(start, &choices);
	if (err)
		return err;
	if (!choices.count)
		return fail(ENOTSUP,
			    "it is an IFUNC that picks code outside its file, such as the vDSO's");
	vec_for_each(choice, &choices) {
		err = add_entry(walk, *choice, ENTRY_BODY);
		if (err)
			return err;
	}
	return 0;
}

static const struct go_function *go_function_of(const struct user_piece *piece)
{
	return go_function_at(&piece->image->go, piece->symbol->address);
}

/* A Go wrapper that has the name of the function that it calls would count each call again. */
static bool wraps_other_piece(const piece_list *pieces, const struct user_piece *piece)
{
	const struct go_function *own = go_function_of(piece);

	if (!own || !own->is_wrapper)
		return false;
	vec_for_each(other, pieces) {
		const struct go_function *function = go_function_of(other);

		if (other->image == piece->image && function && !function->is_wrapper)
			return true;
	}
	return false;
}

static int add_entry_sites(struct walk *walk)
{
	vec_for_each(entry, &walk->entries) {
		int err = entry_make_cheaper(walk, entry);

		if (err)
			return err;
		err = walk_add_site(walk,
				    (struct code_location){ entry->start.image, entry->probed },
				    USER_ENTRY);
		if (err)
			return err;
	}
	return 0;
}

/* Where Go's runtime begins to leave calls without a return, and where it changes goroutines. */
static int add_go_runtime_sites(struct walk *walk, struct image *image)
{
	static const struct {
		const char *name;
		enum user_site_role role;
	} functions[] = {
		{ "runtime.gopanic", USER_PANIC },	{ "runtime.Goexit", USER_PANIC },
		{ "runtime.park_m", USER_PARK },	{ "runtime.preemptPark", USER_PARK },
		{ "runtime.goschedImpl", USER_YIELD },	{ "runtime.goyield_m", USER_YIELD },
		{ "runtime.exitsyscall0", USER_YIELD }, { "runtime.exitsyscallNoP", USER_YIELD },
		{ "runtime.ready", USER_READY },	{ "runtime.execute", USER_RUN },
	};

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		const struct go_function *function =
			go_function_named(&image->go, functions[i].name);
		int err;

		if (!function)
			continue;
		err = walk_add_site(walk, (struct code_location){ image, function->start },
				    functions[i].role);
		if (err)
			return err;
	}
	return 0;
}

static int add_callers_of(struct walk *walk, struct code_location callee, size_t *callers)
{
	scoped(address_list_clear) address_list returns = {};
	struct instruction next;

	if (branches_find_returns(callee.image, callee.address, CALLERS_MAX - *callers, &returns))
		return -ENOMEM;
	vec_for_each(address, &returns) {
		int err;

		if (!image_decode(callee.image, *address, &next) || !next.probeable)
			continue;
		++*callers;
		err = walk_add_site(walk, (struct code_location){ callee.image, *address },
				    USER_RESUME);
		if (err)
			return err;
	}
	return 0;
}

/* Wherever an indirect tail call goes, it comes back to the instruction after the first call. */
static int add_callers(struct walk *walk, const piece_list *pieces)
{
	const char *name = pieces->items[0].symbol->name;
	autofree char *stub_name = text_format("%.*s@plt", (int)strcspn(name, "@"), name);
	size_t callers = 0;
	int err;

	if (!stub_name)
		return fail_nomem();
	vec_for_each(entry, &walk->entries) {
		err = add_callers_of(walk, entry->start, &callers);
		if (err)
			return err;
	}
	vec_for_each(image, walk->images) {
		const struct symbol *stub;

		err = image_load(*image);
		if (err)
			return err;
		stub = symtab_find_name((*image)->symbols, stub_name);
		if (!stub)
			continue;
		err = add_callers_of(walk, (struct code_location){ *image, stub->address },
				     &callers);
		if (err)
			return err;
	}
	return 0;
}

static int role_order(enum user_site_role role)
{
	return role == USER_RESUME ? -1 : (int)role;
}

static int by_location(const void *left, const void *right)
{
	const struct walk_site *a = left, *b = right;

	if (a->location.image != b->location.image)
		return COMPARE(a->location.image->number, b->location.image->number);
	if (a->location.address != b->location.address)
		return COMPARE(a->location.address, b->location.address);
	return COMPARE(role_order(a->role), role_order(b->role));
}

static int fill_probe(struct walk *walk, struct probe *probe)
{
	const struct image *home = walk->entries.items[0].start.image;

	probe->path = strdup(home->path);
	if (!probe->path)
		return fail_nomem();
	vec_sort(&walk->sites, by_location);
	vec_for_each(found, &walk->sites) {
		const struct image *image = found->location.image;
		struct user_site *site;

		if (found > walk->sites.items && by_location(found - 1, found) == 0)
			continue;
		if (probe->user_sites.count == USER_SITES_MAX)
			return fail(ENOTSUP, "with its tail calls it needs over %d uprobes",
				    USER_SITES_MAX);
		site = vec_add(&probe->user_sites);
		if (!site)
			return -ENOMEM;
		site->role = found->role;
		elf_file_offset_of(image->elf, found->location.address, &site->offset);
		site->path = image == home ? NULL : strdup(image->path);
		if (image != home && !site->path)
			return fail_nomem();
	}
	return 0;
}

static bool sees_an_end(const struct walk *walk)
{
	vec_for_each(site, &walk->sites) {
		if (site->role == USER_RETURN || site->role == USER_RESUME)
			return true;
	}
	return false;
}

/* What the user should know to read the result. Under a glob these would drown all else. */
static void note_limits(const struct walk *walk, const struct probe *probe)
{
	void (*say)(const char *, ...) printf_like(1, 2) =
		probe->from_glob ? log_verbose : log_note;

	if (walk->loses_track)
		log_verbose(
			"%s may end in a jump through a pointer; such a call is missed unless its caller is direct",
			probe->name);
	if (walk->loops_to_entry)
		say("%s loops back to its first instruction, so its times include two uprobes for each turn",
		    probe->name);
	if (!sees_an_end(walk))
		say("%s never returns, so its calls can only be counted", probe->name);
}

static int add_pieces(struct walk *walk, const piece_list *pieces)
{
	vec_for_each(piece, pieces) {
		int err = wraps_other_piece(pieces, piece) ? 0 : add_piece(walk, piece);

		if (err)
			return err;
	}
	return 0;
}

static int add_other_sites(struct walk *walk, const piece_list *pieces)
{
	const struct image *last = NULL;

	vec_for_each(piece, pieces) {
		int err;

		if (!walk->is_go || piece->image == last)
			continue;
		err = add_go_runtime_sites(walk, piece->image);
		if (err)
			return err;
		last = piece->image;
	}
	return walk->loses_track ? add_callers(walk, pieces) : 0;
}

int user_sites_plan(const image_list *images, const piece_list *pieces, struct probe *probe)
{
	scoped(walk_clear) struct walk walk = { images, .is_go = go_function_of(pieces->items) };
	int err = instructions_prepare(pieces->items->image->instructions);

	if (err)
		return err;
	err = add_pieces(&walk, pieces);
	if (err)
		return err;
	err = walk_run(&walk);
	if (err)
		return err;
	err = add_entry_sites(&walk);
	if (err)
		return err;
	err = add_other_sites(&walk, pieces);
	if (err)
		return err;
	if (walk.loses_track && !sees_an_end(&walk))
		return fail(
			ENOTSUP,
			"it only ends in a jump through a pointer, and nothing calls it directly");
	probe->is_go = walk.is_go;
	vec_for_each(entry, &walk.entries)
		probe->loses_arguments |= entry->loses_arguments;
	err = fill_probe(&walk, probe);
	if (err)
		return err;
	note_limits(&walk, probe);
	return 0;
}
