/* Opening an ELF file, and finding one's way in it. */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/symbols/elf_private.h"
#include "util/sys/root.h"

void elf_file_close(struct elf_file *file)
{
	if (!file || --file->owners)
		return;
	symtab_destroy(file->symbols);
	elf_cfi_destroy(file->cfi);
	elf_inlines_destroy(file->inlines);
	dwarf_end(file->dwarf);
	elf_file_close(file->shared_dwarf_file);
	elf_file_close(file->dwarf_file);
	elf_file_close(file->debug);
	elf_end(file->elf);
	if (file->mapping)
		munmap(file->mapping, file->status.st_size);
	close_fd(&file->fd);
	vec_free(&file->segments);
	free(file->segment_bytes);
	free(file->image);
	free(file->location);
	free(file->root);
	free(file->path);
	free(file);
}

struct elf_file *elf_file_share(struct elf_file *file)
{
	file->owners++;
	return file;
}

Elf_Scn *elf_section_named(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *own;

		if (!gelf_getshdr(section, header))
			continue;
		own = elf_strptr(file->elf, names, header->sh_name);
		if (own && strcmp(own, name) == 0)
			return section;
	}
	return NULL;
}

Elf_Scn *elf_section_of_type(const struct elf_file *file, Elf_Scn *previous, uint32_t type,
			     GElf_Shdr *header)
{
	for (Elf_Scn *section = previous; (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	}
	return NULL;
}

static void read_build_id(struct elf_file *file)
{
	const void *bytes;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &bytes);

	if (size > 0)
		file->build_id = build_id_from_bytes(bytes, size);
}

static int read_headers(struct elf_file *file)
{
	GElf_Phdr segment;

	if (elf_kind(file->elf) != ELF_K_ELF || !gelf_getehdr(file->elf, &file->header))
		return fail(ENOEXEC, "%s is not an ELF file", file->path);
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
		if (vec_push(&file->segments, segment))
			return -ENOMEM;
	}
	file->segment_bytes = calloc(file->segments.count + 1, sizeof(*file->segment_bytes));
	if (!file->segment_bytes)
		return fail_nomem();
	read_build_id(file);
	return 0;
}

/* A path such as /proc/PID/exe says whose root the file is under. NULL for any other. */
static char *implied_root(const char *path)
{
	int length = 0;

	sscanf(path, "/proc/%*[0-9]/%n", &length);
	return length ? text_format("%.*sroot", length, path) : NULL;
}

static struct elf_file *create(const char *root, const char *path)
{
	guarded(elf_file_close) struct elf_file *file = calloc(1, sizeof(*file));

	elf_version(EV_CURRENT);
	if (!file)
		return NULL;
	file->owners = 1;
	file->fd = -1;
	file->path = strdup(path);
	file->root = root ? strdup(root) : implied_root(path);
	file->location = strdup(path);
	if (!file->path || !file->location || (root && !file->root))
		return NULL;
	return take_ptr(file);
}

int elf_file_set_origin(struct elf_file *file, const char *path)
{
	char *copy = strdup(path);

	if (!copy)
		return fail_nomem();
	free(file->location);
	file->location = copy;
	return 0;
}

void elf_file_allow_downloads(struct elf_file *file, bool allowed)
{
	file->local_symbols = !allowed;
}

static int open_regular(struct elf_file *file)
{
	const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK;
	autofree char *location = NULL;

	/* Paths come from recordings too, and just opening a device or a FIFO has effects. */
	if (stat(file->path, &file->status) == 0 && !S_ISREG(file->status.st_mode))
		return fail(ENOEXEC, "%s is not an ELF file", file->path);
	file->fd = open(file->path, flags);
	if (file->fd < 0 && errno == EMFILE && descriptors_raise_limit())
		file->fd = open(file->path, flags);
	if (file->fd < 0 || fstat(file->fd, &file->status))
		return fail(errno, "cannot open %s: %m", file->path);
	location = root_locate(file->fd);
	return location ? elf_file_set_origin(file, location) : 0;
}

/*
 * The kernel plants the breakpoints of all uprobes in a read-only private mapping, such as libelf
 * would make, and never in a writable one. libelf also writes to the header of a section that it
 * decompresses. A file that can't be mapped is read whole.
 */
static void map_file(struct elf_file *file)
{
	void *mapping = mmap(NULL, file->status.st_size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_NORESERVE, file->fd, 0);

	if (mapping == MAP_FAILED) {
		file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
		elf_cntl(file->elf, ELF_C_FDREAD);
		return;
	}
	file->mapping = mapping;
	file->elf = elf_memory(mapping, file->status.st_size);
}

