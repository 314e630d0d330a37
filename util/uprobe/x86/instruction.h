/* What x86-64 instructions do to the flow of control, and whether a uprobe may sit on them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/base/scope.h"

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_BRANCH, /* to the target, or the next */
	FLOW_JUMP,
	FLOW_INDIRECT, /* a jump through a register or memory */
	FLOW_RETURN,
	FLOW_TRAP,
};

struct instruction {
	uint64_t address;
	uint64_t target; /* of a direct call or jump; else 0 */
	uint64_t reference; /* a fixed address that it reads or computes; else 0 */
	uint8_t size;
	enum flow flow;
	bool probeable; /* the kernel accepts a uprobe here, and runs the instruction correctly */
	bool moves_stack;
	bool odd; /* no compiler emits it in a program, so this is probably data */
	bool indexes_table; /* a step that is typical of a switch's jump, or that jump */
};

struct x86_decoder;

int x86_decoder_create(struct x86_decoder **decoder);
void x86_decoder_destroy(struct x86_decoder *decoder);
DEFINE_GUARD(x86_decoder_destroy, struct x86_decoder *)

/* False if code does not start with an instruction. */
bool x86_decode(struct x86_decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
		struct instruction *instruction);
