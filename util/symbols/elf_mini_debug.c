/*
 * MiniDebugInfo: .gnu_debugdata holds a compressed ELF file with the symbols that .dynsym lacks.
 * libdw unpacks it only for a module of a Dwfl, so the file is made one.
 */
#include <elfutils/libdwfl.h>

#include "util/symbols/elf_private.h"

static int share_elf(Dwfl_Module *module, void **file, const char *name, Dwarf_Addr base,
		     char **path, Elf **elf)
{
	(void)module, (void)name, (void)base, (void)path;
	*elf = elf_begin(-1, ELF_C_READ_MMAP, ((const struct elf_file *)*file)->elf);
	return -1;
}

static int find_nothing(Dwfl_Module *module, void **file, const char *name, Dwarf_Addr base,
			const char *path, const char *link, GElf_Word crc, char **debug_path)
{
	(void)module, (void)file, (void)name, (void)base;
	(void)path, (void)link, (void)crc, (void)debug_path;
	/* libdw goes on to .gnu_debugdata only if there was no error. */
	errno = 0;
	return -1;
}

DEFINE_GUARD(dwfl_end, Dwfl *)

struct elf_file *elf_open_mini_debug_file(const struct elf_file *file)
{
	static const Dwfl_Callbacks callbacks = { share_elf, find_nothing };
	guarded(dwfl_end) Dwfl *session = NULL;
	struct elf_file *mini = NULL;
	Dwfl_Module *module;
	void **context;

	session = dwfl_begin(&callbacks);
	module = session ? dwfl_report_module(session, file->path, 0, UINT64_MAX) : NULL;
	if (!module)
		return NULL;
	dwfl_module_info(module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
	*context = (void *)file;
	for (int i = dwfl_module_getsymtab(module) - 1; i > 0; i--) {
		Elf *holder = file->elf;
		const char *image;
		GElf_Addr address;
		GElf_Sym entry;
		size_t size;

		dwfl_module_getsym_info(module, i, &entry, &address, NULL, &holder, NULL);
		if (holder == file->elf)
			continue;
		image = elf_rawfile(holder, &size);
		if (!image || elf_file_from_memory(file->path, image, size, &mini))
			return NULL;
		return mini;
	}
	return NULL;
}
