#include "util/bpf/load/btf_excerpt.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <string.h>
#include <sys/mman.h>

#include "util/base/file.h"
#include "util/base/hash.h"
#include "util/base/map.h"
#include "util/base/scope.h"
#include "util/base/vec.h"
#include "util/bpf/load/kernel_btf.h"
#include "util/sys/proc.h"

/* What follows this in a program's name for a type tells its variants apart. */
#define FLAVOUR_MARK "___"

struct section {
	char *bytes;
	size_t size, capacity;
};

struct name_set {
	struct map hashes;
	bool starts[1 << 16]; /* by the first two letters, which rule most names out */
};

struct copier {
	const struct btf_file *kernel;
	struct section types, strings; /* of the excerpt */
	struct map whole; /* the kernel's ids of the types that are copied with their members */
	struct map new_ids; /* by the kernel's */
	VEC(uint32_t) old_ids; /* in the excerpt's order, which is that of their first mention */
};

static void copier_clear(struct copier *copier)
{
	free(copier->types.bytes);
	free(copier->strings.bytes);
	map_clear(&copier->whole, NULL);
	map_clear(&copier->new_ids, NULL);
	vec_free(&copier->old_ids);
}

/* Returns the copy, which lasts until the next call; or NULL. */
static void *append(struct section *section, const void *bytes, size_t size)
{
	if (section->size + size > section->capacity) {
		size_t capacity = 2 * (section->size + size);
		char *larger = realloc(section->bytes, capacity);

		if (!larger)
			return NULL;
		*section = (struct section){ larger, section->size, capacity };
	}
	section->size += size;
	return memcpy(section->bytes + section->size - size, bytes, size);
}

/* Turns the offset of a name in the kernel's strings into that of a copy in the excerpt's. */
static int copy_name(struct copier *copier, uint32_t *offset)
{
	const char *name = btf_file_string(copier->kernel, *offset);

	if (!*offset)
		return 0;
	*offset = copier->strings.size;
	return append(&copier->strings, name, strlen(name) + 1) ? 0 : -ENOMEM;
}

/* Turns one of the kernel's ids into the excerpt's, and queues that type if it is new. */
static int renumber(struct copier *copier, uint32_t *id)
{
	uintptr_t new_id;

	if (!*id)
		return 0;
	new_id = (uintptr_t)map_get(&copier->new_ids, *id);
	if (!new_id) {
		new_id = copier->old_ids.count + 1;
		if (vec_push(&copier->old_ids, *id) ||
		    map_put(&copier->new_ids, *id, (void *)new_id))
			return -ENOMEM;
	}
	*id = new_id;
	return 0;
}

/* Marks a type and all that it holds. A relocation does not reach past a pointer. */
static int mark_whole(struct copier *copier, uint32_t id)
{
	const struct btf_type *type = btf_file_type(copier->kernel, id);
	int err;

	if (!id || map_get(&copier->whole, id))
		return 0;
	err = map_put(&copier->whole, id, copier);
	if (err)
		return err;
	if (btf_is_array(type))
		return mark_whole(copier, btf_array(type)->type);
	if (btf_is_mod(type) || btf_is_typedef(type))
		return mark_whole(copier, type->type);
	for (int i = 0; !err && btf_is_composite(type) && i < btf_vlen(type); i++)
		err = mark_whole(copier, btf_members(type)[i].type);
	return err;
}

static bool is_named_type(const struct btf_type *type)
{
	return type->name_off &&
	       (btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type));
}

/* The name is not empty. */
static uint16_t start_of(const char *name)
{
	return (uint8_t)name[0] << 8 | (uint8_t)name[1];
}

/* Two names with one hash only make the excerpt longer. */
static bool has_name(const struct name_set *names, const char *name)
{
	return names->starts[start_of(name)] &&
	       map_get(&names->hashes, hash_text(HASH_START, name));
}

static int list_names(const struct btf *btf, struct name_set *names)
{
	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		const char *name = btf__name_by_offset(btf, type->name_off), *flavour;
		autofree char *bare = NULL;

		if (!is_named_type(type))
			continue;
		flavour = strstr(name + 1, FLAVOUR_MARK);
		bare = strndup(name, flavour ? (size_t)(flavour - name) : strlen(name));
		if (!bare || map_put(&names->hashes, hash_text(HASH_START, bare), names))
			return -ENOMEM;
		names->starts[start_of(bare)] = true;
	}
	return 0;
}

