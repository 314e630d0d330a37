#include "util/uprobe/image.h"

#include <elf.h>
#include <string.h>

#include "util/base/error.h"
#include "util/sys/proc.h"
#include "util/sys/sys.h"

static void image_destroy(struct image *image)
{
	map_clear(&image->semaphore_probes, NULL);
	vec_free(&image->branches);
	vec_free(&image->go);
	vec_free(&image->unwind);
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

/* Each container's overlay has a device of its own, even for the files that they share. */
bool image_is_file(const struct image *image, const char *path, const struct stat *status)
{
	const struct stat *own = elf_file_status(image->elf);

	if (own->st_dev == status->st_dev)
		return own->st_ino == status->st_ino;
	if (own->st_size != status->st_size || !S_ISREG(status->st_mode) ||
	    memcmp(&own->st_ctim, &status->st_ctim, sizeof(own->st_ctim)) != 0)
		return false;
	return files_share_pages(fd_path(elf_file_descriptor(image->elf)).text, path);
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
		if (image_is_file(*known, path, &status))
			return 0;
	}
	image = malloc(sizeof(*image));
	if (!image)
		return fail_nomem();
	*image = (struct image){ strdup(path), strdup(name), images->count,
				 .instructions = NATIVE_INSTRUCTIONS };
	if (!image->path || !image->name)
		return fail_nomem();
	err = elf_file_open_live(root, path, &image->elf);
	if (err == -ENOEXEC)
		return fail(ENOEXEC, "%s is not an ELF file; name a compiled program or library",
			    name);
	if (!err && elf_file_is_debug_file(image->elf))
		return fail(
			ENOEXEC,
			"%s is a debug file, which holds no code; name the program or library that it belongs to",
			name);
	if (!err && !elf_file_is_linked_for(image->elf, image->instructions->machine, ELFCLASS64))
		return fail(ENOEXEC,
			    "%s is not an %s program or library; only those can be timed here",
			    name, image->instructions->name);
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
	int err;

	if (image->symbols)
		return 0;
	image->symbols = elf_file_symbols(image->elf);
	if (!image->symbols)
		return -ENOMEM;
	err = elf_read_imports(image->elf, &image->imports);
	if (err)
		return err;
	err = elf_read_semaphore_probes(image->elf, &image->semaphore_probes);
	if (err)
		return err;
	err = elf_read_go_functions(image->elf, &image->go);
	if (err)
		return err;
	return elf_read_unwind_entries(image->elf, &image->unwind);
}

bool image_has_code_at(const struct image *image, uint64_t address)
{
	size_t size;

	return elf_file_bytes_at(image->elf, address, PF_X, &size);
}

bool image_decode(const struct image *image, uint64_t address, struct instruction *instruction)
{
	struct code_bytes code = { .address = address };
	size_t earlier_size;

	code.bytes = elf_file_bytes_at(image->elf, address, PF_X, &code.size);
	if (!code.bytes)
		return false;
	if (elf_file_bytes_at(image->elf, address - CODE_HISTORY, PF_X, &earlier_size) &&
	    earlier_size == code.size + CODE_HISTORY)
		code.before = CODE_HISTORY;
	if (!image->instructions->decode(&code, instruction))
		return false;
	/* All uprobes at one place must name the same semaphore: ours or the other's would fail. */
	if (map_get(&image->semaphore_probes, address))
		instruction->probeable = false;
	return true;
}

bool image_extent(const struct image *image, uint64_t address, struct extent *extent)
{
	const struct unwind_entry *entry = elf_find_unwind_entry(&image->unwind, address);
	const struct go_function *go = go_function_at(&image->go, address);
	const struct symbol *symbol;

	if (go) {
		*extent = (struct extent){ go->start, go->end };
		return true;
	}
	if (entry) {
		*extent = (struct extent){ entry->start, entry->end, entry->has_exception_table };
		return true;
	}
	symbol = symtab_find(image->symbols, address);
	if (!symbol)
		return false;
	extent->start = symbol->address;
	extent->end = symbol->address + symbol->size;
	/* With no unwind entries, any function may be one of those that catch. */
	extent->catches =
		!image->unwind.count && elf_file_has_section(image->elf, ".gcc_except_table");
	return true;
}
