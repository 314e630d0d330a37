#include "util/model/calltree.h"

#include <stdbool.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/map.h"
#include "util/base/scope.h"

#define SLOTS_AT_FIRST 256

static void hash_node(struct calltree *tree, uint32_t index)
{
	const struct call_node *node = &tree->nodes.items[index];
	size_t slot = calltree_first_slot(tree, node->parent, node->name);

	while (tree->slots[slot])
		slot = (slot + 1) & tree->slot_mask;
	tree->slots[slot] = index;
}

/* Keeps the table at most half full. */
static int make_room(struct calltree *tree)
{
	size_t size = tree->slots ? 2 * (tree->slot_mask + 1) : SLOTS_AT_FIRST;
	uint32_t *slots;

	if (tree->nodes.count * 2 < tree->slot_mask)
		return 0;
	if (size > UINT32_MAX)
		return fail_nomem();
	slots = calloc(size, sizeof(*slots));
	if (!slots)
		return fail_nomem();
	free(tree->slots);
	tree->slots = slots;
	tree->slot_mask = size - 1;
	for (uint32_t index = 1; index < tree->nodes.count; index++)
		hash_node(tree, index);
	return 0;
}

uint32_t calltree_add_child(struct calltree *tree, uint32_t parent, const char *name)
{
	struct call_node child = { .name = name, .parent = parent };

	/* The root comes with the first child. */
	if (!tree->nodes.count && !vec_add(&tree->nodes))
		return 0;
	if (make_room(tree) || vec_push(&tree->nodes, child))
		return 0;
	hash_node(tree, tree->nodes.count - 1);
	return tree->nodes.count - 1;
}

void calltree_clear(struct calltree *tree)
{
	vec_free(&tree->nodes);
	free(tree->slots);
	intern_pool_clear(&tree->names);
	*tree = (struct calltree){};
}

int calltree_merge(struct calltree *into, const struct calltree *from)
{
	const struct call_node *nodes = from->nodes.items;
	autofree bool *has_weight = NULL; /* in the node or under it */
	autofree uint32_t *index_in_copy = NULL;

	if (!from->nodes.count)
		return 0;
	has_weight = calloc(from->nodes.count, sizeof(*has_weight));
	index_in_copy = calloc(from->nodes.count, sizeof(*index_in_copy));
	if (!has_weight || !index_in_copy)
		return fail_nomem();
	for (size_t i = from->nodes.count - 1; i > 0; i--) {
		if (has_weight[i] || nodes[i].self)
			has_weight[i] = has_weight[nodes[i].parent] = true;
	}
	for (size_t i = 1; i < from->nodes.count; i++) {
		const char *name;

		if (!has_weight[i])
			continue;
		name = intern(&into->names, nodes[i].name);
		if (!name)
			return -ENOMEM;
		index_in_copy[i] = calltree_child(into, index_in_copy[nodes[i].parent], name);
		if (!index_in_copy[i])
			return -ENOMEM;
		calltree_add_weight(into, index_in_copy[i], nodes[i].self);
	}
	return 0;
}

struct links {
	uint32_t first_child;
	uint32_t next_sibling;
};

static int last_name_first(const void *a, const void *b, void *context)
{
	const struct call_node *nodes = context;

	return strcmp(nodes[*(const uint32_t *)b].name, nodes[*(const uint32_t *)a].name);
}

/* Each child goes to the front of its parent's list, so the lists end up in ascending order. */
static int link_by_name(const struct calltree *tree, struct links *links)
{
	size_t count = tree->nodes.count - 1;
	autofree uint32_t *order = calloc(count, sizeof(*order));

	if (!order)
		return fail_nomem();
	for (size_t i = 0; i < count; i++)
		order[i] = i + 1;
	qsort_r(order, count, sizeof(*order), last_name_first, tree->nodes.items);
	for (size_t i = 0; i < count; i++) {
		struct links *parent = &links[tree->nodes.items[order[i]].parent];

		links[order[i]].next_sibling = parent->first_child;
		parent->first_child = order[i];
	}
	return 0;
}

/* The node after at, depth first; or 0 after the last. Updates the depth. */
static uint32_t next_node(const struct calltree *tree, const struct links *links, uint32_t at,
			  size_t *depth)
{
	if (links[at].first_child) {
		++*depth;
		return links[at].first_child;
	}
	while (at != CALLTREE_ROOT && !links[at].next_sibling) {
		at = tree->nodes.items[at].parent;
		--*depth;
	}
	return links[at].next_sibling;
}

/* Without recursion, since a recorded call chain can be any depth. */
static int walk_merged(const struct calltree *tree,
		       int (*visit)(void *context, const struct call_path *path), void *context)
{
	autofree struct links *links = calloc(tree->nodes.count, sizeof(*links));
	autofree const char **names = calloc(tree->nodes.count, sizeof(*names));
	struct call_path path = { .names = names };
	uint32_t at = CALLTREE_ROOT;

	if (!links || !names)
		return fail_nomem();
	if (link_by_name(tree, links))
		return -ENOMEM;
	while ((at = next_node(tree, links, at, &path.depth))) {
		int err;

		names[path.depth - 1] = tree->nodes.items[at].name;
		path.self = tree->nodes.items[at].self;
		err = visit(context, &path);
		if (err)
			return err;
	}
	return 0;
}

int calltree_walk(const struct calltree *tree,
		  int (*visit)(void *context, const struct call_path *path), void *context)
{
	/* In a merged copy, equal names are one node, and every leaf has weight. */
	scoped(calltree_clear) struct calltree merged = {};

	if (calltree_merge(&merged, tree))
		return -ENOMEM;
	if (merged.nodes.count < 2)
		return 0;
	return walk_merged(&merged, visit, context);
}
