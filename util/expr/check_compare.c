/* Comparisons: of numbers, of texts, and of a number's name with a text. */
#include <fnmatch.h>
#include <string.h>

#include "util/expr/check.h"

#define RANGES_MAX 512

/* The two sides of a comparison, with a constant on the right if there is one. */
struct operands {
	struct op *left;
	struct op *right;
	const struct node *left_node;
	const struct node *right_node;
	enum node_kind comparison;
};

static void swap_sides(struct operands *both)
{
	static const enum node_kind mirrored[] = {
		[NODE_EQUAL] = NODE_EQUAL,  [NODE_UNEQUAL] = NODE_UNEQUAL,
		[NODE_LESS] = NODE_GREATER, [NODE_LESS_EQUAL] = NODE_GREATER_EQUAL,
		[NODE_GREATER] = NODE_LESS, [NODE_GREATER_EQUAL] = NODE_LESS_EQUAL,
	};

	*both = (struct operands){ both->right, both->left, both->right_node, both->left_node,
				   mirrored[both->comparison] };
}

static bool is_named_so(const struct operands *both, const char *name)
{
	if (both->comparison == NODE_MATCH)
		return fnmatch(both->right->text, name, 0) == 0;
	return strcmp(both->right->text, name) == 0;
}

/* The numbers come in ascending order. */
static int add_range(struct op *op, uint64_t low, uint64_t high)
{
	struct number_range *last =
		op->ranges.count ? &op->ranges.items[op->ranges.count - 1] : NULL;

	if (!last || low > last->high + 1)
		return vec_push(&op->ranges, ((struct number_range){ low, high }));
	if (high > last->high)
		last->high = high;
	return 0;
}

static int add_symbols(struct checker *checker, const struct operands *both, struct op *op)
{
	int err = plan_need_symbols(checker->plan);

	if (err)
		return err;
	vec_for_each(symbol, &checker->plan->symbols->symbols) {
		if (symbol->size && symbol_is_in_memory(symbol) &&
		    is_named_so(both, symbol->name) &&
		    add_range(op, symbol->address, symbol->address + symbol->size - 1))
			return -ENOMEM;
	}
	return 0;
}

static int add_named_numbers(const struct operands *both, struct op *op)
{
	const struct variable *variable = both->left->variable;

	for (uint64_t number = 0; number < NAMED_NUMBERS; number++) {
		autofree char *name = variable->namer(variable->namer_context, number);

		if (name && is_named_so(both, name) && add_range(op, number, number))
			return -ENOMEM;
	}
	return 0;
}

/* The kernel has no names, so it gets the numbers that have a matching one. */
static int compare_name(struct checker *checker, const struct operands *both, struct op **op)
{
	struct span literal = both->right_node->whole;
	int err;

	if (op_is_user_symbol(both->left))
		return check_fail(
			checker, both->left_node->whole,
			"a program's symbols are named only afterwards; use %.*s in --by or --show",
			NODE_TEXT_OF(checker, both->left_node));
	if (op_add(checker, (struct op){ OP_IN_RANGES, both->left, .comparison = both->comparison },
		   op))
		return -ENOMEM;
	if (both->left->style == STYLE_SYMBOL)
		err = add_symbols(checker, both, *op);
	else
		err = add_named_numbers(both, *op);
	if (err)
		return err;
	if (!(*op)->ranges.count)
		return check_fail(
			checker, literal, "%.*s is never %.*s; --by shows the values that it has",
			NODE_TEXT_OF(checker, both->left_node), SPAN_TEXT(checker->expr, literal));
	if ((*op)->ranges.count > RANGES_MAX)
		return check_fail(checker, literal,
				  "this matches in more than %d places; narrow it", RANGES_MAX);
	return 0;
}

static int match_text(struct checker *checker, const struct operands *both, struct op **op)
{
	struct op match = { OP_MATCH, both->left };
	int index = plan_add_glob(checker->plan, both->right->text);

	if (index < 0) {
		expr_point_at(checker->expr, both->right_node->whole);
		return index;
	}
	match.number = index;
	return op_add(checker, match, op);
}

