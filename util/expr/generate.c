#include "util/expr/generate.h"

#include <string.h>

#include "util/expr/emit.h"

/* The argument that tells the site. */
#define REG_SITE BPF_REG_5

static bool is_due(const struct emitter *emitter, const struct op *op)
{
	return op->at_end == (emitter->stage == STAGE_END);
}

/* At the entry: evaluates the parts of an op that the end will need. */
static void keep_operands(struct emitter *emitter, const struct op *op)
{
	if (!op || op_is_constant(op))
		return;
	if (!op->at_end) {
		emit_to_slot(emitter, op, op->slot);
		return;
	}
	keep_operands(emitter, op->left);
	keep_operands(emitter, op->right);
}

/* Of the conditions that && joins, tries those that are due. */
static void emit_filter(struct emitter *emitter, const struct op *op, struct label rejected)
{
	if (op->kind == OP_AND) {
		emit_filter(emitter, op->left, rejected);
		emit_filter(emitter, op->right, rejected);
	} else if (is_due(emitter, op)) {
		emit_condition(emitter, op, rejected);
	}
}

static void keep_for_filter(struct emitter *emitter, const struct op *op)
{
	if (op->kind == OP_AND) {
		keep_for_filter(emitter, op->left);
		keep_for_filter(emitter, op->right);
	} else if (op->at_end) {
		keep_operands(emitter, op);
	}
}

static void emit_packed(struct emitter *emitter, const struct term *term)
{
	struct code *code = emitter->code;
	struct label unreadable = code_label(code);

	emit_number(emitter, term->op, unreadable);
	code_store(code, term->op->type.size, REG_GROUP, (int)term->offset, BPF_REG_0);
	code_load(code, 1, BPF_REG_0, REG_GROUP, GROUP_READ_BITS_AT);
	code_alu_constant(code, BPF_OR, BPF_REG_0, 1 << (term - emitter->binding->by.items));
	code_store(code, 1, REG_GROUP, GROUP_READ_BITS_AT, BPF_REG_0);
	code_place(code, unreadable);
}

/* What becomes of a term's value. */
enum destination {
	PACKED_IN_GROUP,
	HASHED_FOR_GROUP,
	SHOWN,
};

static void emit_term(struct emitter *emitter, const struct term *term,
		      enum destination destination)
{
	if (!is_due(emitter, term->op)) {
		if (emitter->stage == STAGE_END)
			return;
		keep_operands(emitter, term->op);
		/* It stays unreadable if the call never returns. */
		if (destination != PACKED_IN_GROUP)
			code_store_constant(emitter->code, sizeof(union slot_header), REG_BLOCK,
					    (int)term->offset, 0);
		return;
	}
	if (destination == PACKED_IN_GROUP)
		emit_packed(emitter, term);
	else
		emit_to_slot(emitter, term->op, (int)term->offset);
	if (destination == HASHED_FOR_GROUP) {
		code_alu(emitter->code, BPF_MOV, BPF_REG_1, REG_GROUP);
		emit_hash(emitter, term->op, (int)term->offset);
	}
}

static void emit_call(const struct plan *plan, struct emitter *emitter, struct label rejected)
{
	const struct binding *binding = emitter->binding;

	if (binding->filter)
		emit_filter(emitter, binding->filter, rejected);
	if (binding->filter && emitter->stage == STAGE_ENTRY)
		keep_for_filter(emitter, binding->filter);
	vec_for_each(term, &binding->by) {
		if (plan->grouping == GROUP_EXPRESSION)
			emit_term(emitter, term,
				  plan->group_size ? HASHED_FOR_GROUP : PACKED_IN_GROUP);
	}
	vec_for_each(term, &binding->show)
		emit_term(emitter, term, SHOWN);
}

