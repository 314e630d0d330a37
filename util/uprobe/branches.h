/*
 * Where an image's direct calls and jumps come from. Any bytes of .text that read as one count,
 * unless decoding their function shows them to lie within other instructions.
 */
#pragma once

#include "util/uprobe/image.h"

typedef VEC(uint64_t) address_list;

static inline void address_list_clear(address_list *list)
{
	vec_free(list);
}

/* Appends the addresses that certain calls of the target return to, until the list has max. */
int branches_find_returns(struct image *image, uint64_t target, size_t max, address_list *returns);

/* Sets *reached unless it is sure that no direct call or jump goes to the target. */
int branches_may_reach(struct image *image, uint64_t target, bool *reached);