static int fail_mixed(struct checker *checker, const struct node *number, const struct op *op)
{
	if (op->style == STYLE_CGROUP)
		return check_fail(
			checker, number->whole,
			"only the id of this task's cgroup is known here; choose one by its path with --cgroup");
	return check_fail(
		checker, number->whole,
		"%.*s is a number in %s, and the other side is a text; for the string at an address, write str(%.*s)",
		NODE_TEXT_OF(checker, number), checker->binding->scope.probe->name,
		NODE_TEXT_OF(checker, number));
}

static int need_text(struct checker *checker, const struct node *node, struct op **op)
{
	if (op_is_text(*op))
		return 0;
	if ((*op)->kind == OP_TASK && (*op)->style == STYLE_CGROUP) {
		checker->plan->compares_cgroups = true;
		return op_add(checker, (struct op){ OP_CGROUP_PATH }, op);
	}
	if (!op_has_characters(*op))
		return fail_mixed(checker, node, *op);
	return op_make_string(checker, node, NULL, op);
}

static int compare_texts(struct checker *checker, struct operands *both, struct op **op)
{
	int err = need_text(checker, both->left_node, &both->left);

	if (!err)
		err = need_text(checker, both->right_node, &both->right);
	if (err)
		return err;
	if (both->left->kind == OP_LITERAL)
		return check_fail(
			checker, both->left_node->whole,
			"this is a constant; put what varies first, as in comm ~ \"kworker*\"");
	if (both->comparison == NODE_MATCH)
		return match_text(checker, both, op);
	if (both->right->kind == OP_LITERAL && strlen(both->right->text) > TEXT_MAX)
		return check_fail(checker, both->right_node->whole,
				  "only %d bytes of a text are kept; match a part of it with ~",
				  TEXT_MAX);
	return op_add(checker,
		      (struct op){ OP_SAME_TEXT, both->left, both->right,
				   .comparison = both->comparison },
		      op);
}

static int compare_numbers(struct checker *checker, const struct operands *both, struct op **op)
{
	bool is_order = both->comparison >= NODE_LESS;

	/* As in C, an unsigned int with all its bits set equals -1. */
	if (!is_order && both->right->kind == OP_CONSTANT && !both->left->type.is_signed &&
	    both->right->type.is_signed && (int64_t)both->right->number < 0 &&
	    !op_is_condition(both->left))
		both->right->number = number_as_type(both->right->number, &both->left->type);
	return op_add(
		checker,
		(struct op){ OP_COMPARE, both->left, both->right, .comparison = both->comparison },
		op);
}

static bool has_names(const struct op *op)
{
	return op->style == STYLE_SYMBOL || (op->variable && op->variable->namer);
}

/* As in name[0] == 'a'. */
static int make_character(struct checker *checker, struct operands *both)
{
	if (!both->left->type.is_char || both->right->kind != OP_LITERAL ||
	    strlen(both->right->text) != 1 || both->comparison == NODE_MATCH)
		return 0;
	return op_add_constant(checker, number_as_type(*both->right->text, &both->left->type),
			       &both->right);
}

int check_comparison(struct checker *checker, const struct node *node, struct op **op)
{
	struct operands both = { .left_node = node->left,
				 .right_node = node->right,
				 .comparison = node->kind };
	int err = check_value(checker, node->left, NULL, &both.left);

	if (!err)
		err = check_value(checker, node->right, both.left, &both.right);
	if (err)
		return err;
	if (node->kind == NODE_MATCH && both.right->kind != OP_LITERAL)
		return check_fail(checker, node->right->whole,
				  "~ needs a pattern; write it in quotes, as \"*.log\"");
	if (node->kind != NODE_MATCH && op_is_constant(both.left))
		swap_sides(&both);
	if (make_character(checker, &both))
		return -ENOMEM;
	if (!op_is_text(both.left) && !op_is_text(both.right))
		return compare_numbers(checker, &both, op);
	if (both.comparison >= NODE_LESS)
		return check_fail(checker, node->token,
				  "texts have no order; compare them with ==, != or ~");
	if (has_names(both.left) && both.right->kind == OP_LITERAL)
		return compare_name(checker, &both, op);
	return compare_texts(checker, &both, op);
}