/* The key becomes the first word of the group: a number itself, or a text's hash. */
static void emit_key(struct emitter *emitter, struct label unreadable)
{
	const struct op *key = emitter->binding->keys[emitter->stage == STAGE_KEY_AT_END];

	if (!key)
		return;
	if (op_is_text(key)) {
		emit_text(emitter, key, unreadable);
		code_alu(emitter->code, BPF_MOV, BPF_REG_1, REG_GROUP);
		emit_hash(emitter, key, key->slot);
	} else {
		emit_number(emitter, key, unreadable);
		code_store(emitter->code, sizeof(uint64_t), REG_GROUP, 0, BPF_REG_0);
	}
}

static void emit_binding(const struct plan *plan, struct emitter *emitter)
{
	struct code *code = emitter->code;
	struct label rejected = code_label(code);

	if (emitter->stage == STAGE_ENTRY || emitter->stage == STAGE_END)
		emit_call(plan, emitter, rejected);
	else
		emit_key(emitter, rejected);
	code_return(code, 1);
	code_place(code, rejected);
	code_return(code, 0);
}

/* Most functions of a glob come to the same code, which is kept once. */
struct variant {
	struct code code;
	struct label label;
};

/* Consecutive sites with one variant. */
struct site_run {
	uint32_t first_site;
	size_t variant;
};

struct variants {
	VEC(struct variant) all;
	VEC(struct site_run) runs;
};

static void variants_clear(struct variants *variants)
{
	vec_for_each(variant, &variants->all)
		code_clear(&variant->code);
	vec_free(&variants->all);
	vec_free(&variants->runs);
}

static bool is_same_code(const struct code *a, const struct code *b)
{
	return a->insns.count == b->insns.count &&
	       memcmp(a->insns.items, b->insns.items, a->insns.count * sizeof(*a->insns.items)) ==
		       0;
}

/* Takes over the code, if it is new. */
static int add_run(struct variants *variants, uint32_t first_site, struct code *code)
{
	struct site_run run = { first_site };

	while (run.variant < variants->all.count &&
	       !is_same_code(&variants->all.items[run.variant].code, code))
		run.variant++;
	if (run.variant == variants->all.count) {
		if (vec_push(&variants->all, (struct variant){ *code }))
			return -ENOMEM;
		*code = (struct code){};
	}
	if (variants->runs.count &&
	    variants->runs.items[variants->runs.count - 1].variant == run.variant)
		return 0;
	return vec_push(&variants->runs, run);
}

/* A binary search for the site among so many runs. */
static void emit_dispatch(struct code *code, const struct variants *variants,
			  const struct site_run *runs, size_t count)
{
	struct label upper = code_label(code);

	if (count == 1) {
		code_jump(code, variants->all.items[runs->variant].label);
		return;
	}
	code_jump_if_constant(code, BPF_JGE, REG_SITE, runs[count / 2].first_site, upper);
	emit_dispatch(code, variants, runs, count / 2);
	code_place(code, upper);
	emit_dispatch(code, variants, runs + count / 2, count - count / 2);
}

int generate(const struct plan *plan, const struct site_binding *sites, size_t count,
	     enum stage stage, bool in_trampoline, struct code *code)
{
	scoped(variants_clear) struct variants variants = {};

	for (size_t i = 0; i < count; i++) {
		scoped(code_clear) struct code own = {};

		emit_binding(plan,
			     &(struct emitter){ &own, sites[i].binding, stage, in_trampoline });
		if (own.err)
			return own.err;
		if (add_run(&variants, sites[i].first_site, &own))
			return -ENOMEM;
	}
	code_alu(code, BPF_MOV, REG_SOURCE, BPF_REG_1);
	code_alu(code, BPF_MOV, REG_TASK, BPF_REG_2);
	code_alu(code, BPF_MOV, REG_GROUP, BPF_REG_3);
	code_alu(code, BPF_MOV, REG_BLOCK, BPF_REG_4);
	vec_for_each(variant, &variants.all)
		variant->label = code_label(code);
	if (variants.runs.count > 1)
		emit_dispatch(code, &variants, variants.runs.items, variants.runs.count);
	vec_for_each(variant, &variants.all) {
		code_place(code, variant->label);
		code_append(code, &variant->code);
	}
	/* This is left out unless there were no sites. */
	code_return(code, 1);
	return code->err;
}
