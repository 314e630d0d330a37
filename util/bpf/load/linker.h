/* Adds generated functions to a relocated program, with the library functions that they call. */
#pragma once

#include <bpf/btf.h>

#include "util/expr/code.h"

/* A program as the kernel takes it. Zeroed is empty. */
struct program_image {
	VEC(struct bpf_insn) insns;
	VEC(struct bpf_func_info) functions;
	VEC(struct bpf_line_info) lines;
};

void program_image_clear(struct program_image *image);

/* into is empty, and needs clearing even after a failure. */
int program_image_copy(struct program_image *into, const struct program_image *from);

/* Zero all but the first three. */
struct linker {
	struct program_image *image;
	const struct program_image *library;
	const struct btf *btf; /* of both */
	VEC(uint32_t) starts; /* in the image, of each of the library's functions; or 0 */
};

/* Whether the image has a call of this number. */
bool linker_has_call(const struct program_image *image, int32_t mark);

/* Appends a function, and makes the calls of that number lead there. */
int linker_add(struct linker *linker, int32_t mark, const struct code *function);

/* Replaces the calls of that number, which the program never reaches, by a constant. */
void linker_drop_calls(struct program_image *image, int32_t mark);

void linker_clear(struct linker *linker);
