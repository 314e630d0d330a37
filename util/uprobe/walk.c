/*
 * A uprobe overwrites a byte, so one that lands in data, or inside an instruction, corrupts the
 * target. Hence the walk follows jumps, and looks at the bytes in between only where a jump table
 * or an exception may lead there, and only if they read as compiled code.
 *
 * A return that the function never reaches costs time but does no harm: it ends a call only if it
 * has that call's stack pointer and return address.
 */
#include "util/uprobe/walk.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"

#define INSTRUCTIONS_MAX 1000000
#define TABLE_STEPS 5 /* at most, from the load from a jump table to the jump */

void walk_clear(struct walk *walk)
{
	vec_free(&walk->entries);
	vec_free(&walk->sites);
	vec_free(&walk->pending);
	vec_free(&walk->regions);
	map_clear(&walk->seen, NULL);
	map_clear(&walk->searched, NULL);
}

static uint64_t key_of(const struct image *image, uint64_t address)
{
	return (uint64_t)image->number << 48 ^ address;
}

static uintptr_t seen_size(const struct walk *walk, const struct image *image, uint64_t address)
{
	return (uintptr_t)map_get(&walk->seen, key_of(image, address));
}

static int follow(struct walk *walk, struct image *image, uint64_t address)
{
	return vec_push(&walk->pending, ((struct code_location){ image, address }));
}

int walk_add_site(struct walk *walk, struct code_location location, enum user_site_role role)
{
	struct instruction instruction;

	if (!image_decode(location.image, location.address, &instruction) || !instruction.probeable)
		return fail(ENOTSUP, "a uprobe cannot sit on its instruction at %#" PRIx64 " in %s",
			    location.address, location.image->name);
	return vec_push(&walk->sites, ((struct walk_site){ location, role }));
}

int walk_add_region(struct walk *walk, struct code_location location)
{
	struct walk_region region = { location.image };
	uint64_t key;

	if (!image_extent(location.image, location.address, &region.extent)) {
		walk->loses_track = true;
		return 0;
	}
	key = key_of(location.image, region.extent.start);
	if (map_get(&walk->searched, key))
		return 0;
	if (map_put(&walk->searched, key, walk))
		return -ENOMEM;
	return vec_push(&walk->regions, region);
}

/*
 * The choices are the functions whose addresses the resolver takes. If it names one of the vDSO's,
 * it picks code outside the file, and so they cannot be known.
 */
int walk_ifunc_choices(struct code_location resolver, location_list *choices)
{
	struct image *image = resolver.image;
	const char *vdso_prefix = image->instructions->vdso_prefix;
	size_t before = choices->count, size;
	struct instruction step;
	struct extent extent, chosen;
	int err = 0;

	if (!image_extent(image, resolver.address, &extent))
		return 0;
	for (uint64_t at = resolver.address;
	     !err && at < extent.end && image_decode(image, at, &step); at += step.size) {
		const uint8_t *bytes = elf_file_bytes_at(image->elf, step.reference, 0, &size);

		if (!step.reference || !bytes)
			continue;
		if (size >= strlen(vdso_prefix) &&
		    text_starts_with((const char *)bytes, vdso_prefix)) {
			choices->count = before;
			return 0;
		}
		if (image_has_code_at(image, step.reference) &&
		    image_extent(image, step.reference, &chosen) && chosen.start == step.reference)
			err = vec_push(choices, ((struct code_location){ image, step.reference }));
	}
	return err;
}

/* A jump from one instruction to where a call would arrive must not count as a call. */
static int arrive(struct walk *walk, struct code_location from, struct code_location to)
{
	vec_for_each(entry, &walk->entries) {
		if (entry->start.image == to.image && to.address >= entry->start.address &&
		    to.address <= entry->probed) {
			struct extent extent;

			/* Go starts a function anew once it has grown the stack. */
			if (!walk->is_go && from.image == to.image &&
			    image_extent(to.image, to.address, &extent))
				walk->loops_to_entry |=
					from.address >= extent.start && from.address < extent.end;
			return walk_add_site(walk, from, USER_JUMP);
		}
	}
	return follow(walk, to.image, to.address);
}

static int arrive_at_choices(struct walk *walk, struct code_location from,
			     struct code_location resolver)
{
	scoped(location_list_clear) location_list choices = {};
	int err = walk_ifunc_choices(resolver, &choices);

	if (err)
		return err;
	walk->loses_track |= !choices.count;
	vec_for_each(choice, &choices) {
		err = arrive(walk, from, *choice);
		if (err)
			return err;
	}
	return 0;
}

static bool defines(const struct symbol *symbol, const char *name, size_t length)
{
	return (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC) &&
	       symbol->binding != STB_LOCAL && strncmp(symbol->name, name, length) == 0 &&
	       (!symbol->name[length] || symbol->name[length] == '@');
}

/* Follows every definition, so that it does not matter which one the loader binds. */
static int follow_import(struct walk *walk, struct code_location from,
			 const struct elf_import *import)
{
	bool found = false;
	size_t length;
	int err = 0;

	if (!import->name)
		return arrive_at_choices(walk, from,
					 (struct code_location){ from.image, import->resolver });
	length = strcspn(import->name, "@");
	vec_for_each(image, walk->images) {
		err = image_load(*image);
		if (err)
			return err;
		vec_for_each(symbol, &(*image)->symbols->symbols) {
			struct code_location to = { *image, symbol->address };

			if (err || !defines(symbol, import->name, length))
				continue;
			found = true;
			err = symbol->type == STT_GNU_IFUNC ? arrive_at_choices(walk, from, to)
							    : arrive(walk, from, to);
		}
		if (err)
			return err;
	}
	walk->loses_track |= !found;
	return 0;
}