static int queue_named_types(struct copier *copier, const struct bpf_object *object)
{
	struct name_set names = {};
	int err = list_names(bpf_object__btf(object), &names);

	for (uint32_t i = 0; !err && i < copier->kernel->type_count; i++) {
		const struct btf_type *type = copier->kernel->types[i];
		uint32_t id = i + 1;

		if (!is_named_type(type) ||
		    !has_name(&names, btf_file_string(copier->kernel, type->name_off)))
			continue;
		err = mark_whole(copier, id);
		if (!err)
			err = renumber(copier, &id);
	}
	map_clear(&names.hashes, NULL);
	return err;
}

static int renumber_references(struct copier *copier, struct btf_type *type)
{
	int err = 0;

	if (btf_is_array(type)) {
		err = renumber(copier, &btf_array(type)->index_type);
		if (err)
			return err;
		return renumber(copier, &btf_array(type)->type);
	}
	if (btf_is_ptr(type) || btf_is_mod(type) || btf_is_typedef(type) || btf_is_func_proto(type))
		err = renumber(copier, &type->type);
	for (int i = 0; !err && btf_is_composite(type) && i < btf_vlen(type); i++)
		err = renumber(copier, &btf_members(type)[i].type);
	for (int i = 0; !err && btf_is_func_proto(type) && i < btf_vlen(type); i++)
		err = renumber(copier, &btf_params(type)[i].type);
	return err;
}

static int copy_names(struct copier *copier, struct btf_type *type)
{
	int err = copy_name(copier, &type->name_off);

	for (int i = 0; !err && i < btf_vlen(type); i++) {
		if (btf_is_composite(type))
			err = copy_name(copier, &btf_members(type)[i].name_off);
		else if (btf_is_enum(type))
			err = copy_name(copier, &btf_enum(type)[i].name_off);
		else if (btf_is_enum64(type))
			err = copy_name(copier, &btf_enum64(type)[i].name_off);
		else if (btf_is_func_proto(type))
			err = copy_name(copier, &btf_params(type)[i].name_off);
	}
	return err;
}

/* A struct or union that is only pointed to keeps just its kind and size. */
static int copy_type(struct copier *copier, uint32_t old_id)
{
	const struct btf_type *type = btf_file_type(copier->kernel, old_id);
	const struct btf_type hollow = { .info = (uint32_t)btf_kind(type) << 24,
					 .size = type->size };
	struct btf_type *copy;
	int err;

	if (btf_is_composite(type) && !map_get(&copier->whole, old_id))
		type = &hollow;
	copy = append(&copier->types, type, btf_type_bytes(type));
	if (!copy)
		return -ENOMEM;
	err = copy_names(copier, copy);
	if (err)
		return err;
	return renumber_references(copier, copy);
}

static int write_file(const struct copier *copier, int fd)
{
	const struct btf_header header = { .magic = BTF_MAGIC,
					   .version = BTF_VERSION,
					   .hdr_len = sizeof(header),
					   .type_len = copier->types.size,
					   .str_off = copier->types.size,
					   .str_len = copier->strings.size };
	int err = file_write_all(fd, &header, sizeof(header));

	if (err)
		return err;
	err = file_write_all(fd, copier->types.bytes, copier->types.size);
	if (err)
		return err;
	return file_write_all(fd, copier->strings.bytes, copier->strings.size);
}

int btf_excerpt_open(struct btf_excerpt *excerpt)
{
	excerpt->fd = memfd_create("btf", MFD_CLOEXEC);
	if (excerpt->fd < 0)
		return -errno;
	snprintf(excerpt->path, sizeof(excerpt->path), "%s", fd_path(excerpt->fd).text);
	/* The /proc of a container whose mounts ptool has entered does not show ptool. */
	if (access(excerpt->path, R_OK))
		strcpy(excerpt->path, KERNEL_BTF);
	return 0;
}

int btf_excerpt_fill(const struct btf_excerpt *excerpt, const struct bpf_object *object)
{
	scoped(copier_clear) struct copier copier = { kernel_btf() };
	/* The strings begin with the empty one. */
	int err = append(&copier.strings, "", 1) ? queue_named_types(&copier, object) : -ENOMEM;

	for (size_t i = 0; !err && i < copier.old_ids.count; i++)
		err = copy_type(&copier, copier.old_ids.items[i]);
	if (err)
		return err;
	return write_file(&copier, excerpt->fd);
}

void btf_excerpt_close(struct btf_excerpt *excerpt)
{
	close_fd(&excerpt->fd);
}
