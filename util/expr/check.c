/* What each kind of node needs of its operands, and the operators on numbers. */
#include "util/expr/check.h"

int op_add(struct checker *checker, struct op model, struct op **op)
{
	autofree struct op *copy = malloc(sizeof(*copy));

	if (!copy || vec_push(&checker->binding->ops, copy))
		return fail_nomem();
	*copy = model;
	copy->at_end |= (model.left && model.left->at_end) || (model.right && model.right->at_end);
	copy->slot = NO_SLOT;
	if (op_is_condition(copy))
		copy->type = type_integer(1, false);
	*op = take_ptr(copy);
	return 0;
}

int op_add_constant(struct checker *checker, uint64_t number, struct op **op)
{
	return op_add(checker,
		      (struct op){ OP_CONSTANT, .type = type_integer(sizeof(number), true),
				   .number = number },
		      op);
}

static int check_loadable(struct checker *checker, const struct node *node, const struct op *op)
{
	/* A register is read as a whole, and memory from the byte in which the value starts. */
	uint64_t shift = op->bit_offset % (op->kind == OP_LOCATION ? 64 : 8);

	if (op->type.kind == TYPE_STRUCT)
		return check_fail(checker, node->whole, "%.*s is a struct; name one of its members",
				  NODE_TEXT_OF(checker, node));
	if (op->type.kind == TYPE_ARRAY)
		return check_fail(checker, node->whole,
				  "%.*s is an array; take an element, as with [0]",
				  NODE_TEXT_OF(checker, node));
	if (op->type.kind == TYPE_VOID || op->type.kind == TYPE_OTHER || shift + op_width(op) > 64)
		return check_fail(
			checker, node->whole,
			"%.*s has a type that ptool cannot read; use an integer, a pointer or a string",
			NODE_TEXT_OF(checker, node));
	return 0;
}

int check_value(struct checker *checker, const struct node *node, const struct op *hint,
		struct op **op)
{
	int err = check_node(checker, node, hint, op);

	if (err || ((*op)->kind != OP_LOCATION && (*op)->kind != OP_MEMORY))
		return err;
	if ((*op)->type.kind == TYPE_ARRAY && op_has_characters(*op))
		return op_make_string(checker, node, NULL, op);
	return check_loadable(checker, node, *op);
}

int check_number(struct checker *checker, const struct node *node, const struct op *hint,
		 struct op **op)
{
	int err = check_value(checker, node, hint, op);

	if (!err && op_is_text(*op))
		return check_fail(
			checker, node->whole,
			"%.*s is a text, and a number is needed here; compare it with == or ~",
			NODE_TEXT_OF(checker, node));
	return err;
}

int check_condition(struct checker *checker, const struct node *node, struct op **op)
{
	struct op model = { OP_COMPARE, .comparison = NODE_UNEQUAL };
	int err = check_number(checker, node, NULL, op);

	if (err || op_is_condition(*op))
		return err;
	model.left = *op;
	if (op_add_constant(checker, 0, &model.right))
		return -ENOMEM;
	return op_add(checker, model, op);
}

static int check_logic(struct checker *checker, const struct node *node, enum op_kind kind,
		       struct op **op)
{
	struct op model = { kind };
	int err = check_condition(checker, node->left, &model.left);

	if (!err && node->right)
		err = check_condition(checker, node->right, &model.right);
	if (err)
		return err;
	return op_add(checker, model, op);
}

static int check_mask(struct checker *checker, const struct node *node, struct op **op)
{
	struct op model = { OP_MASK };
	int err = check_number(checker, node->left, NULL, &model.left);

	if (err)
		return err;
	err = check_number(checker, node->right, model.left, &model.right);
	if (err)
		return err;
	model.type = type_integer(sizeof(uint64_t),
				  model.left->type.is_signed && model.right->type.is_signed);
	if (model.right->kind == OP_CONSTANT && model.right->number <= UINT32_MAX)
		model.type = type_integer(sizeof(uint32_t), false);
	return op_add(checker, model, op);
}

static int check_negation(struct checker *checker, const struct node *node, const struct op *hint,
			  struct op **op)
{
	struct op model = { OP_NEGATE, .type = type_integer(sizeof(int64_t), true) };
	int err = check_number(checker, node->left, hint, &model.left);

	if (err)
		return err;
	if (model.left->kind == OP_CONSTANT)
		return op_add_constant(checker, -model.left->number, op);
	return op_add(checker, model, op);
}

static int check_cast(struct checker *checker, const struct node *node, struct op **op)
{
	struct op model = { OP_CAST };
	int err = check_number(checker, node->left, NULL, &model.left);

	if (err)
		return err;
	if (model.left->kind == OP_INT_ERROR)
		model.left = model.left->left;
	type_integer_named(node->text, &model.type);
	model.space = model.left->space;
	model.style = model.left->style == STYLE_RESULT ? STYLE_RESULT : STYLE_PLAIN;
	return op_add(checker, model, op);
}

static int check_constant(struct checker *checker, const struct node *node, struct op **op)
{
	if (node->kind == NODE_TEXT)
		return op_add(checker, (struct op){ OP_LITERAL, .text = node->text }, op);
	if (op_add_constant(checker, node->number, op))
		return -ENOMEM;
	(*op)->type.is_signed = node->number <= INT64_MAX;
	return 0;
}

int check_node(struct checker *checker, const struct node *node, const struct op *hint,
	       struct op **op)
{
	switch (node->kind) {
	case NODE_NUMBER:
	case NODE_TEXT:
		return check_constant(checker, node, op);
	case NODE_NAME:
		return check_name(checker, node, hint, op);
	case NODE_DOT:
	case NODE_ARROW:
		if (is_prefixed_name(node))
			return check_prefixed_name(checker, node, op);
		return check_member(checker, node, op);
	case NODE_INDEX:
		return check_index(checker, node, op);
	case NODE_CALL:
		return check_call(checker, node, op);
	case NODE_CAST:
		return check_cast(checker, node, op);
	case NODE_NEGATE:
		return check_negation(checker, node, hint, op);
	case NODE_NOT:
		return check_logic(checker, node, OP_NOT, op);
	case NODE_AND:
		return check_logic(checker, node, OP_AND, op);
	case NODE_OR:
		return check_logic(checker, node, OP_OR, op);
	case NODE_MASK:
		return check_mask(checker, node, op);
	default:
		return check_comparison(checker, node, op);
	}
}
