/* What reads memory or names it: members, elements, and the functions. */
#include <string.h>

#include "util/expr/check.h"

/* No struct is larger, and the offset still fits an instruction. */
#define OFFSET_MAX (UINT64_C(1) << 30)

/* The address of a struct or an array, which node names. */
static int op_add_address(struct checker *checker, const struct node *node, struct op *of,
			  struct op **op)
{
	struct op address = { OP_ADDRESS, of, .type = type_pointer(of->type.ref) };

	if (of->kind == OP_LOCATION && of->location.kind != LOCATION_SOURCE)
		return check_fail(
			checker, node->whole,
			"%.*s is passed in registers; take its elements one by one, as with [0]",
			NODE_TEXT_OF(checker, node));
	if (of->kind == OP_MEMORY)
		address.space = of->left->space;
	return op_add(checker, address, op);
}

static bool points_into_source(const struct op *address)
{
	if (address->kind == OP_OFFSET)
		return points_into_source(address->left);
	if (address->kind != OP_ADDRESS)
		return false;
	return address->left->kind == OP_LOCATION || points_into_source(address->left->left);
}

/*
 * access has the address of what node names on its left, and an index or a length on its right. The
 * record of a call's first event lasts only as long as that event.
 */
static int check_lifetime(struct checker *checker, const struct node *node, const struct op *access)
{
	if (access->left->at_end || !access->right->at_end || !points_into_source(access->left))
		return 0;
	return check_fail(
		checker, node->whole,
		"%.*s is gone by the end of the call; use an index or a length that is known at its beginning",
		NODE_TEXT_OF(checker, node));
}

/* A part of a struct or an array; or of what a pointer points to. */
static struct op part_of(struct op *whole, struct type type, uint64_t bit_offset)
{
	struct op part = { OP_MEMORY, whole, .type = type, .space = whole->space,
			   .bit_offset = bit_offset };

	if (whole->type.kind == TYPE_POINTER)
		return part;
	part.kind = whole->kind;
	part.left = whole->left;
	part.at_end = whole->at_end;
	part.location = whole->location;
	part.bit_offset += whole->bit_offset;
	return part;
}

static bool list_member(void *names, const struct type_member *member)
{
	name_list_add(names, member->name);
	return false;
}

int check_member(struct checker *checker, const struct node *node, struct op **op)
{
	struct name_list names = { { node->text } };
	struct type_member member;
	struct op *whole, part;
	struct type type;
	int err = check_node(checker, node->left, NULL, &whole);

	if (err)
		return err;
	type = whole->type.kind == TYPE_POINTER ? type_read(whole->type.ref) : whole->type;
	if (type.kind != TYPE_STRUCT)
		return check_fail(
			checker, node->left->whole,
			"%.*s has no members in %s; it is not known to be a struct, or to point to one",
			NODE_TEXT_OF(checker, node->left), checker->binding->scope.probe->name);
	if (!type_find_member(&type, node->text, &member) || member.bit_offset / 8 > OFFSET_MAX) {
		type_visit_members(&type, list_member, &names);
		return check_fail(checker, node->token, "no %s in %s%s; %s", node->text,
				  type.name && *type.name ? "struct " : "that struct",
				  type.name ?: "", name_list_remedy(&names));
	}
	part = part_of(whole, type_read(member.type), member.bit_offset);
	part.bits = member.bits;
	return op_add(checker, part, op);
}

static int check_constant_index(struct checker *checker, const struct node *node, struct op *whole,
				uint64_t index, struct op **op)
{
	struct type element = type_read(whole->type.ref);

	/* An array of one element often stands for a longer one. */
	if (whole->type.kind == TYPE_ARRAY && whole->type.count > 1 && index >= whole->type.count)
		return check_fail(checker, node->right->whole, "%.*s has %u elements; count from 0",
				  NODE_TEXT_OF(checker, node->left), whole->type.count);
	if (index > OFFSET_MAX / type_size(&element))
		return check_fail(checker, node->right->whole,
				  "this index is out of range; count from 0");
	return op_add(checker, part_of(whole, element, index * type_size(&element) * 8), op);
}

int check_index(struct checker *checker, const struct node *node, struct op **op)
{
	struct op sum = { OP_OFFSET }, *pointer;
	struct type element;
	int err = check_node(checker, node->left, NULL, &sum.left);

	if (err)
		return err;
	if (sum.left->kind == OP_STRING)
		sum.left = sum.left->left;
	element = type_read(sum.left->type.ref);
	sum.number = type_size(&element);
	if ((sum.left->type.kind != TYPE_POINTER && sum.left->type.kind != TYPE_ARRAY) ||
	    !sum.number || sum.number > OFFSET_MAX)
		return check_fail(
			checker, node->left->whole,
			"%.*s has no elements in %s; it is not known to be an array, or to point to one",
			NODE_TEXT_OF(checker, node->left), checker->binding->scope.probe->name);
	err = check_number(checker, node->right, NULL, &sum.right);
	if (err)
		return err;
	if (sum.right->kind == OP_CONSTANT)
		return check_constant_index(checker, node, sum.left, sum.right->number, op);
	if (sum.left->type.kind == TYPE_ARRAY)
		err = op_add_address(checker, node->left, sum.left, &sum.left);
	if (err)
		return err;
	err = check_lifetime(checker, node->left, &sum);
	if (err)
		return err;
	sum.type = sum.left->type;
	sum.space = sum.left->space;
	if (op_add(checker, sum, &pointer))
		return -ENOMEM;
	return op_add(checker, part_of(pointer, element, 0), op);
}

