/* The instructions for one op. */
#pragma once

#include "util/expr/code.h"
#include "util/expr/plan.h"

/* The registers in which a generated function keeps its arguments. */
#define REG_SOURCE BPF_REG_6
#define REG_TASK BPF_REG_7
#define REG_GROUP BPF_REG_8
#define REG_BLOCK BPF_REG_9

struct emitter {
	struct code *code;
	const struct binding *binding;
	enum stage stage;
	bool in_trampoline;
	int stack_used; /* by operands that wait for the other */
};

/* Leaves a number in BPF_REG_0, or jumps if it cannot be read. */
void emit_number(struct emitter *emitter, const struct op *op, struct label unreadable);

/* Goes on if the condition holds, and else jumps. */
void emit_condition(struct emitter *emitter, const struct op *op, struct label otherwise);

/* Leaves a text in the op's slot, or jumps if it cannot be read. */
void emit_text(struct emitter *emitter, const struct op *op, struct label unreadable);

/* Fills in the slot at this offset, whether or not the value can be read. A text's is its own. */
void emit_to_slot(struct emitter *emitter, const struct op *op, int offset);

/* Adds the slot at this offset to the hash that BPF_REG_1 points to. */
void emit_hash(struct emitter *emitter, const struct op *op, int offset);

/* For the two files that emit ops. */

/* Whether the entry has evaluated the op already. If so, this jumps if it was unreadable then. */
bool emit_if_kept(struct emitter *emitter, const struct op *op, struct label unreadable);

/* Leaves the two operands in BPF_REG_1 and BPF_REG_0. */
void emit_operands(struct emitter *emitter, const struct op *op, struct label unreadable);

/* The offset from the frame pointer of so many bytes, which the caller gives back. */
int emit_take_stack(struct emitter *emitter, int bytes);
