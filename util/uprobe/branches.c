#include "util/uprobe/branches.h"

#include <sys/param.h>

#include "util/base/macros.h"
#include "util/base/radix_sort.h"

/* Many bytes read as short jumps. They are looked for when needed, and kept out of the index. */
#define NEAR 256

static bool text_of(const struct image *image, struct code_bytes *text)
{
	*text = (struct code_bytes){};
	text->bytes = elf_file_section_bytes(image->elf, ".text", &text->address, &text->size);
	return text->bytes && text->size <= UINT32_MAX;
}

static bool read_branch(const struct image *image, const struct code_bytes *text, size_t offset,
			struct instruction *branch)
{
	const struct code_bytes code = { text->bytes + offset, text->size - offset,
					 text->address + offset };

	branch->address = code.address;
	return image->instructions->read_branch(&code, branch);
}

static uint64_t target_of(const void *branch)
{
	return ((const struct branch *)branch)->target;
}

/* The first offset from at on where a call or a far jump may start; or the end of the text. */
static size_t next_candidate(const struct instruction_set *set, const struct code_bytes *text,
			     size_t at)
{
	const bool *starts = set->far_branch_starts;

	while (starts && at < text->size && !starts[text->bytes[at]])
		at++;
	return at;
}

/* A call can go to the PLT, so its target is kept as the low half of its address. */
static int build_index(struct image *image, const struct code_bytes *text)
{
	const struct instruction_set *set = image->instructions;
	struct instruction branch;

	if (image->has_branches)
		return 0;
	for (size_t at = 0; (at = next_candidate(set, text, at)) < text->size;
	     at += set->alignment) {
		if (!read_branch(image, text, at, &branch))
			continue;
		if (branch.flow != FLOW_CALL && branch.target - branch.address + NEAR <= 2 * NEAR)
			continue;
		if (image_has_code_at(image, branch.target) &&
		    vec_push(&image->branches, ((struct branch){ branch.target, at })))
			return -ENOMEM;
	}
	if (radix_sort(image->branches.items, image->branches.count, sizeof(struct branch),
		       target_of))
		return -ENOMEM;
	image->has_branches = true;
	return 0;
}

/* The index of the first branch whose target is not below this one. */
static size_t first_to(const struct image *image, uint32_t target)
{
	size_t low = 0, high = image->branches.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (image->branches.items[middle].target < target)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool goes_to(const struct image *image, size_t index, uint32_t target)
{
	return index < image->branches.count && image->branches.items[index].target == target;
}

enum boundary {
	STARTS_INSTRUCTION,
	WITHIN_INSTRUCTION,
	BOUNDARY_UNKNOWN,
};

static enum boundary boundary_at(const struct image *image, uint64_t address, struct extent *extent)
{
	struct instruction step = {};
	uint64_t at;

	if (!image_extent(image, address, extent))
		return BOUNDARY_UNKNOWN;
	for (at = extent->start; at < address; at += step.size) {
		if (!image_decode(image, at, &step) || step.odd)
			return BOUNDARY_UNKNOWN;
	}
	if (at == address)
		return STARTS_INSTRUCTION;
	/* A jump with a prefix begins a little before the bytes that read as one. */
	return step.target ? BOUNDARY_UNKNOWN : WITHIN_INSTRUCTION;
}

int branches_find_returns(struct image *image, uint64_t target, size_t max, address_list *returns)
{
	struct instruction call;
	struct extent extent;
	struct code_bytes text;

	if (!text_of(image, &text))
		return 0;
	if (build_index(image, &text))
		return -ENOMEM;
	for (size_t i = first_to(image, target); goes_to(image, i, target) && returns->count < max;
	     i++) {
		if (!read_branch(image, &text, image->branches.items[i].from, &call) ||
		    call.flow != FLOW_CALL || call.target != target)
			continue;
		if (boundary_at(image, call.address, &extent) == STARTS_INSTRUCTION &&
		    call.address + call.size < extent.end &&
		    vec_push(returns, call.address + call.size))
			return -ENOMEM;
	}
	return 0;
}

static bool near_jump_may_reach(const struct image *image, const struct code_bytes *text,
				uint64_t target)
{
	size_t offset = target - text->address, end = MIN(offset + NEAR + 1, text->size);
	struct instruction branch;
	struct extent extent;

	for (size_t at = offset - MIN(offset, NEAR); at < end; at++) {
		if (read_branch(image, text, at, &branch) && branch.target == target &&
		    boundary_at(image, branch.address, &extent) != WITHIN_INSTRUCTION)
			return true;
	}
	return false;
}

int branches_may_reach(struct image *image, uint64_t target, bool *reached)
{
	struct code_bytes text;

	*reached = true;
	if (!text_of(image, &text) || target - text.address >= text.size ||
	    near_jump_may_reach(image, &text, target))
		return 0;
	if (build_index(image, &text))
		return -ENOMEM;
	*reached = goes_to(image, first_to(image, target), target);
	return 0;
}
