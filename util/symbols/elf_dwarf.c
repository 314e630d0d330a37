#include "util/symbols/elf_dwarf.h"

#include <elfutils/libdwelf.h>
#include <string.h>

#include "util/base/log.h"
#include "util/base/progress.h"
#include "util/symbols/elf_private.h"

static bool has_dwarf(const struct elf_file *file)
{
	return elf_file_has_section(file, ".debug_info") ||
	       elf_file_has_section(file, ".zdebug_info");
}

/* What dwz shares may be no more than strings. */
static bool has_shared_dwarf(const struct elf_file *file)
{
	return has_dwarf(file) || elf_file_has_section(file, ".debug_str");
}

/* dwz moves what the debug files of a package share into one more. False if that is missing. */
static bool add_shared_part(struct elf_file *file)
{
	struct debug_query query = { .file = file,
				     .suits = has_shared_dwarf,
				     .local = file->local_dwarf };
	const void *id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(file->dwarf, &query.link, &id);
	struct elf_file *shared;

	if (size <= 0)
		return size == 0;
	query.build_id = build_id_from_bytes(id, size);
	shared = file->shared_dwarf_file = elf_find_debug_file(&query);
	if (shared)
		shared->dwarf = dwarf_begin_elf(shared->elf, DWARF_C_READ, NULL);
	if (!shared || !shared->dwarf) {
		log_verbose("the DWARF of %s is of no use without %s", file->location, query.link);
		return false;
	}
	dwarf_setalt(file->dwarf, shared->dwarf);
	return true;
}

/* libdw inflates every section that it knows at once, but for an empty one. */
static void hide_section(struct elf_file *file, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_section_named(file, name, &header);

	if (!section)
		return;
	header.sh_type = SHT_NOBITS;
	gelf_update_shdr(section, &header);
}

/* Only a live file's parameters are looked for, and no file's source lines. */
static void read_dwarf(struct elf_file *file, bool is_live)
{
	PROGRESS_STEP(NULL, "reading the DWARF of %s", basename(file->location));

	file->dwarf_read = true;
	hide_section(file, ".debug_line");
	if (!is_live)
		hide_section(file, ".debug_loclists");
	file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	if (file->dwarf && !add_shared_part(file))
		dwarf_end(take_ptr(file->dwarf));
}

static struct elf_file *open_dwarf_file(struct elf_file *file)
{
	if (file->debug && has_dwarf(file->debug))
		return elf_file_share(file->debug);
	return elf_open_debug_file(file, has_dwarf, file->local_dwarf);
}

void elf_file_keep_dwarf_local(struct elf_file *file)
{
	file->local_dwarf = true;
}

/* The file that has its DWARF, which is not read yet. That can be the file itself. */
static struct elf_file *holder_of_dwarf(struct elf_file *file)
{
	if (!file->dwarf_sought && !has_dwarf(file))
		file->dwarf_file = open_dwarf_file(file);
	file->dwarf_sought = true;
	return file->dwarf_file ?: file;
}

Dwarf *elf_file_dwarf(struct elf_file *file)
{
	struct elf_file *holder = holder_of_dwarf(file);

	holder->local_dwarf = file->local_dwarf;
	if (!holder->dwarf_read)
		read_dwarf(holder, file->fd >= 0);
	return holder->dwarf;
}

Dwarf_CFI *elf_file_debug_frame(struct elf_file *file)
{
	const struct elf_file *holder = holder_of_dwarf(file);

	if (!elf_file_has_section(holder, ".debug_frame") &&
	    !elf_file_has_section(holder, ".zdebug_frame"))
		return NULL;
	return dwarf_getcfi(elf_file_dwarf(file));
}
