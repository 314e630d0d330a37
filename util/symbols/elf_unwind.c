#include "util/symbols/elf_unwind.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "util/base/macros.h"
#include "util/symbols/elf_private.h"

/* libdw finds each frame description entry (FDE), but leaves these first fields encoded. */
struct fde_fields {
	int32_t start; /* relative to this field */
	uint32_t size;
	uint8_t augmentation_size; /* not 0 if the address of an exception table follows */
} __attribute__((packed));

struct eh_frame {
	const unsigned char *ident; /* the file's e_ident */
	Elf_Data *data;
	uint64_t address;
};

/* Whether the FDE's fields are those of struct fde_fields, as its CIE tells. */
static bool has_usual_encoding(const struct eh_frame *section, const Dwarf_FDE *fde)
{
	Dwarf_CFI_Entry common;
	const Dwarf_CIE *cie = &common.cie;
	Dwarf_Off next;

	if (dwarf_next_cfi(section->ident, section->data, true, fde->CIE_pointer, &next, &common) ||
	    !dwarf_cfi_cie_p(&common))
		return false;
	/* The letter R stands for the encoding of addresses. Compilers put its byte last. */
	return cie->augmentation[0] == 'z' && strchr(cie->augmentation, 'R') &&
	       cie->augmentation_data_size &&
	       cie->augmentation_data[cie->augmentation_data_size - 1] ==
		       (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
}

static int add_entry(const struct eh_frame *section, const Dwarf_FDE *fde, unwind_entries *entries)
{
	uint64_t field_address = section->address + (fde->start - (uint8_t *)section->data->d_buf);
	struct unwind_entry entry;
	struct fde_fields fields;

	if (fde->start + sizeof(fields) > fde->end || !has_usual_encoding(section, fde))
		return 0;
	memcpy(&fields, fde->start, sizeof(fields));
	if (!fields.size)
		return 0;
	entry.start = field_address + fields.start;
	entry.end = entry.start + fields.size;
	entry.has_exception_table = fields.augmentation_size;
	return vec_push(entries, entry);
}

static bool has_unwind_segment(const struct elf_file *file)
{
	vec_for_each(segment, &file->segments) {
		if (segment->p_type == PT_GNU_EH_FRAME)
			return true;
	}
	return false;
}

static int by_start(const void *left, const void *right)
{
	const struct unwind_entry *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

int elf_read_unwind_entries(const struct elf_file *file, unwind_entries *entries)
{
	struct eh_frame section = { .ident = file->header.e_ident };
	Dwarf_CFI_Entry entry;
	Dwarf_Off offset = 0;
	GElf_Shdr header;

	section.data = elf_rawdata(elf_section_named(file, ".eh_frame", &header), NULL);
	if (!section.data || !section.data->d_buf || !has_unwind_segment(file))
		return 0;
	section.address = header.sh_addr;
	while (dwarf_next_cfi(section.ident, section.data, true, offset, &offset, &entry) == 0) {
		if (!dwarf_cfi_cie_p(&entry) && add_entry(&section, &entry.fde, entries))
			return -ENOMEM;
	}
	vec_sort(entries, by_start);
	return 0;
}

static int compare_with_entry(const void *key, const void *item)
{
	const struct unwind_entry *entry = item;
	const uint64_t *address = key;

	return COMPARE_TO_RANGE(*address, entry->start, entry->end);
}

const struct unwind_entry *elf_find_unwind_entry(const unwind_entries *entries, uint64_t address)
{
	if (!entries->count)
		return NULL;
	return bsearch(&address, entries->items, entries->count, sizeof(*entries->items),
		       compare_with_entry);
}
