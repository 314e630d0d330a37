#include "util/probe/btf_file.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/macros.h"
#include "util/base/text.h"

/* The bytes that follow a type's header: a fixed number, and more for each of its members. */
static const struct {
	const char *name;
	uint8_t fixed, each;
} kinds[] = {
	[BTF_KIND_UNKN] = { "UNKNOWN" },
	[BTF_KIND_INT] = { "INT", sizeof(uint32_t) },
	[BTF_KIND_PTR] = { "PTR" },
	[BTF_KIND_ARRAY] = { "ARRAY", sizeof(struct btf_array) },
	[BTF_KIND_STRUCT] = { "STRUCT", 0, sizeof(struct btf_member) },
	[BTF_KIND_UNION] = { "UNION", 0, sizeof(struct btf_member) },
	[BTF_KIND_ENUM] = { "ENUM", 0, sizeof(struct btf_enum) },
	[BTF_KIND_FWD] = { "FWD" },
	[BTF_KIND_TYPEDEF] = { "TYPEDEF" },
	[BTF_KIND_VOLATILE] = { "VOLATILE" },
	[BTF_KIND_CONST] = { "CONST" },
	[BTF_KIND_RESTRICT] = { "RESTRICT" },
	[BTF_KIND_FUNC] = { "FUNC" },
	[BTF_KIND_FUNC_PROTO] = { "FUNC_PROTO", 0, sizeof(struct btf_param) },
	[BTF_KIND_VAR] = { "VAR", sizeof(struct btf_var) },
	[BTF_KIND_DATASEC] = { "DATASEC", 0, sizeof(struct btf_var_secinfo) },
	[BTF_KIND_FLOAT] = { "FLOAT" },
	[BTF_KIND_DECL_TAG] = { "DECL_TAG", sizeof(struct btf_decl_tag) },
	[BTF_KIND_TYPE_TAG] = { "TYPE_TAG" },
	[BTF_KIND_ENUM64] = { "ENUM64", 0, sizeof(struct btf_enum64) },
};

size_t btf_type_bytes(const struct btf_type *type)
{
	unsigned int kind = BTF_INFO_KIND(type->info);

	return sizeof(*type) + kinds[kind].fixed +
	       (size_t)kinds[kind].each * BTF_INFO_VLEN(type->info);
}

const char *btf_type_kind_name(const struct btf_type *type)
{
	return kinds[BTF_INFO_KIND(type->info)].name;
}

bool btf_type_is_alias(const struct btf_type *type)
{
	unsigned int kind = BTF_INFO_KIND(type->info);

	return kind == BTF_KIND_TYPEDEF || kind == BTF_KIND_CONST || kind == BTF_KIND_VOLATILE ||
	       kind == BTF_KIND_RESTRICT || kind == BTF_KIND_TYPE_TAG;
}

const char *btf_file_string(const struct btf_file *file, uint32_t offset)
{
	if (file->base && offset < file->base->strings_size)
		file = file->base;
	else if (file->base)
		offset -= file->base->strings_size;
	return offset < file->strings_size ? file->strings + offset : "";
}

const struct btf_type *btf_file_type(const struct btf_file *file, uint32_t id)
{
	if (file->base && id <= file->base->type_count)
		file = file->base;
	else if (file->base)
		id -= file->base->type_count;
	return id && id <= file->type_count ? file->types[id - 1] : NULL;
}

uint32_t btf_file_last_id(const struct btf_file *file)
{
	return file->type_count + (file->base ? file->base->type_count : 0);
}

uint32_t btf_file_find(const struct btf_file *file, unsigned int kind, const char *name)
{
	for (uint32_t i = 0; i < file->type_count; i++) {
		const char *candidate;

		if (BTF_INFO_KIND(file->types[i]->info) != kind)
			continue;
		candidate = btf_file_string(file, file->types[i]->name_off);
		if (*candidate == *name && strcmp(candidate, name) == 0)
			return btf_file_last_id(file) - file->type_count + i + 1;
	}
	return file->base ? btf_file_find(file->base, kind, name) : 0;
}

static int unreadable(const struct btf_file *file)
{
	return fail(EOPNOTSUPP,
		    "cannot read the types in " BTF_FOLDER
		    "/%s, whose format is new to ptool; get a newer ptool",
		    file->name);
}

static int index_types(struct btf_file *file, const char *at, const char *end)
{
	file->types = reallocarray(NULL, (end - at) / sizeof(struct btf_type) + 1, sizeof(void *));
	if (!file->types)
		return fail_nomem();
	while (at < end) {
		const struct btf_type *type = (const void *)at;
		size_t room = end - at;

		if (room < sizeof(*type) || BTF_INFO_KIND(type->info) >= ARRAY_SIZE(kinds) ||
		    btf_type_bytes(type) > room)
			return unreadable(file);
		at += btf_type_bytes(type);
		file->types[file->type_count++] = type;
	}
	return 0;
}

static int index_file(struct btf_file *file)
{
	const struct btf_header *header = (const void *)file->data;
	size_t size = file->size;
	const char *types;

	if (size < sizeof(*header) || header->magic != BTF_MAGIC ||
	    (uint64_t)header->hdr_len + header->type_off + header->type_len > size ||
	    (uint64_t)header->hdr_len + header->str_off + header->str_len > size)
		return unreadable(file);
	file->strings = file->data + header->hdr_len + header->str_off;
	file->strings_size = header->str_len;
	types = file->data + header->hdr_len + header->type_off;
	return index_types(file, types, types + header->type_len);
}

int btf_file_create(const char *name, char *data, size_t size, const struct btf_file *base,
		    struct btf_file **created)
{
	guarded(btf_file_destroy) struct btf_file *file = calloc(1, sizeof(*file));
	int err;

	if (!file) {
		free(data);
		return fail_nomem();
	}
	*file = (struct btf_file){ strdup(name), data, size, base };
	err = file->name ? index_file(file) : fail_nomem();
	if (!err)
		*created = take_ptr(file);
	return err;
}

int btf_file_read(const char *name, const struct btf_file *base, struct btf_file **file)
{
	autofree char *path = text_format(BTF_FOLDER "/%s", name);
	char *data;
	size_t size;
	int err;

	if (!path)
		return fail_nomem();
	err = file_read(path, &data, &size);
	if (err)
		return err;
	return btf_file_create(name, data, size, base, file);
}

void btf_file_destroy(struct btf_file *file)
{
	if (!file)
		return;
	free(file->types);
	free(file->data);
	free(file->name);
	free(file);
}

static struct btf_file *of_kernel;

int btf_file_of_kernel(const struct btf_file **file)
{
	int err = of_kernel ? 0 : btf_file_read(BTF_KERNEL_FILE, NULL, &of_kernel);

	*file = of_kernel;
	return err;
}

bool btf_file_of_kernel_is_read(void)
{
	return of_kernel;
}

int btf_file_set_kernel(char *data, size_t size)
{
	return btf_file_create(BTF_KERNEL_FILE, data, size, NULL, &of_kernel);
}
