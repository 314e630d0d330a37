/* Separate debug files, which are found by build id or by .gnu_debuglink. */
#include <string.h>

#include "util/base/macros.h"
#include "util/base/text.h"
#include "util/symbols/elf_private.h"

#define DEBUG_FOLDER "/usr/lib/debug"

/* Without a build id, the least that a file of the same build shares is the layout of the code. */
static bool same_build(const struct elf_file *file, const struct elf_file *debug)
{
	GElf_Shdr text, debug_text;

	if (file->build_id.size)
		return build_id_equal(&file->build_id, &debug->build_id);
	return elf_section_named(file, ".text", &text) &&
	       elf_section_named(debug, ".text", &debug_text) &&
	       text.sh_addr == debug_text.sh_addr && text.sh_size == debug_text.sh_size;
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

static const char *link_name(const struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_section_named(file, ".gnu_debuglink", &header), NULL);

	return data && data->d_buf && memchr(data->d_buf, '\0', data->d_size) ? data->d_buf : NULL;
}

static struct elf_file *by_link(const struct elf_file *file, const char *root)
{
	static const char *const places[][2] = { { "", "" },
						 { "", "/.debug" },
						 { DEBUG_FOLDER, "" } };
	autofree char *folder = realpath(file->path, NULL);
	const char *name = link_name(file);
	struct elf_file *debug = NULL;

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
	return by_build_id(file, root) ?: by_link(file, root);
}

struct elf_file *elf_open_debug_file(const struct elf_file *file)
{
	struct elf_file *debug = file->root ? search_under(file, file->root) : NULL;

	return debug ?: search_under(file, "");
}
