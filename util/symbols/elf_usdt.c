#include "util/symbols/elf_usdt.h"

#include <string.h>

#include "util/symbols/elf_private.h"

#define NOTE_TYPE_USDT 3

/* How the description in a probe's note begins. Three strings follow. */
struct note_addresses {
	uint64_t probe;
	uint64_t base; /* of the section .stapsdt.base, when the file was linked */
	uint64_t semaphore;
};

/* The string at *at, which then moves past it; NULL if it does not end before end. */
static const char *take_string(const char **at, const char *end)
{
	const char *string = *at, *nul = memchr(string, '\0', end - string);

	*at = nul ? nul + 1 : end;
	return nul ? string : NULL;
}

/* base is where .stapsdt.base is now, or 0. A tool such as prelink moves it, and not the notes. */
static bool parse_note(const char *at, size_t size, uint64_t base, struct usdt_note *note)
{
	const char *end = at + size;
	struct note_addresses linked;
	uint64_t moved;

	if (size < sizeof(linked))
		return false;
	memcpy(&linked, at, sizeof(linked));
	at += sizeof(linked);
	moved = base && linked.base ? base - linked.base : 0;
	note->address = linked.probe + moved;
	note->semaphore = linked.semaphore ? linked.semaphore + moved : 0;
	note->provider = take_string(&at, end);
	note->name = take_string(&at, end);
	note->arguments = take_string(&at, end);
	return note->arguments != NULL;
}

int elf_visit_usdt_notes(const struct elf_file *file, usdt_visitor *visit, void *context)
{
	GElf_Shdr section;
	uint64_t base = elf_section_named(file, ".stapsdt.base", &section) ? section.sh_addr : 0;
	Elf_Data *data = elf_getdata(elf_section_named(file, ".note.stapsdt", &section), NULL);
	size_t next = 0, name, description;
	struct usdt_note note;
	GElf_Nhdr header;
	int err = 0;

	while (!err && data && (next = gelf_getnote(data, next, &header, &name, &description))) {
		if (header.n_type == NOTE_TYPE_USDT &&
		    parse_note((const char *)data->d_buf + description, header.n_descsz, base,
			       &note))
			err = visit(context, &note);
	}
	return err;
}

static int add_if_guarded(void *addresses, const struct usdt_note *note)
{
	return note->semaphore ? map_put(addresses, note->address, addresses) : 0;
}

int elf_read_semaphore_probes(const struct elf_file *file, struct map *addresses)
{
	return elf_visit_usdt_notes(file, add_if_guarded, addresses);
}
