/* Which instruction takes the uprobe for a function's entry. */
#include "util/uprobe/walk.h"

#include "util/base/error.h"
#include "util/uprobe/branches.h"

#define SKIPPED_MAX 8

int entry_find_probeable(struct walk_entry *entry)
{
	struct instruction step;

	entry->probed = entry->start.address;
	while (image_decode(entry->start.image, entry->probed, &step)) {
		if (step.probeable)
			return 0;
		if (step.flow != FLOW_NEXT || step.effect == SPARES_NOTHING || step.odd)
			break;
		entry->loses_arguments |= step.sets_argument;
		entry->probed += step.size;
	}
	return fail(ENOTSUP, "a uprobe cannot sit on its first instructions");
}

/* An emulated instruction takes one trap for two, and a return has its uprobe anyway. */
static bool is_cheap(const struct instruction *step)
{
	return step->probeable && (step->emulated || step->flow == FLOW_RETURN);
}

/* The first cheap instruction after only such as spare the arguments; or false. */
static bool find_cheap(const struct walk *walk, const struct walk_entry *entry,
		       struct instruction *step)
{
	enum entry_effect needed = walk->is_go ? SPARES_GO_ARGUMENTS : SPARES_C_ARGUMENTS;
	uint64_t at = entry->probed;

	for (int i = 0; i <= SKIPPED_MAX && image_decode(entry->start.image, at, step); i++) {
		if (is_cheap(step))
			return true;
		if (step->flow != FLOW_NEXT || step->effect < needed)
			break;
		at += step->size;
	}
	return false;
}

static bool starts_function(const struct image *image, uint64_t address)
{
	const struct symbol *symbol = symtab_find(image->symbols, address);
	struct extent extent;

	return (symbol && symbol->address == address) || !image_extent(image, address, &extent) ||
	       extent.start == address;
}

int entry_make_cheaper(const struct walk *walk, struct walk_entry *entry)
{
	struct image *image = entry->start.image;
	struct instruction cheap, step;

	if (!find_cheap(walk, entry, &cheap))
		return 0;
	/* A jump table can lead to a loop at the start, though not into a prologue. */
	if (walk->searched.count && !walk->is_go && cheap.flow != FLOW_NEXT)
		return 0;
	for (uint64_t at = entry->probed; at < cheap.address && image_decode(image, at, &step);) {
		bool reached;

		at += step.size;
		if (branches_may_reach(image, at, &reached))
			return -ENOMEM;
		if (reached || starts_function(image, at))
			return 0;
	}
	entry->probed = cheap.address;
	return 0;
}
