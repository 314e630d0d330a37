/* Where a call's values lie: packed in the id of its group if they fit, and else in slots. */
#include <sys/param.h>

#include "util/expr/plan.h"
#include "util/model/group.h"

_Static_assert((GROUP_TERMS_MAX + EXPR_TERMS_MAX) * sizeof(struct text_slot) <= VALUES_KEPT_MAX,
	       "the terms of --by and --show fit the part of a block that is kept");

/* The built-in that is all of the probe's --by; else GROUP_EXPRESSION. */
static enum group_key only_builtin(const struct binding *binding)
{
	const struct term *term = binding->by.items;
	const struct op *op;

	if (binding->by.count != 1)
		return binding->by.count ? GROUP_EXPRESSION : GROUP_NONE;
	op = term->op->kind == OP_STRING ? term->op->left : term->op;
	if (op->kind != OP_TASK ||
	    (op_is_text(term->op) && probe_has_subjects(binding->scope.probe)))
		return GROUP_EXPRESSION;
	return group_key_find(term->name);
}

/* Gives each term of --by its place in the id. False if they don't all fit. */
static bool pack(struct binding *binding)
{
	uint32_t used = 0;

	vec_for_each(term, &binding->by) {
		if (op_is_text(term->op) || op_is_user_symbol(term->op))
			return false;
		term->offset = roundup(used, term->op->type.size);
		used = term->offset + term->op->type.size;
	}
	return used <= GROUP_PACKED_BYTES;
}

static uint32_t take_slot(const struct op *op, uint32_t *used)
{
	uint32_t offset = *used;

	*used += op_is_text(op) ? sizeof(struct text_slot) : sizeof(struct number_slot);
	return offset;
}

static void place_terms(term_list *terms, uint32_t *used)
{
	vec_for_each(term, terms) {
		term->offset = take_slot(term->op, used);
		if (op_is_text(term->op))
			term->op->slot = (int)term->offset;
	}
}

/* Gives a slot to each text, and to each value of the entry that the end of the call needs. */
static void place_operands(struct op *op, bool is_needed_at_end, uint32_t *used)
{
	if (!op || op_is_constant(op))
		return;
	if (op->slot == NO_SLOT && (op_is_text(op) || (is_needed_at_end && !op->at_end)))
		op->slot = (int)take_slot(op, used);
	place_operands(op->left, op->at_end, used);
	place_operands(op->right, op->at_end, used);
}

static void note_root(struct plan *plan, struct op *op, uint32_t *used)
{
	uint32_t before = *used;

	place_operands(op, false, used);
	plan->at_entry |= !op->at_end || *used > before;
	plan->at_end |= op->at_end;
}

/* Each of the conditions that && joins is tried as soon as it can be. */
static void place_filter(struct plan *plan, struct op *op, uint32_t *used)
{
	if (op->kind != OP_AND) {
		note_root(plan, op, used);
		return;
	}
	place_filter(plan, op->left, used);
	place_filter(plan, op->right, used);
}

/* A key is evaluated all at once, so only its texts need slots. */
static void place_key(struct op *op, uint32_t *used)
{
	if (!op || op_is_constant(op))
		return;
	if (op_is_text(op))
		op->slot = (int)take_slot(op, used);
	place_key(op->left, used);
	place_key(op->right, used);
}

static void place_keys(struct plan *plan, const struct binding *binding, uint32_t *used)
{
	uint32_t before = *used;

	place_key(binding->keys[0], used);
	place_key(binding->keys[1], used);
	plan->has_keys |= binding->keys[0] != NULL;
	plan->keys_have_texts |= *used > before;
}

static bool has_paths(const struct binding *binding)
{
	vec_for_each(op, &binding->ops) {
		if ((*op)->kind >= OP_PATH)
			return true;
	}
	return false;
}

static void place_binding(struct plan *plan, struct binding *binding, bool is_hashed)
{
	uint32_t used = 0;

	if (is_hashed)
		place_terms(&binding->by, &used);
	plan->group_size = MAX(plan->group_size, used);
	place_terms(&binding->show, &used);
	if (binding->show.count)
		plan->kept_size = MAX(plan->kept_size, used);
	/* The slots of terms are emptied at the entry, in case the call never returns. */
	plan->at_entry |= used > 0;
	if (binding->filter)
		place_filter(plan, binding->filter, &used);
	vec_for_each(term, &binding->by) {
		if (plan->grouping == GROUP_EXPRESSION)
			note_root(plan, term->op, &used);
	}
	vec_for_each(term, &binding->show)
		note_root(plan, term->op, &used);
	place_keys(plan, binding, &used);
	binding->path_room = used;
	plan->size = MAX(plan->size, used + (has_paths(binding) ? sizeof(struct path_room) : 0));
}

static void note_terms(struct plan *plan, const term_list *terms)
{
	vec_for_each(term, terms) {
		plan->names_cgroups |= term->op->style == STYLE_CGROUP;
		plan->names_user_symbols |= op_is_user_symbol(term->op);
	}
}

static void choose_grouping(struct plan *plan, const struct binding *binding)
{
	enum group_key key = only_builtin(binding);

	plan->grouping =
		binding == plan->bindings.items || key == plan->grouping ? key : GROUP_EXPRESSION;
	vec_for_each(term, &binding->by) {
		key = group_key_find(term->name);
		if (group_key_is_task_id(key) && plan->task_ids != GROUP_TID)
			plan->task_ids = key;
	}
}

int plan_lay_out(struct plan *plan)
{
	bool all_fit = true;

	vec_for_each(binding, &plan->bindings) {
		choose_grouping(plan, binding);
		note_terms(plan, &binding->by);
		note_terms(plan, &binding->show);
		all_fit &= pack(binding);
	}
	vec_for_each(binding, &plan->bindings)
		place_binding(plan, binding, plan->grouping == GROUP_EXPRESSION && !all_fit);
	if (plan->size > VALUES_SIZE_MAX)
		return fail(
			E2BIG,
			"these expressions need %u bytes for each call, and the limit is %d; use fewer texts",
			plan->size, VALUES_SIZE_MAX);
	return 0;
}
