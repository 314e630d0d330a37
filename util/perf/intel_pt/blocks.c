/*
 * libipt knows the length and the class of every instruction, but tells them only while it follows
 * a trace. So it is given one that says "tracing is on at BASE" and no more, and the block's code
 * as the memory there.
 */
#include "util/perf/intel_pt/blocks.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/scope.h"

#define BASE 0x1000
#define MAX_BYTES ((size_t)32 << 20)
#define BYTES_PER_BLOCK 64 /* with its entry in the map, but not its offsets */

DEFINE_GUARD(pt_free_encoder, struct pt_encoder *)

static int read_code(uint8_t *buffer, size_t size, const struct pt_asid *space, uint64_t address,
		     void *context)
{
	const struct blocks *blocks = context;
	uint64_t offset = address - BASE;

	(void)space;
	if (offset >= blocks->code_size)
		return -pte_nomap;
	size = MIN(size, blocks->code_size - offset);
	memcpy(buffer, blocks->code + offset, size);
	return size;
}

static int write_start(const struct pt_config *config, enum pt_exec_mode mode)
{
	const struct pt_packet start[] = {
		{ .type = ppt_psb },
		{ .type = ppt_mode, .payload.mode = { pt_mol_exec, { pt_set_exec_mode(mode) } } },
		{ .type = ppt_fup, .payload.ip = { pt_ipc_sext_48, BASE } },
		{ .type = ppt_psbend },
	};
	guarded(pt_free_encoder) struct pt_encoder *encoder = pt_alloc_encoder(config);

	if (!encoder)
		return fail_nomem();
	for (size_t i = 0; i < ARRAY_SIZE(start); i++)
		pt_enc_next(encoder, &start[i]);
	return 0;
}

static int point_at(struct blocks *blocks, const uint8_t *code, size_t size, enum pt_exec_mode mode)
{
	struct pt_config config;
	struct pt_event event;

	pt_config_init(&config);
	config.begin = blocks->start;
	config.end = blocks->start + sizeof(blocks->start);
	if (!blocks->decoder)
		blocks->decoder = pt_insn_alloc_decoder(&config);
	if (!blocks->decoder || write_start(&config, mode))
		return fail_nomem();
	blocks->code = code;
	blocks->code_size = size;
	pt_image_set_callback(pt_insn_get_image(blocks->decoder), read_code, blocks);

	int status = pt_insn_sync_set(blocks->decoder, 0);

	while (status >= 0 && (status & pts_event_pending))
		status = pt_insn_event(blocks->decoder, &event, sizeof(event));
	if (status < 0)
		return fail(EIO, "libipt failed: %s", pt_errstr(pt_errcode(status)));
	return 0;
}

static const uint8_t *opcode_of(const struct pt_insn *insn)
{
	static const uint8_t prefixes[] = { 0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
					    0x66, 0x67, 0xf0, 0xf2, 0xf3 };
	const uint8_t *byte = insn->raw, *last = insn->raw + insn->size - 1;

	while (byte < last && (memchr(prefixes, *byte, sizeof(prefixes)) ||
			       (insn->mode == ptem_64bit && (*byte & 0xf0) == 0x40)))
		byte++;
	return byte;
}

/* In a direct branch, all that follows the opcode is the displacement. */
static int32_t displacement_of(const struct pt_insn *insn)
{
	const uint8_t *opcode = opcode_of(insn);
	const uint8_t *first = opcode + (*opcode == 0x0f ? 2 : 1), *byte = insn->raw + insn->size;
	uint32_t value = byte[-1] & 0x80 ? UINT32_MAX : 0;

	while (byte > first)
		value = value << 8 | *--byte;
	return (int32_t)value;
}

static enum block_end end_of(const struct pt_insn *insn)
{
	bool indirect = *opcode_of(insn) == 0xff;

	switch (insn->iclass) {
	case ptic_cond_jump:
		return END_CONDITIONAL;
	case ptic_jump:
		return indirect ? END_INDIRECT_JUMP : END_JUMP;
	case ptic_call:
		return indirect ? END_INDIRECT_CALL : END_CALL;
	case ptic_return:
		return END_RETURN;
	case ptic_far_call:
	case ptic_far_jump:
	case ptic_far_return:
		return END_FAR;
	default:
		return END_PLAIN;
	}
}

static struct block *read_block(struct pt_insn_decoder *decoder)
{
	uint16_t offsets[BLOCK_MAX_INSTRUCTIONS + 1];
	struct block head = { .end = END_PLAIN };

	offsets[0] = 0;

	while (head.end == END_PLAIN && head.count < BLOCK_MAX_INSTRUCTIONS) {
		struct pt_insn insn = { .iclass = ptic_error };

		/* At a branch this fails for want of trace, but describes the instruction first. */
		pt_insn_next(decoder, &insn, sizeof(insn));
		if (insn.iclass == ptic_error)
			break;
		offsets[head.count + 1] = offsets[head.count] + insn.size;
		head.count++;
		head.end = end_of(&insn);
		if (head.end >= END_JUMP && head.end <= END_CONDITIONAL)
			head.displacement = displacement_of(&insn);
	}

	size_t size = (head.count + 1) * sizeof(*offsets);
	struct block *block = malloc(sizeof(*block) + size);

	if (!block) {
		fail_nomem();
		return NULL;
	}
	*block = head;
	memcpy(block->offsets, offsets, size);
	return block;
}

const struct block *blocks_decode(struct blocks *blocks, const uint8_t *code, size_t size,
				  enum pt_exec_mode mode)
{
	if (blocks->bytes > MAX_BYTES)
		blocks_clear(blocks);
	if (point_at(blocks, code, size, mode))
		return NULL;

	autofree struct block *block = read_block(blocks->decoder);

	if (!block || map_put(&blocks->by_mode[mode], (uintptr_t)code, block))
		return NULL;
	blocks->bytes += BYTES_PER_BLOCK + block->count * sizeof(*block->offsets);
	return take_ptr(block);
}

void blocks_clear(struct blocks *blocks)
{
	for (size_t i = 0; i < ARRAY_SIZE(blocks->by_mode); i++)
		map_clear(&blocks->by_mode[i], free);
	blocks->bytes = 0;
	pt_insn_free_decoder(take_ptr(blocks->decoder));
}
