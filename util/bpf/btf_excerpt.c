#include "util/bpf/btf_excerpt.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <string.h>
#include <sys/mman.h>

#include "util/base/file.h"
#include "util/base/hash.h"
#include "util/base/map.h"
#include "util/base/scope.h"
#include "util/bpf/kernel_btf.h"

/* What follows this in a program's name for a type tells its variants apart. */
#define FLAVOUR_MARK "___"

struct copier {
	struct btf *excerpt;
	struct map whole; /* the kernel's ids of the types that are copied with their members */
	struct map new_ids; /* by the kernel's */
	VEC(uint32_t) old_ids; /* in the excerpt's order, which is that of their first mention */
};

static void copier_clear(struct copier *copier)
{
	btf__free(copier->excerpt);
	map_clear(&copier->whole, NULL);
	map_clear(&copier->new_ids, NULL);
	vec_free(&copier->old_ids);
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
	const struct btf_type *type = btf__type_by_id(kernel_btf(), id);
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

static int hash_names(const struct btf *btf, struct map *hashes)
{
	for (uint32_t id = 1; id < btf__type_cnt(btf); id++) {
		const char *name = btf__name_by_offset(btf, btf__type_by_id(btf, id)->name_off);
		const char *flavour = *name ? strstr(name + 1, FLAVOUR_MARK) : NULL;
		autofree char *bare = strndup(name, flavour ? (size_t)(flavour - name) : SIZE_MAX);

		if (!bare || map_put(hashes, hash_text(HASH_START, bare), hashes))
			return -ENOMEM;
	}
	return 0;
}

/* Two names with one hash only make the excerpt longer. */
static int queue_named_types(struct copier *copier, const struct bpf_object *object)
{
	struct map hashes = {};
	int err = hash_names(bpf_object__btf(object), &hashes);

	vec_for_each(type, kernel_btf_named_types()) {
		uint32_t id = type->id;

		if (err || !map_get(&hashes, hash_text(HASH_START, type->name)))
			continue;
		err = mark_whole(copier, id);
		if (!err)
			err = renumber(copier, &id);
	}
	map_clear(&hashes, NULL);
	return err;
}

static int renumber_references(struct copier *copier, struct btf_type *type)
{
	int err = 0;

	if (btf_is_array(type)) {
		err = renumber(copier, &btf_array(type)->index_type);
		return err ? err : renumber(copier, &btf_array(type)->type);
	}
	if (btf_is_ptr(type) || btf_is_mod(type) || btf_is_typedef(type) || btf_is_func_proto(type))
		err = renumber(copier, &type->type);
	for (int i = 0; !err && btf_is_composite(type) && i < btf_vlen(type); i++)
		err = renumber(copier, &btf_members(type)[i].type);
	for (int i = 0; !err && btf_is_func_proto(type) && i < btf_vlen(type); i++)
		err = renumber(copier, &btf_params(type)[i].type);
	return err;
}

/* A struct or union that is only pointed to keeps just its kind and size. */
static int copy_type(struct copier *copier, uint32_t old_id)
{
	const struct btf_type *type = btf__type_by_id(kernel_btf(), old_id);
	int id;

	if (btf_is_composite(type) && !map_get(&copier->whole, old_id))
		id = btf_is_struct(type) ? btf__add_struct(copier->excerpt, NULL, type->size)
					 : btf__add_union(copier->excerpt, NULL, type->size);
	else
		id = btf__add_type(copier->excerpt, kernel_btf(), type);
	if (id < 0)
		return id;
	return renumber_references(copier, (struct btf_type *)btf__type_by_id(copier->excerpt, id));
}

int btf_excerpt_open(struct btf_excerpt *excerpt)
{
	excerpt->fd = memfd_create("btf", MFD_CLOEXEC);
	if (excerpt->fd < 0)
		return -errno;
	snprintf(excerpt->path, sizeof(excerpt->path), "/proc/self/fd/%d", excerpt->fd);
	/* The /proc of a container whose mounts ptool has entered does not show ptool. */
	if (access(excerpt->path, R_OK))
		strcpy(excerpt->path, KERNEL_BTF);
	return 0;
}

int btf_excerpt_fill(const struct btf_excerpt *excerpt, const struct bpf_object *object)
{
	scoped(copier_clear) struct copier copier = { btf__new_empty() };
	int err = copier.excerpt ? queue_named_types(&copier, object) : -ENOMEM;
	const void *bytes;
	uint32_t size;

	for (size_t i = 0; !err && i < copier.old_ids.count; i++)
		err = copy_type(&copier, copier.old_ids.items[i]);
	if (err)
		return err;
	bytes = btf__raw_data(copier.excerpt, &size);
	return bytes ? file_write_all(excerpt->fd, bytes, size) : -ENOMEM;
}

void btf_excerpt_close(struct btf_excerpt *excerpt)
{
	close_fd(&excerpt->fd);
}
