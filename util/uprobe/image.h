/* The programs and libraries of a target, and where the functions in them begin and end. */
#pragma once

#include <sys/stat.h>

#include "util/symbols/elf_go.h"
#include "util/symbols/elf_link.h"
#include "util/symbols/elf_unwind.h"
#include "util/symbols/elf_usdt.h"
#include "util/uprobe/instruction.h"

/* Bytes of .text that read as a direct call or jump. */
struct branch {
	uint32_t target; /* the low half of the address */
	uint32_t from; /* the offset in .text */
};

struct image {
	char *path; /* as ptool can open it */
	char *name; /* the path by which the target knows it */
	uint16_t number; /* in its list */
	struct elf_file *elf;
	const struct instruction_set *instructions;
	elf_imports imports; /* once image_load has run */
	const struct symtab *symbols; /* the same */
	unwind_entries unwind; /* the same */
	struct map semaphore_probes; /* the same */
	go_functions go; /* the same */
	VEC(struct branch) branches; /* the index of branches.c, once that has needed it */
	bool has_branches;
};

typedef VEC(struct image *) image_list;

/* A function, or a part of one that the compiler put elsewhere. */
struct extent {
	uint64_t start, end;
	bool catches; /* exceptions land in it, at code that nothing jumps to */
};

/* Whether a uprobe on the file at path, which has that status, would be one on the image too. */
bool image_is_file(const struct image *image, const char *path, const struct stat *status);

/*
 * Finds the file in the list, or opens and appends it; the list owns it. root is where its debug
 * file may be, or NULL. Fails with -ENOEXEC unless it is a program or library for this
 * machine.
 */
int images_open(image_list *images, const char *root, const char *path, const char *name,
		struct image **image);
void images_clear(image_list *images);

/* Reads the symbols, imports and other tables, once. What follows needs them. */
int image_load(struct image *image);

bool image_has_code_at(const struct image *image, uint64_t address);

/* False if there is no instruction at that address. The instruction set must be prepared. */
bool image_decode(const struct image *image, uint64_t address, struct instruction *instruction);

/* From Go's or the unwind tables, which survive stripping, or else the symbols; or false. */
bool image_extent(const struct image *image, uint64_t address, struct extent *extent);
