/* An expression for one probe, with its names looked up and its types known. */
#pragma once

#include "util/base/vec.h"
#include "util/expr/scope.h"
#include "util/expr/syntax.h"

enum op_kind {
	/* Numbers. Each is extended to 64 bits as its type says. */
	OP_CONSTANT,
	OP_LOCATION, /* at bit_offset from location. Its type can be a struct or an array */
	OP_MEMORY, /* the same from the address left */
	OP_ADDRESS, /* of left, which is one of those two */
	OP_OFFSET, /* left + right * number */
	OP_TASK, /* the built-in whose enum group_key is number. For comm, its address */
	OP_CURRENT,
	OP_CAST,
	OP_INT_ERROR, /* left; but an int from -4095 to -1 in the low half alone is that number */
	OP_NEGATE,
	OP_MASK,
	OP_LOG2,
	/* Conditions. As numbers they are 0 or 1, and never unreadable. */
	OP_NOT,
	OP_AND,
	OP_OR,
	OP_COMPARE,
	OP_IN_RANGES,
	OP_SAME_TEXT,
	OP_MATCH, /* with the glob whose index is number */
	/* Texts */
	OP_LITERAL,
	OP_STRING, /* at the address left, of at most right bytes */
	/* Paths */
	OP_PATH, /* of the struct path at the address left */
	OP_DENTRY_PATH,
	OP_CGROUP_PATH, /* of the current task */
};

struct number_range {
	uint64_t low;
	uint64_t high; /* the last one in it */
};

#define NO_SLOT (-1)

struct op {
	enum op_kind kind;
	struct op *left;
	struct op *right;
	struct type type;
	bool at_end; /* it needs something that only the end of the call has */
	enum address_space space; /* of what it points to */
	enum value_style style;
	const struct variable *variable; /* if it is one, as it stands; else NULL */
	uint64_t number;
	/* OP_LOCATION and OP_MEMORY */
	struct value_location location;
	uint64_t bit_offset;
	uint32_t bits; /* of a bit-field; else 0 */
	/* OP_COMPARE; and NODE_UNEQUAL turns OP_IN_RANGES and OP_SAME_TEXT round */
	enum node_kind comparison;
	VEC(struct number_range) ranges;
	const char *text;
	/* Its offset in the block of values: of a text, or of a number that is kept for the end. */
	int slot;
};

typedef VEC(struct op *) op_list;

static inline bool op_is_text(const struct op *op)
{
	return op->kind >= OP_LITERAL;
}

static inline bool op_is_condition(const struct op *op)
{
	return op->kind >= OP_NOT && !op_is_text(op);
}

static inline bool op_is_constant(const struct op *op)
{
	return op->kind == OP_CONSTANT || op->kind == OP_LITERAL;
}

static inline bool op_is_user_symbol(const struct op *op)
{
	return op->style == STYLE_SYMBOL && op->space == SPACE_USER;
}

/* Of an OP_LOCATION or OP_MEMORY that is a number. */
static inline uint32_t op_width(const struct op *op)
{
	return op->bits ?: op->type.size * 8;
}

/* The low bytes of a number, extended as the type says. */
static inline uint64_t number_as_type(uint64_t number, const struct type *type)
{
	unsigned int spare = 64 - type->size * 8;

	return type->is_signed ? (uint64_t)((int64_t)(number << spare) >> spare)
			       : number << spare >> spare;
}