static int follow_indirect(struct walk *walk, struct code_location from,
			   const struct instruction *jump, bool through_table)
{
	const struct elf_import *import = elf_find_import(&from.image->imports, jump->reference);

	if (import)
		return follow_import(walk, from, import);
	/* Go has no tail calls through pointers. */
	walk->loses_track |= !through_table && !walk->is_go;
	return walk_add_region(walk, from);
}

const struct walk_entry *walk_entry_at(const struct walk *walk, const struct image *image,
				       uint64_t address)
{
	vec_for_each(entry, &walk->entries) {
		if (entry->start.image == image && entry->start.address == address)
			return entry;
	}
	return NULL;
}

static int follow_call(struct walk *walk, struct code_location from, const struct extent *extent,
		       uint64_t target)
{
	const struct walk_entry *caller = walk_entry_at(walk, from.image, extent->start);
	const struct walk_entry *callee = walk_entry_at(walk, from.image, target);

	if (caller && callee && callee->rank > caller->rank)
		return walk_add_site(walk, from, USER_CALL);
	/* A retpoline calls into itself, to jump or to return. */
	if (extent->start && target > extent->start && target < extent->end) {
		walk->loses_track = true;
		return follow(walk, from.image, target);
	}
	return 0;
}

static int leave(struct walk *walk, struct code_location from, const struct instruction *step,
		 const struct extent *extent, bool through_table)
{
	switch (step->flow) {
	case FLOW_CALL:
		return follow_call(walk, from, extent, step->target);
	case FLOW_BRANCH:
	case FLOW_JUMP:
		return arrive(walk, from, (struct code_location){ from.image, step->target });
	case FLOW_INDIRECT:
		return follow_indirect(walk, from, step, through_table);
	case FLOW_RETURN:
		return walk_add_site(walk, from, USER_RETURN);
	default:
		return 0;
	}
}

static bool goes_on(const struct instruction *step, const struct extent *extent)
{
	/* A call at the very end is one that does not return. */
	if (step->flow == FLOW_CALL)
		return step->address + step->size < extent->end;
	return step->flow == FLOW_NEXT || step->flow == FLOW_BRANCH;
}

/* Straight on from one place, up to a jump or to code that has been seen. */
static int walk_from(struct walk *walk, struct code_location at)
{
	unsigned int since_table = TABLE_STEPS;
	struct extent extent = {};
	struct instruction step;
	int err = 0;

	while (!err && !seen_size(walk, at.image, at.address)) {
		if (at.address >= extent.end && !image_extent(at.image, at.address, &extent))
			extent = (struct extent){ .end = UINT64_MAX };
		if (!image_decode(at.image, at.address, &step))
			return fail(ENOTSUP, "its code at %#" PRIx64 " in %s cannot be decoded",
				    at.address, at.image->name);
		if (walk->seen.count >= INSTRUCTIONS_MAX)
			return fail(ENOTSUP, "with its tail calls it has over %d instructions",
				    INSTRUCTIONS_MAX);
		since_table = step.indexes_table ? 0 : since_table + 1;
		err = map_put(&walk->seen, key_of(at.image, at.address),
			      (void *)(uintptr_t)step.size);
		if (!err && extent.catches)
			err = walk_add_region(walk, at);
		if (!err)
			err = leave(walk, at, &step, &extent, since_table < TABLE_STEPS);
		if (!goes_on(&step, &extent))
			break;
		at.address += step.size;
	}
	return err;
}

/* Queues the instructions from *at to the next that has been seen, if they all look like code. */
static int search_gap(struct walk *walk, const struct walk_region *region, uint64_t *at)
{
	size_t before = walk->pending.count;
	uint64_t end = *at;
	struct instruction step = { .flow = FLOW_JUMP };
	bool plausible = true;
	int err = 0;

	while (end < region->extent.end && !seen_size(walk, region->image, end) &&
	       image_has_code_at(region->image, end))
		end++;
	while (!err && plausible && *at < end) {
		if (!goes_on(&step, &region->extent))
			err = follow(walk, region->image, *at);
		plausible = image_decode(region->image, *at, &step) && !step.odd &&
			    (!step.target || image_has_code_at(region->image, step.target));
		*at += step.size;
	}
	if (!plausible || *at != end || (end == region->extent.end && step.flow == FLOW_NEXT))
		walk->pending.count = before;
	*at = end;
	return err;
}

static int search_region(struct walk *walk, const struct walk_region *region)
{
	int err = 0;

	for (uint64_t at = region->extent.start;
	     !err && at < region->extent.end && image_has_code_at(region->image, at);) {
		uintptr_t size = seen_size(walk, region->image, at);

		at += size;
		if (!size)
			err = search_gap(walk, region, &at);
	}
	return err;
}

/* After a recovered panic, Go's runtime enters a function where no jump may lead. */
static int follow_entry(struct walk *walk, struct code_location start)
{
	const struct go_function *go = go_function_at(&start.image->go, start.address);

	if (go && go->recovery && follow(walk, start.image, go->recovery))
		return -ENOMEM;
	return follow(walk, start.image, start.address);
}

int walk_run(struct walk *walk)
{
	int err = 0;

	vec_for_each(entry, &walk->entries) {
		err = follow_entry(walk, entry->start);
		if (err)
			return err;
	}
	while (!err && (walk->pending.count || walk->regions.count)) {
		struct walk_region region;

		if (walk->pending.count) {
			err = walk_from(walk, walk->pending.items[--walk->pending.count]);
			continue;
		}
		region = walk->regions.items[--walk->regions.count];
		err = search_region(walk, &region);
	}
	return err;
}
