#include "util/uprobe/image.h"

#include <dwarf.h>
#include <elf.h>
#include <string.h>

#include "util/base/error.h"

/* .eh_frame_hdr as linkers write it: a sorted table follows, relative to this header. */
struct unwind_index {
	uint8_t version, pointer_encoding, count_encoding, table_encoding;
	int32_t frames;
	uint32_t count;
};

struct unwind_row {
	int32_t function, description;
};

/* The start of a frame description entry whose addresses are relative, in 4 bytes. */
struct unwind_description {
	uint32_t length, common;
	int32_t start;
	uint32_t size;
	uint8_t augmentation_size; /* room for the address of an exception table */
};

static void image_destroy(struct image *image)
{
	vec_free(&image->imports);
	elf_file_close(image->elf);
	free(image->path);
	free(image->name);
	free(image);
}

DEFINE_GUARD(image_destroy, struct image *)

void images_clear(image_list *images)
{
	vec_for_each(image, images)
		image_destroy(*image);
	vec_free(images);
}

int images_open(image_list *images, const char *root, const char *path, const char *name,
		struct image **result)
{
	guarded(image_destroy) struct image *image = NULL;
	struct stat status;
	int err;

	if (stat(path, &status))
		return fail(errno, "cannot open %s: %m", name);
	vec_for_each(known, images) {
		*result = *known;
		if ((*known)->device == status.st_dev && (*known)->inode == status.st_ino)
			return 0;
	}
	image = malloc(sizeof(*image));
	if (!image)
		return fail_nomem();
	*image = (struct image){ strdup(path), strdup(name), status.st_dev, status.st_ino,
				 images->count };
	err = image->path && image->name ? elf_file_open(root, path, &image->elf) : fail_nomem();
	if (err == -ENOEXEC)
		return fail(ENOEXEC, "%s is not an ELF file; name a compiled program or library",
			    name);
	if (!err && !elf_file_is_linked_for(image->elf, EM_X86_64, ELFCLASS64))
		return fail(ENOEXEC,
			    "%s is not an x86-64 program or library; only those can be timed",
			    name);
	if (err)
		return err;
	err = vec_push(images, image);
	if (err)
		return err;
	*result = take_ptr(image);
	return 0;
}

int image_load(struct image *image)
{
	if (image->symbols)
		return 0;
	image->symbols = elf_file_symbols(image->elf);
	return image->symbols ? elf_read_imports(image->elf, &image->imports) : -ENOMEM;
}

bool image_decode(const struct image *image, struct x86_decoder *decoder, uint64_t address,
		  struct instruction *instruction)
{
	size_t size;
	const uint8_t *code = elf_file_bytes_at(image->elf, address, PF_X, &size);

	return code && x86_decode(decoder, code, size, address, instruction);
}

static bool read_at(const struct image *image, uint64_t address, void *value, size_t size)
{
	size_t available;
	const uint8_t *bytes = elf_file_bytes_at(image->elf, address, 0, &available);

	return bytes && available >= size && memcpy(value, bytes, size);
}

static bool find_unwind_row(const struct image *image, uint64_t base, uint64_t address,
			    struct unwind_row *found)
{
	struct unwind_index index;
	struct unwind_row row;
	uint64_t low = 0, high;

	if (!read_at(image, base, &index, sizeof(index)) || index.version != 1 ||
	    index.count_encoding != DW_EH_PE_udata4 ||
	    index.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return false;
	for (high = index.count; low < high;) {
		uint64_t middle = (low + high) / 2;

		if (!read_at(image, base + sizeof(index) + middle * sizeof(row), &row, sizeof(row)))
			return false;
		if (base + row.function > address) {
			high = middle;
			continue;
		}
		*found = row;
		low = middle + 1;
	}
	return low;
}

static bool unwind_extent(const struct image *image, uint64_t base, uint64_t address,
			  struct extent *extent)
{
	struct unwind_description description;
	struct unwind_row row;
	uint64_t at;

	if (!find_unwind_row(image, base, address, &row))
		return false;
	at = base + row.description;
	extent->start = base + row.function;
	if (!read_at(image, at, &description, sizeof(description)) ||
	    at + offsetof(struct unwind_description, start) + description.start != extent->start)
		return false;
	extent->end = extent->start + description.size;
	extent->catches = description.augmentation_size;
	return address < extent->end;
}

bool image_extent(const struct image *image, uint64_t address, struct extent *extent)
{
	uint64_t index = elf_file_unwind_index(image->elf);
	const struct symbol *symbol;

	if (index && unwind_extent(image, index, address, extent))
		return true;
	symbol = symtab_find(image->symbols, address);
	if (!symbol)
		return false;
	/* A static program may have no index to say which of its functions catch. */
	*extent =
		(struct extent){ symbol->address, symbol->address + symbol->size,
				 !index && elf_file_has_section(image->elf, ".gcc_except_table") };
	return true;
}
