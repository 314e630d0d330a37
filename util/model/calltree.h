/* Call stacks merged into a tree, with a weight (time or period) on each distinct stack. */
#pragma once

#include <stdint.h>

#include "util/base/map.h"
#include "util/base/vec.h"

/* The nameless node above the outermost frames. It is nobody's child, so 0 also means "none". */
#define CALLTREE_ROOT 0

struct call_node {
	const char *name;
	uint64_t self; /* the weight of the stack that ends here */
	uint32_t parent; /* always a lower index */
};

/* Zeroed is empty; the root appears with the first child. */
struct calltree {
	VEC(struct call_node) nodes;
	uint32_t *slots; /* nodes hashed by parent and name */
	size_t slot_mask;
	struct intern_pool names; /* those that calltree_merge() copied */
};

static inline size_t calltree_first_slot(const struct calltree *tree, uint32_t parent,
					 const char *name)
{
	return (((uintptr_t)name + parent * 0x9e3779b1ULL) * HASH_SPREAD >> 32) & tree->slot_mask;
}

/* For calltree_child(), when there is no such child yet. */
uint32_t calltree_add_child(struct calltree *tree, uint32_t parent, const char *name);

/*
 * Finds or adds a child, and returns its index, which stays valid; or 0 with the error recorded.
 * Names are compared as pointers and must outlive the tree. Equal texts at different addresses
 * only take more room: calltree_walk() merges them.
 */
static inline uint32_t calltree_child(struct calltree *tree, uint32_t parent, const char *name)
{
	for (size_t i = calltree_first_slot(tree, parent, name); tree->slots && tree->slots[i];
	     i = (i + 1) & tree->slot_mask) {
		const struct call_node *node = &tree->nodes.items[tree->slots[i]];

		if (node->name == name && node->parent == parent)
			return tree->slots[i];
	}
	return calltree_add_child(tree, parent, name);
}

/* node came from calltree_child(). */
static inline void calltree_add_weight(struct calltree *tree, uint32_t node, uint64_t weight)
{
	tree->nodes.items[node].self += weight;
}

/* Adds the stacks of from that have weight. into keeps its own copy of their names. */
int calltree_merge(struct calltree *into, const struct calltree *from);
void calltree_clear(struct calltree *tree);

/* A stack that has weight in it or under it. */
struct call_path {
	const char *const *names; /* outermost first */
	size_t depth; /* of names; at least 1 */
	uint64_t self;
};

/* Visits parents before children, and siblings by name. Stops at the first error. */
int calltree_walk(const struct calltree *tree,
		  int (*visit)(void *context, const struct call_path *path), void *context);
