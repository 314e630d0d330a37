#include "util/symbols/elf_usdt.h"

#include <string.h>

#include "util/symbols/elf_private.h"

#define NOTE_TYPE_USDT 3

/* How the description in a probe's note begins. Its names and arguments follow. */
struct usdt_note {
	uint64_t address;
	uint64_t base;
	uint64_t semaphore; /* or 0 */
};

int elf_read_semaphore_probes(const struct elf_file *file, struct map *addresses)
{
	GElf_Shdr section;
	Elf_Data *data = elf_getdata(elf_section_named(file, ".note.stapsdt", &section), NULL);
	size_t next = 0, name, description;
	struct usdt_note note;
	GElf_Nhdr header;

	while (data && (next = gelf_getnote(data, next, &header, &name, &description))) {
		if (header.n_type != NOTE_TYPE_USDT || header.n_descsz < sizeof(note))
			continue;
		memcpy(&note, (const char *)data->d_buf + description, sizeof(note));
		if (note.semaphore && map_put(addresses, note.address, addresses))
			return -ENOMEM;
	}
	return 0;
}
