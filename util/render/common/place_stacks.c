/* The places of a band as a call tree, for flame graphs. */
#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/render/common/labels.h"
#include "util/render/common/places.h"

/* Moves *node to its child of that name. */
static int descend(struct calltree *tree, uint32_t *node, const char *name)
{
	const char *kept = intern(&tree->names, name);

	if (!kept)
		return -ENOMEM;
	*node = calltree_child(tree, *node, kept);
	return *node ? 0 : -ENOMEM;
}

static int descend_stack(struct calltree *tree, uint32_t *node, const frame_list *stack)
{
	for (size_t i = stack->count; i > 0; i--) {
		if (descend(tree, node, stack->items[i - 1]))
			return -ENOMEM;
	}
	return 0;
}

/* A frame that is no function stands in brackets. Empty words make none. */
static int descend_remark(struct calltree *tree, uint32_t *node, const char *words)
{
	autofree char *name = NULL;

	if (!words || !*words)
		return 0;
	name = text_format("[%s]", words);
	if (!name)
		return fail_nomem();
	return descend(tree, node, name);
}

static int add_stack(struct calltree *tree, uint32_t node, const struct band_place *time)
{
	const struct place *place = time->place;
	bool shows_cause = place->cause != CAUSE_RUNNING || place_is_bare(place);
	autofree char *blame = place_blame(place);

	if (!blame || descend_stack(tree, &node, &place->user_stack) ||
	    descend_stack(tree, &node, &place->stack) ||
	    descend_remark(tree, &node, shows_cause ? cause_key(place->cause) : NULL) ||
	    descend_remark(tree, &node, place->lock) || descend_remark(tree, &node, blame))
		return -ENOMEM;
	calltree_add_weight(tree, node, time->ns);
	return 0;
}

int band_stacks(const struct band *band, struct calltree *tree, uint32_t parent)
{
	vec_for_each(time, &band->places) {
		if (add_stack(tree, parent, time))
			return -ENOMEM;
	}
	return 0;
}

int tail_stacks(const struct result *result, struct calltree *tree)
{
	vec_for_each(series, &result->series) {
		scoped(band_clear) struct band tail =
			band_sums(series, BAND_TAIL, result->slower_ns);
		autofree char *label = label_series(series);
		uint32_t node = CALLTREE_ROOT;

		if (!label || descend(tree, &node, label) ||
		    band_add_places(&tail, series, BAND_EVERY_PLACE) ||
		    band_stacks(&tail, tree, node))
			return -ENOMEM;
	}
	return 0;
}
