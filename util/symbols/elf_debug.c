/*
 * Separate debug files, which are found by build id or by .gnu_debuglink. libdw's own search is not
 * used: it may ask a debuginfod server, and it opens whatever a link names, a FIFO or a device too.
 */
#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

#include "util/base/macros.h"
#include "util/base/text.h"
#include "util/symbols/elf_private.h"

#define DEBUG_FOLDER "/usr/lib/debug"

/* Symbols of another build would put uprobes in the middle of instructions. */
static bool same_build(const struct elf_file *file, const struct elf_file *debug)
{
	const uint8_t *contents;
	GElf_Word crc;
	size_t size;

	if (file->build_id.size)
		return build_id_equal(&file->build_id, &debug->build_id);
	contents = elf_file_contents(debug, &size);
	return dwelf_elf_gnu_debuglink(file->elf, &crc) && crc == crc32_z(0, contents, size);
}

/* Frees path. */
static struct elf_file *try_path(const struct elf_file *file, char *path)
{
	guarded(elf_file_close) struct elf_file *debug = NULL;
	bool opened = path && elf_file_open(NULL, path, &debug) == 0;
	GElf_Shdr header;

	free(path);
	if (opened && same_build(file, debug) &&
	    elf_section_of_type(debug, NULL, SHT_SYMTAB, &header))
		return take_ptr(debug);
	return NULL;
}

static struct elf_file *by_build_id(const struct elf_file *file, const char *root)
{
	struct build_id_text id = build_id_format(&file->build_id);

	if (!file->build_id.size)
		return NULL;
	return try_path(file, text_format("%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root,
					  id.text, id.text + 2));
}

static struct elf_file *by_link(const struct elf_file *file, const char *root)
{
	static const char *const places[][2] = { { "", "" },
						 { "", "/.debug" },
						 { DEBUG_FOLDER, "" } };
	autofree char *folder = realpath(file->path, NULL);
	struct elf_file *debug = NULL;
	GElf_Word crc;
	const char *name = dwelf_elf_gnu_debuglink(file->elf, &crc);

	if (!folder || !name)
		return NULL;
	*strrchr(folder, '/') = '\0';
	for (size_t i = 0; !debug && i < ARRAY_SIZE(places); i++)
		debug = try_path(file, text_format("%s%s%s%s/%s", root, places[i][0], folder,
						   places[i][1], name));
	return debug;
}

static struct elf_file *search_under(const struct elf_file *file, const char *root)
{
	struct elf_file *debug = by_build_id(file, root);

	if (debug)
		return debug;
	return by_link(file, root);
}

struct elf_file *elf_open_debug_file(const struct elf_file *file)
{
	struct elf_file *debug = NULL;

	if (file->root)
		debug = search_under(file, file->root);
	if (!debug)
		debug = search_under(file, "");
	return debug;
}
