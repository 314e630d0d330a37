/* An ELF program or library, of either word size: its bytes, its build id and its symbols. */
#pragma once

#include <sys/stat.h>

#include "util/symbols/build_id.h"
#include "util/symbols/symtab.h"

struct elf_file;

/*
 * Cheap: symbols are read on first use. Separate debug files are looked for under root (such as
 * /proc/PID/root; may be NULL), under /, in perf's cache and on debuginfod. -ENOEXEC if path is not
 * a regular ELF file.
 */
int elf_file_open(const char *root, const char *path, struct elf_file **file);

/*
 * The same for a file that someone may rewrite meanwhile, which would make a mapping fault. The
 * file stays open, and each part is copied on first use.
 */
int elf_file_open_live(const char *root, const char *path, struct elf_file **file);

/* Of a live file: its descriptor, and whether it was written to or renamed since it was opened. */
int elf_file_descriptor(const struct elf_file *file);
bool elf_file_has_changed(const struct elf_file *file);

/* From a copy of an image in memory, such as the vDSO. name is for messages. */
int elf_file_from_memory(const char *name, const void *image, size_t size, struct elf_file **file);

/* For a copy, as in a cache: debug links lead on from the original's path. */
int elf_file_set_origin(struct elf_file *file, const char *path);

/* Whether debuginfod may be asked for the file's symbols, as it may at first. */
void elf_file_allow_downloads(struct elf_file *file, bool allowed);

/* Gives the file one more owner, and returns it. Each owner closes it. */
struct elf_file *elf_file_share(struct elf_file *file);
void elf_file_close(struct elf_file *file);
DEFINE_GUARD(elf_file_close, struct elf_file *)

/* What these return lives as long as the file. */
const struct stat *elf_file_status(const struct elf_file *file); /* when it was opened */
const struct build_id *elf_file_build_id(const struct elf_file *file);
const uint8_t *elf_file_contents(const struct elf_file *file, size_t *size);

/*
 * By virtual address under ALIAS_PERF: .symtab, that of the debug file or of MiniDebugInfo,
 * .dynsym, and a "NAME@plt" per PLT entry. A damaged part is left out. NULL only if memory
 * ran out.
 */
const struct symtab *elf_file_symbols(struct elf_file *file);

/* Between file offsets and virtual addresses; false if no loaded segment holds it. */
bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address);
bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset);

/*
 * The bytes at a virtual address, and how many follow in the segment; NULL unless that is loaded
 * with all of the PF_* flags.
 */
const uint8_t *elf_file_bytes_at(const struct elf_file *file, uint64_t address, uint32_t flags,
				 size_t *size);

/* The bytes of a section, and its address; or NULL. */
const uint8_t *elf_file_section_bytes(const struct elf_file *file, const char *name,
				      uint64_t *address, size_t *size);
bool elf_file_has_section(const struct elf_file *file, const char *name);

/* Whether it is a program or a library for that EM_* machine and ELFCLASS*. */
bool elf_file_is_linked_for(const struct elf_file *file, uint16_t machine, uint8_t class);

/* Opens the debug file that a stripped file has on this machine; or gives NULL. */
struct elf_file *elf_file_open_local_debug_file(const struct elf_file *file);

/* Whether it is a separate debug file, which has the headers of its binary but no code. */
bool elf_file_is_debug_file(const struct elf_file *file);

/* After elf_file_symbols: whether it found only the symbols that are exported. */
bool elf_file_is_stripped(const struct elf_file *file);

/* The symbol at a file offset, or NULL. */
const struct symbol *elf_file_symbol_at(struct elf_file *file, uint64_t offset);
