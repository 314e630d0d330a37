#include "util/probe/prototypes.h"

#include <linux/btf.h>
#include <stdbool.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/scope.h"
#include "util/base/text.h"

#define BTF_FOLDER "/sys/kernel/btf"
#define KERNEL_FILE "vmlinux"

struct btf_function {
	const char *name;
	uint32_t id, prototype_id;
};

/* A module's type ids and string offsets go on from where the kernel's end. */
struct btf_file {
	char *name;
	char *data;
	const struct btf_file *base; /* the kernel's, if this is a module's */
	const char *strings;
	uint32_t strings_size;
	VEC(const struct btf_type *) types; /* in order of id */
	VEC(struct btf_function) functions; /* in order of name */
};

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

static void btf_file_destroy(struct btf_file *file)
{
	vec_free(&file->types);
	vec_free(&file->functions);
	free(file->data);
	free(file->name);
	free(file);
}

DEFINE_GUARD(btf_file_destroy, struct btf_file *)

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
	if (file->base && id <= file->base->types.count)
		file = file->base;
	else if (file->base)
		id -= file->base->types.count;
	return id && id <= file->types.count ? file->types.items[id - 1] : NULL;
}

uint32_t btf_file_last_id(const struct btf_file *file)
{
	return file->types.count + (file->base ? file->base->types.count : 0);
}

uint32_t btf_file_find(const struct btf_file *file, unsigned int kind, const char *name)
{
	for (uint32_t id = btf_file_last_id(file); id; id--) {
		const struct btf_type *type = btf_file_type(file, id);

		if (BTF_INFO_KIND(type->info) == kind &&
		    strcmp(btf_file_string(file, type->name_off), name) == 0)
			return id;
	}
	return 0;
}

static int unreadable(const struct btf_file *file)
{
	return fail(EOPNOTSUPP,
		    "cannot read the types in " BTF_FOLDER
		    "/%s, whose format is new to ptool; do without the names of arguments",
		    file->name);
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct btf_function *)a)->name,
		      ((const struct btf_function *)b)->name);
}

/* Several static functions can have one name. The first is the one that the kernel would print. */
static int by_name_then_id(const void *left, const void *right)
{
	const struct btf_function *a = left, *b = right;

	return by_name(a, b) ?: COMPARE(a->id, b->id);
}

static int index_types(struct btf_file *file, const char *at, const char *end)
{
	while (at < end) {
		const struct btf_type *type = (const void *)at;
		size_t room = end - at, size;
		unsigned int kind;

		if (room < sizeof(*type) || BTF_INFO_KIND(type->info) >= ARRAY_SIZE(kinds))
			return unreadable(file);
		kind = BTF_INFO_KIND(type->info);
		size = sizeof(*type) + kinds[kind].fixed +
		       (size_t)kinds[kind].each * BTF_INFO_VLEN(type->info);
		if (size > room)
			return unreadable(file);
		if (vec_push(&file->types, type))
			return -ENOMEM;
		if (kind == BTF_KIND_FUNC) {
			struct btf_function function = { btf_file_string(file, type->name_off),
							 file->types.count, type->type };

			if (vec_push(&file->functions, function))
				return -ENOMEM;
		}
		at += size;
	}
	vec_sort(&file->functions, by_name_then_id);
	return 0;
}

static int index_file(struct btf_file *file, size_t size)
{
	const struct btf_header *header = (const void *)file->data;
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

int prototypes_add(struct prototypes *prototypes, const char *name, char *data, size_t size)
{
	guarded(btf_file_destroy) struct btf_file *file = calloc(1, sizeof(*file));
	int err;

	if (!file) {
		free(data);
		return fail_nomem();
	}
	file->data = data;
	file->base = prototypes->files.count ? prototypes->files.items[0] : NULL;
	file->name = strdup(name);
	if (!file->name)
		return fail_nomem();
	err = index_file(file, size);
	if (err)
		return err;
	return vec_push(&prototypes->files, take_ptr(file));
}

static int load_file(struct prototypes *prototypes, const char *name)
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
	return prototypes_add(prototypes, name, data, size);
}

static const struct btf_file *find_file(const struct prototypes *prototypes, const char *module)
{
	vec_for_each(file, &prototypes->files) {
		if (strcmp((*file)->name, module ?: KERNEL_FILE) == 0)
			return *file;
	}
	return NULL;
}

int prototypes_need(struct prototypes *prototypes, const char *module, const struct btf_file **file)
{
	int err = prototypes->files.count ? 0 : load_file(prototypes, KERNEL_FILE);

	if (err)
		return err;
	if (!find_file(prototypes, module))
		err = load_file(prototypes, module);
	*file = find_file(prototypes, module) ?: prototypes->files.items[0];
	/* A module can be built without BTF. */
	return err == -ENOENT ? 0 : err;
}

