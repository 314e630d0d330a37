#include "util/bpf/load/linker.h"

#include <string.h>

#define STAND_IN "expr_evaluate"

static const char *const library_names[LIBRARY_FUNCTIONS] = {
	[LIBRARY_TASK] = "expr_task",		[LIBRARY_STRING] = "expr_string",
	[LIBRARY_PATH] = "expr_path",		[LIBRARY_CGROUP] = "expr_cgroup",
	[LIBRARY_MATCH] = "expr_match",		[LIBRARY_HASH_NUMBER] = "expr_hash_number",
	[LIBRARY_HASH_TEXT] = "expr_hash_text", [LIBRARY_CALLER] = "expr_caller",
};

void program_image_clear(struct program_image *image)
{
	vec_free(&image->insns);
	vec_free(&image->functions);
	vec_free(&image->lines);
}

/* Appends the instructions from first up to end, with what describes them. */
static int append_part(struct program_image *into, const struct program_image *from, size_t first,
		       size_t end)
{
	uint32_t shift = into->insns.count - first;
	int err = 0;

	vec_for_each(function, &from->functions) {
		struct bpf_func_info moved = *function;

		moved.insn_off += shift;
		if (function->insn_off >= first && function->insn_off < end)
			err |= vec_push(&into->functions, moved);
	}
	vec_for_each(line, &from->lines) {
		struct bpf_line_info moved = *line;

		moved.insn_off += shift;
		if (line->insn_off >= first && line->insn_off < end)
			err |= vec_push(&into->lines, moved);
	}
	for (size_t i = first; i < end; i++)
		err |= vec_push(&into->insns, from->insns.items[i]);
	return err;
}

int program_image_copy(struct program_image *into, const struct program_image *from)
{
	return append_part(into, from, 0, from->insns.count);
}

static bool is_call_of(const struct bpf_insn *insn, int32_t mark)
{
	return insn->code == (BPF_JMP | BPF_CALL) && !insn->src_reg && insn->imm == mark;
}

/* A call of a function, or the address of a callback. Either counts from the next instruction. */
static bool refers_to_function(const struct bpf_insn *insn)
{
	return (insn->code == (BPF_JMP | BPF_CALL) && insn->src_reg == BPF_PSEUDO_CALL) ||
	       (insn->code == LOAD_WIDE_CONSTANT && insn->src_reg == BPF_PSEUDO_FUNC);
}

static const char *name_of(const struct linker *linker, size_t function)
{
	uint32_t id = linker->library->functions.items[function].type_id;

	return btf__name_by_offset(linker->btf, btf__type_by_id(linker->btf, id)->name_off);
}

/* The position among the library's functions of the one with this name. It has them all. */
static size_t function_named(const struct linker *linker, const char *name)
{
	size_t index = linker->library->functions.count - 1;

	while (index && strcmp(name, name_of(linker, index)) != 0)
		index--;
	return index;
}

static size_t function_at(const struct linker *linker, size_t insn)
{
	size_t index = linker->library->functions.count - 1;

	while (linker->library->functions.items[index].insn_off > insn)
		index--;
	return index;
}

/* Makes an instruction of the image lead to a function of the library, which is copied once. */
static int link_to(struct linker *linker, size_t insn, size_t function)
{
	const struct program_image *library = linker->library;
	size_t first = library->functions.items[function].insn_off, end = library->insns.count;
	uint32_t *start = &linker->starts.items[function];
	bool is_new = !*start;

	if (function + 1 < library->functions.count)
		end = library->functions.items[function + 1].insn_off;
	if (is_new) {
		*start = linker->image->insns.count;
		if (append_part(linker->image, library, first, end))
			return -ENOMEM;
	}
	linker->image->insns.items[insn].imm = (int32_t)(*start - insn - 1);
	for (size_t i = first; is_new && i < end; i++) {
		const struct bpf_insn *original = &library->insns.items[i];

		if (refers_to_function(original) &&
		    link_to(linker, *start + i - first, function_at(linker, i + 1 + original->imm)))
			return -ENOMEM;
	}
	return 0;
}

/* The kernel wants a type and a line for every function. */
static int append_generated(struct linker *linker, const struct code *function)
{
	size_t stand_in =
		linker->library->functions.items[function_named(linker, STAND_IN)].insn_off;

	if (append_part(linker->image, linker->library, stand_in, stand_in + 1))
		return -ENOMEM;
	linker->image->insns.count--;
	vec_for_each(insn, &function->insns) {
		if (vec_push(&linker->image->insns, *insn))
			return -ENOMEM;
	}
	return 0;
}

int linker_add(struct linker *linker, int32_t mark, const struct code *function)
{
	struct program_image *image = linker->image;
	size_t start = image->insns.count;

	while (linker->starts.count < linker->library->functions.count) {
		if (!vec_add(&linker->starts))
			return -ENOMEM;
	}
	for (size_t i = 0; i < start; i++) {
		if (!is_call_of(&image->insns.items[i], mark))
			continue;
		image->insns.items[i].src_reg = BPF_PSEUDO_CALL;
		image->insns.items[i].imm = (int32_t)(start - i - 1);
	}
	if (append_generated(linker, function))
		return -ENOMEM;
	for (size_t i = 0; i < function->insns.count; i++) {
		const struct bpf_insn *insn = &function->insns.items[i];

		if (refers_to_function(insn) &&
		    link_to(linker, start + i, function_named(linker, library_names[insn->imm])))
			return -ENOMEM;
	}
	return 0;
}

bool linker_has_call(const struct program_image *image, int32_t mark)
{
	vec_for_each(insn, &image->insns) {
		if (is_call_of(insn, mark))
			return true;
	}
	return false;
}

void linker_drop_calls(struct program_image *image, int32_t mark)
{
	vec_for_each(insn, &image->insns) {
		if (is_call_of(insn, mark))
			*insn = (struct bpf_insn){ BPF_ALU64 | BPF_MOV | BPF_K, BPF_REG_0 };
	}
}

void linker_clear(struct linker *linker)
{
	vec_free(&linker->starts);
}
