#include "util/uprobe/sites.h"

#include <elf.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/probe/clones.h"
#include "util/uprobe/walk.h"

#define CALL_OPCODE 0xe8
#define CALL_SIZE 5
#define CALLERS_MAX 64

/* Steps over what a uprobe cannot sit on, as long as the stack is still that of the entry. */
static int find_probed(struct walk *walk, struct walk_entry *entry)
{
	struct instruction step;

	entry->probed = entry->start.address;
	while (image_decode(entry->start.image, walk->decoder, entry->probed, &step)) {
		if (step.probeable)
			return 0;
		if (step.flow != FLOW_NEXT || step.moves_stack || step.odd)
			break;
		entry->probed += step.size;
	}
	return fail(ENOTSUP, "a uprobe cannot sit on its first instructions");
}

static int add_entry(struct walk *walk, struct code_place start, enum entry_stage stage)
{
	struct walk_entry entry = { start, .stage = stage };
	int err;

	vec_for_each(known, &walk->entries) {
		if (known->start.image == start.image && known->start.address == start.address)
			return 0;
	}
	err = find_probed(walk, &entry);
	if (err)
		return err;
	err = walk_add_site(walk, (struct code_place){ start.image, entry.probed }, USER_ENTRY);
	if (err)
		return err;
	return vec_push(&walk->entries, entry);
}

static enum entry_stage stage_of(const struct symbol *symbol)
{
	if (is_split_part(symbol->name))
		return STAGE_SPLIT;
	if (symbol->old_version ||
	    (text_starts_with(symbol->name, "_Z") && text_ends_with(symbol->name, "D0Ev")))
		return STAGE_WRAPPER;
	return STAGE_BODY;
}

/* An IFUNC's symbol is its resolver, which runs once. Only the code that it picks gets calls. */
static int add_piece(struct walk *walk, const struct user_piece *piece)
{
	struct code_place start = { piece->image, piece->symbol->address };
	scoped(place_list_clear) place_list choices = {};
	int err;

	if (elf_file_has_section(piece->image->elf, ".go.buildinfo"))
		return fail(ENOTSUP,
			    "Go moves a goroutine's stack, and changes its thread, during a call");
	if (is_cold_part(piece->symbol->name))
		return walk_add_region(walk, start);
	if (piece->symbol->type != STT_GNU_IFUNC)
		return add_entry(walk, start, stage_of(piece->symbol));
	err = walk_ifunc_choices(walk, start, &choices);
	if (err)
		return err;
	if (!choices.count)
		return fail(ENOTSUP,
			    "it is an IFUNC that picks code outside its file, such as the vDSO's");
	vec_for_each(choice, &choices) {
		err = add_entry(walk, *choice, STAGE_BODY);
		if (err)
			return err;
	}
	return 0;
}

/* Bytes that read as a call may lie within other instructions, so decode up to them. */
static bool starts_instruction(struct walk *walk, const struct image *image, uint64_t address)
{
	struct instruction step;
	struct extent extent;
	uint64_t at;

	if (!image_extent(image, address, &extent) || address + CALL_SIZE >= extent.end)
		return false;
	for (at = extent.start; at < address; at += step.size) {
		if (!image_decode(image, walk->decoder, at, &step) || step.odd)
			return false;
	}
	return at == address;
}

static int add_callers_of(struct walk *walk, struct code_place callee, size_t *callers)
{
	struct instruction next;
	uint64_t start;
	size_t size = 0;
	const uint8_t *code = elf_file_section_bytes(callee.image->elf, ".text", &start, &size);
	int err = 0;

	for (size_t at = 0; !err && at + CALL_SIZE < size && *callers < CALLERS_MAX; at++) {
		struct code_place resume = { callee.image, start + at + CALL_SIZE };
		int32_t distance;

		if (code[at] != CALL_OPCODE)
			continue;
		memcpy(&distance, code + at + 1, sizeof(distance));
		if (resume.address + distance != callee.address ||
		    !starts_instruction(walk, callee.image, start + at) ||
		    !image_decode(callee.image, walk->decoder, resume.address, &next) ||
		    !next.probeable)
			continue;
		++*callers;
		err = walk_add_site(walk, resume, USER_RESUME);
	}
	return err;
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
		err = add_callers_of(walk, (struct code_place){ *image, stub->address }, &callers);
		if (err)
			return err;
	}
	return 0;
}

static int role_order(enum user_site_role role)
{
	return role == USER_RESUME ? -1 : (int)role;
}

static int by_place(const void *left, const void *right)
{
	const struct walk_site *a = left, *b = right;

	if (a->place.image != b->place.image)
		return COMPARE(a->place.image->number, b->place.image->number);
	if (a->place.address != b->place.address)
		return COMPARE(a->place.address, b->place.address);
	return COMPARE(role_order(a->role), role_order(b->role));
}

static int fill_probe(struct walk *walk, struct probe *probe)
{
	const struct image *home = walk->entries.items[0].start.image;

	probe->path = strdup(home->path);
	if (!probe->path)
		return fail_nomem();
	vec_sort(&walk->sites, by_place);
	vec_for_each(found, &walk->sites) {
		const struct image *image = found->place.image;
		struct user_site *site;

		if (found > walk->sites.items && by_place(found - 1, found) == 0)
			continue;
		if (probe->user_sites.count == USER_SITES_MAX)
			return fail(ENOTSUP, "with its tail calls it needs over %d uprobes",
				    USER_SITES_MAX);
		site = vec_add(&probe->user_sites);
		if (!site)
			return -ENOMEM;
		site->role = found->role;
		elf_file_offset_of(image->elf, found->place.address, &site->offset);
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

int user_sites_plan(const image_list *images, const piece_list *pieces, struct probe *probe)
{
	guarded(x86_decoder_destroy) struct x86_decoder *decoder = NULL;
	scoped(walk_clear) struct walk walk = { images };
	int err = x86_decoder_create(&decoder);

	if (err)
		return err;
	walk.decoder = decoder;
	vec_for_each(piece, pieces) {
		err = add_piece(&walk, piece);
		if (err)
			return err;
	}
	err = walk_run(&walk);
	if (err)
		return err;
	if (walk.loses_track) {
		err = add_callers(&walk, pieces);
		if (err)
			return err;
		if (!sees_an_end(&walk))
			return fail(
				ENOTSUP,
				"it only ends in a jump through a pointer, and nothing calls it directly");
	}
	err = fill_probe(&walk, probe);
	if (err)
		return err;
	note_limits(&walk, probe);
	return 0;
}