int prototypes_load(struct prototypes *prototypes)
{
	autoclosedir DIR *folder = opendir(BTF_FOLDER);
	const struct dirent *entry;
	int err;

	if (!folder)
		return fail(errno, "cannot list " BTF_FOLDER
				   ", which names the arguments: %m; mount sysfs");
	err = load_file(prototypes, KERNEL_FILE);
	if (err)
		return err;
	while ((entry = readdir(folder))) {
		if (entry->d_name[0] == '.' || strcmp(entry->d_name, KERNEL_FILE) == 0)
			continue;
		err = load_file(prototypes, entry->d_name);
		/* A module can be unloaded meanwhile. */
		if (err && err != -ENOENT && err != -ENODEV)
			return err;
	}
	return 0;
}

void prototypes_clear(struct prototypes *prototypes)
{
	vec_for_each(file, &prototypes->files)
		btf_file_destroy(*file);
	vec_free(&prototypes->files);
}

static struct prototype find_in_file(const struct btf_file *file, const char *name)
{
	const struct btf_function wanted = { .name = name }, *found = NULL;
	const struct btf_type *type;
	struct prototype prototype;

	if (file->functions.count)
		found = bsearch(&wanted, file->functions.items, file->functions.count,
				sizeof(wanted), by_name);
	if (!found)
		return (struct prototype){};
	while (found > file->functions.items && by_name(found - 1, found) == 0)
		found--;
	type = btf_file_type(file, found->prototype_id);
	if (!type || BTF_INFO_KIND(type->info) != BTF_KIND_FUNC_PROTO)
		return (struct prototype){};
	prototype = (struct prototype){ file, type, BTF_INFO_VLEN(type->info) };
	for (const struct btf_function *other = found;
	     other < file->functions.items + file->functions.count && by_name(other, found) == 0;
	     other++)
		prototype.is_one_of_several |= other->prototype_id != found->prototype_id;
	return prototype;
}

struct prototype prototypes_find(const struct prototypes *prototypes, const char *module,
				 const char *name)
{
	const struct btf_file *file = find_file(prototypes, module);
	struct prototype found = file ? find_in_file(file, name) : (struct prototype){};

	/* A module's file leaves out a function whose exact like the kernel has too. */
	if (!found.type && file && file->base)
		return find_in_file(file->base, name);
	return found;
}

bool btf_type_is_alias(const struct btf_type *type)
{
	unsigned int kind = BTF_INFO_KIND(type->info);

	return kind == BTF_KIND_TYPEDEF || kind == BTF_KIND_CONST || kind == BTF_KIND_VOLATILE ||
	       kind == BTF_KIND_RESTRICT || kind == BTF_KIND_TYPE_TAG;
}

static enum parameter_kind kind_of(const struct btf_type *type)
{
	const uint32_t *encoding = (const void *)(type + 1);

	switch (BTF_INFO_KIND(type->info)) {
	case BTF_KIND_INT:
		return BTF_INT_ENCODING(*encoding) & BTF_INT_SIGNED ? PARAMETER_SIGNED
								    : PARAMETER_UNSIGNED;
	case BTF_KIND_PTR:
		return PARAMETER_UNSIGNED;
	case BTF_KIND_ENUM:
		return PARAMETER_ENUM;
	default:
		return PARAMETER_OTHER;
	}
}

struct parameter prototype_parameter(const struct prototype *prototype, uint32_t index)
{
	const struct btf_param *declared = (const struct btf_param *)(prototype->type + 1) + index;
	const struct btf_type *type = btf_file_type(prototype->file, declared->type);
	const char *name = btf_file_string(prototype->file, declared->name_off);

	while (type && btf_type_is_alias(type))
		type = btf_file_type(prototype->file, type->type);
	if (!type)
		return (struct parameter){ .name = name, .kind = PARAMETER_VARIADIC };
	return (struct parameter){ .name = name,
				   .kind = kind_of(type),
				   .type = type,
				   .kind_name = kinds[BTF_INFO_KIND(type->info)].name,
				   .size = type->size };
}

const char *prototype_enumerator(const struct prototype *prototype,
				 const struct parameter *parameter, int64_t value)
{
	const struct btf_enum *enumerators = (const void *)(parameter->type + 1);

	for (uint32_t i = 0; i < BTF_INFO_VLEN(parameter->type->info); i++) {
		if (enumerators[i].val == value)
			return btf_file_string(prototype->file, enumerators[i].name_off);
	}
	return NULL;
}