bool op_has_characters(const struct op *op)
{
	return (op->type.kind == TYPE_ARRAY || op->type.kind == TYPE_POINTER) &&
	       type_read(op->type.ref).is_char;
}

int op_make_string(struct checker *checker, const struct node *node, struct op *length,
		   struct op **op)
{
	struct op string = { OP_STRING, *op, length };
	uint32_t count = (*op)->type.kind == TYPE_ARRAY ? (*op)->type.count : 0;
	int err = 0;

	if ((*op)->type.kind == TYPE_ARRAY)
		err = op_add_address(checker, node, *op, &string.left);
	if (!err && !length)
		err = op_add_constant(checker, count > 1 ? count : INT32_MAX, &string.right);
	if (err)
		return err;
	err = check_lifetime(checker, node, &string);
	if (err)
		return err;
	return op_add(checker, string, op);
}

static bool can_be_address(const struct op *op)
{
	return op->type.kind == TYPE_POINTER ||
	       (op->type.kind == TYPE_INTEGER && op->type.size == sizeof(uint64_t) && !op->bits);
}

static int check_str(struct checker *checker, const struct node *node, struct op **op)
{
	struct op *length = NULL;
	int err = check_node(checker, node->left, NULL, op);

	if (!err && node->right)
		err = check_number(checker, node->right, NULL, &length);
	if (err || (op_is_text(*op) && !length))
		return err;
	if ((*op)->kind == OP_STRING)
		*op = (*op)->left;
	if (!can_be_address(*op) && !op_has_characters(*op))
		return check_fail(
			checker, node->left->whole,
			"%.*s is not a pointer in %s; str() takes the address of a string",
			NODE_TEXT_OF(checker, node->left), checker->binding->scope.probe->name);
	return op_make_string(checker, node->left, length, op);
}

static bool is_struct(const struct type *type, const char *name)
{
	return type->kind == TYPE_STRUCT && type->name && strcmp(type->name, name) == 0;
}

static int check_path(struct checker *checker, const struct node *node, struct op **op)
{
	struct op path = { OP_PATH };
	struct type_member member;
	struct type type;
	int err = check_node(checker, node->left, NULL, &path.left);

	if (err)
		return err;
	type = path.left->type.kind == TYPE_POINTER ? type_read(path.left->type.ref)
						    : path.left->type;
	if (is_struct(&type, "file") && type_find_member(&type, "f_path", &member)) {
		type = type_read(member.type);
		if (op_add(checker, part_of(path.left, type, member.bit_offset), &path.left))
			return -ENOMEM;
	}
	if (is_struct(&type, "dentry"))
		path.kind = OP_DENTRY_PATH;
	if ((path.kind == OP_PATH && !is_struct(&type, "path")) || path.left->space == SPACE_USER)
		return check_fail(
			checker, node->left->whole,
			"%.*s has no path in %s; path() takes the kernel's struct file, path or dentry",
			NODE_TEXT_OF(checker, node->left), checker->binding->scope.probe->name);
	if (path.left->type.kind != TYPE_POINTER)
		err = op_add_address(checker, node->left, path.left, &path.left);
	if (err)
		return err;
	return op_add(checker, path, op);
}

static int check_sym(struct checker *checker, const struct node *node, struct op **op)
{
	struct op symbol = { OP_CAST, .type = type_integer(sizeof(uint64_t), false),
			     .style = STYLE_SYMBOL };
	int err = check_number(checker, node->left, NULL, &symbol.left);

	if (err)
		return err;
	if (!can_be_address(symbol.left))
		return check_fail(checker, node->left->whole,
				  "%.*s is not a pointer in %s; sym() takes an address",
				  NODE_TEXT_OF(checker, node->left),
				  checker->binding->scope.probe->name);
	symbol.space = symbol.left->space;
	return op_add(checker, symbol, op);
}

static int check_log2(struct checker *checker, const struct node *node, struct op **op)
{
	struct op log = { OP_LOG2, .type = type_integer(1, true) };
	int err = check_number(checker, node->left, NULL, &log.left);

	if (err)
		return err;
	return op_add(checker, log, op);
}

static const struct {
	const char *name;
	int (*check)(struct checker *checker, const struct node *node, struct op **op);
	bool takes_two;
} functions[] = {
	{ "str", check_str, true },
	{ "path", check_path },
	{ "sym", check_sym },
	{ "log2", check_log2 },
};

void name_list_add_functions(struct name_list *names)
{
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		name_list_add(names, functions[i].name);
}

int check_call(struct checker *checker, const struct node *node, struct op **op)
{
	struct name_list names = { { node->text } };

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		if (strcmp(functions[i].name, node->text) != 0)
			continue;
		if (node->right && !functions[i].takes_two)
			return check_fail(checker, node->right->whole,
					  "%s() takes one value; leave this one out", node->text);
		return functions[i].check(checker, node, op);
	}
	name_list_add_functions(&names);
	return check_fail(checker, node->token, "no function %s in the language; %s", node->text,
			  name_list_remedy(&names));
}
