/* The programs and libraries of a target, and where the functions in them begin and end. */
#pragma once

#include <sys/stat.h>

#include "util/symbols/elf_link.h"
#include "util/symbols/elf_unwind.h"
#include "util/symbols/elf_usdt.h"
#include "util/uprobe/x86/instruction.h"

struct image {
	char *path; /* as ptool can open it */
	char *name; /* the path by which the target knows it */
	dev_t device;
	ino_t inode;
	uint16_t number; /* in its list */
	struct elf_file *elf;
	elf_imports imports; /* once image_load has run */
	const struct symtab *symbols; /* the same */
	unwind_entries unwind; /* the same */
	struct map semaphore_probes; /* the same */
};

typedef VEC(struct image *) image_list;

/* A function, or a part of one that the compiler put elsewhere. */
struct extent {
	uint64_t start, end;
	bool catches; /* exceptions land in it, at code that nothing jumps to */
};

/*
 * Finds the file in the list, or opens and appends it; the list owns it. root is where its debug
 * file may be, or NULL. Fails with -ENOEXEC unless it is an x86-64 program or library.
 */
int images_open(image_list *images, const char *root, const char *path, const char *name,
		struct image **image);
void images_clear(image_list *images);

/* Reads the symbols, imports, USDT probes and unwind entries, once. What follows needs them. */
int image_load(struct image *image);

/* False if there is no instruction at that address. */
bool image_decode(const struct image *image, struct x86_decoder *decoder, uint64_t address,
		  struct instruction *instruction);

/* From the unwind tables, which survive stripping, or else the symbols. False if neither knows. */
bool image_extent(const struct image *image, uint64_t address, struct extent *extent);