int elf_file_open(const char *root, const char *path, struct elf_file **result)
{
	guarded(elf_file_close) struct elf_file *file = create(root, path);
	int err = file ? open_regular(file) : fail_nomem();

	if (err)
		return err;
	map_file(file);
	/* A recording can name more binaries than a process may keep open. */
	close_fd(&file->fd);
	err = read_headers(file);
	if (!err)
		*result = take_ptr(file);
	return err;
}

int elf_file_open_live(const char *root, const char *path, struct elf_file **result)
{
	guarded(elf_file_close) struct elf_file *file = create(root, path);
	int err = file ? open_regular(file) : fail_nomem();

	if (err)
		return err;
	file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	err = read_headers(file);
	if (!err)
		*result = take_ptr(file);
	return err;
}

int elf_file_descriptor(const struct elf_file *file)
{
	return file->fd;
}

const struct stat *elf_file_status(const struct elf_file *file)
{
	return &file->status;
}

bool elf_file_has_changed(const struct elf_file *file)
{
	const struct stat *then = &file->status;
	struct stat now;

	return fstat(file->fd, &now) || now.st_size != then->st_size ||
	       now.st_ctim.tv_sec != then->st_ctim.tv_sec ||
	       now.st_ctim.tv_nsec != then->st_ctim.tv_nsec;
}

int elf_file_from_memory(const char *name, const void *image, size_t size, struct elf_file **result)
{
	guarded(elf_file_close) struct elf_file *file = create(NULL, name);
	int err;

	if (file)
		file->image = malloc(size + 1);
	if (!file || !file->image)
		return fail_nomem();
	file->status.st_size = size;
	file->elf = elf_memory(memcpy(file->image, image, size), size);
	err = read_headers(file);
	if (!err)
		*result = take_ptr(file);
	return err;
}

const struct build_id *elf_file_build_id(const struct elf_file *file)
{
	return &file->build_id;
}

const uint8_t *elf_file_contents(const struct elf_file *file, size_t *size)
{
	return (const uint8_t *)elf_rawfile(file->elf, size);
}

bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
	vec_for_each(segment, &file->segments) {
		if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz) {
			*address = offset - segment->p_offset + segment->p_vaddr;
			return true;
		}
	}
	return false;
}

bool elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	vec_for_each(segment, &file->segments) {
		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz) {
			*offset = address - segment->p_vaddr + segment->p_offset;
			return true;
		}
	}
	return false;
}

/* As much of the segment as the file holds, which is read once; or NULL. */
static const Elf_Data *read_segment(const struct elf_file *file, const GElf_Phdr *segment)
{
	const Elf_Data **bytes = &file->segment_bytes[segment - file->segments.items];
	uint64_t file_size = file->status.st_size;

	if (!*bytes && segment->p_offset < file_size)
		*bytes = elf_getdata_rawchunk(file->elf, segment->p_offset,
					      MIN(segment->p_filesz, file_size - segment->p_offset),
					      ELF_T_BYTE);
	return *bytes;
}

const uint8_t *elf_file_bytes_at(const struct elf_file *file, uint64_t address, uint32_t flags,
				 size_t *size)
{
	vec_for_each(segment, &file->segments) {
		uint64_t within = address - segment->p_vaddr;
		const Elf_Data *bytes;

		if (segment->p_type != PT_LOAD || (segment->p_flags & flags) != flags ||
		    within >= segment->p_filesz)
			continue;
		bytes = read_segment(file, segment);
		if (!bytes || within >= bytes->d_size)
			continue;
		*size = bytes->d_size - within;
		return (const uint8_t *)bytes->d_buf + within;
	}
	return NULL;
}

const uint8_t *elf_file_section_bytes(const struct elf_file *file, const char *name,
				      uint64_t *address, size_t *size)
{
	GElf_Shdr header;
	Elf_Data *data = elf_rawdata(elf_section_named(file, name, &header), NULL);

	if (!data || !data->d_buf)
		return NULL;
	*address = header.sh_addr;
	*size = data->d_size;
	return data->d_buf;
}

bool elf_file_has_section(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;

	return elf_section_named(file, name, &header);
}

bool elf_file_is_linked_for(const struct elf_file *file, uint16_t machine, uint8_t class)
{
	return (file->header.e_type == ET_EXEC || file->header.e_type == ET_DYN) &&
	       file->header.e_machine == machine && file->header.e_ident[EI_CLASS] == class;
}
