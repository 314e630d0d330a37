/*
 * Machine code as blocks: runs of instructions that end at the first branch. A block says nothing
 * about addresses, so one serves every process that maps the code, and each is decoded once.
 */
#pragma once

#include <intel-pt.h>
#include <stdbool.h>

#include "util/base/map.h"

#define BLOCK_MAX_INSTRUCTIONS 4096

/* What a block's last instruction is. From END_CONDITIONAL on, the trace says where it leads. */
enum block_end {
	END_PLAIN, /* no branch: the block is full, or what follows cannot be decoded */
	END_JUMP,
	END_CALL,
	END_CONDITIONAL,
	END_RETURN,
	END_INDIRECT_JUMP,
	END_INDIRECT_CALL,
	END_FAR, /* syscall, int and iret too */
};

struct block {
	int32_t displacement; /* of a direct branch, from the end of the block */
	uint8_t end;
	uint16_t count; /* 0 if the first instruction is invalid */
	uint16_t offsets[]; /* of each instruction, and then of the end */
};

/* Zeroed is empty. It must not move once used. */
struct blocks {
	struct map by_mode[ptem_64bit + 1];
	size_t bytes; /* that the blocks take, roughly */
	uint8_t start[32]; /* a trace that only points libipt at the code */
	struct pt_insn_decoder *decoder;
	const uint8_t *code;
	size_t code_size;
};

const struct block *blocks_decode(struct blocks *blocks, const uint8_t *code, size_t size,
				  enum pt_exec_mode mode);

/* The block at code, valid until the next call; or NULL with the error recorded. */
static inline const struct block *blocks_get(struct blocks *blocks, const uint8_t *code,
					     size_t size, enum pt_exec_mode mode)
{
	const struct block *known = map_get(&blocks->by_mode[mode], (uintptr_t)code);

	if (known)
		return known;
	return blocks_decode(blocks, code, size, mode);
}

void blocks_clear(struct blocks *blocks);
