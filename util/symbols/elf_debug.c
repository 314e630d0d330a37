/* Separate debug files, which are found by build id or by .gnu_debuglink. */
#include <string.h>

#include "util/base/macros.h"
#include "util/base/text.h"
#include "util/symbols/elf_private.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define CRC32_POLYNOMIAL 0xedb88320

struct debug_link {
	const char *name;
	uint32_t checksum;
};

/* The section has a name, padding, and a CRC-32 of the whole debug file. */
static bool read_link(const struct elf_file *file, struct debug_link *link)
{
	uint64_t address;
	size_t size;
	const uint8_t *bytes = elf_file_section_bytes(file, ".gnu_debuglink", &address, &size);

	if (!bytes || size <= sizeof(link->checksum) || !memchr(bytes, '\0', size))
		return false;
	link->name = (const char *)bytes;
	memcpy(&link->checksum, bytes + size - sizeof(link->checksum), sizeof(link->checksum));
	return true;
}

static uint32_t checksum_of(const struct elf_file *file)
{
	size_t size;
	const uint8_t *bytes = elf_file_contents(file, &size);
	uint32_t sum = UINT32_MAX;

	for (size_t i = 0; i < size; i++) {
		sum ^= bytes[i];
		for (int bit = 0; bit < 8; bit++)
			sum = sum >> 1 ^ (sum & 1 ? CRC32_POLYNOMIAL : 0);
	}
	return ~sum;
}

/* Symbols of another build would put uprobes in the middle of instructions. */
static bool same_build(const struct elf_file *file, const struct elf_file *debug)
{
	struct debug_link link;

	if (file->build_id.size)
		return build_id_equal(&file->build_id, &debug->build_id);
	return read_link(file, &link) && link.checksum == checksum_of(debug);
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
	struct debug_link link;

	if (!folder || !read_link(file, &link))
		return NULL;
	*strrchr(folder, '/') = '\0';
	for (size_t i = 0; !debug && i < ARRAY_SIZE(places); i++)
		debug = try_path(file, text_format("%s%s%s%s/%s", root, places[i][0], folder,
						   places[i][1], link.name));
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
