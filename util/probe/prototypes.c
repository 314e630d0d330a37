#include "util/probe/prototypes.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"

struct btf_function {
	const char *name;
	uint32_t id, prototype_id;
};

struct prototype_file {
	const struct btf_file *btf;
	struct btf_file *owned; /* the same, unless it is the process's copy of the kernel's */
	VEC(struct btf_function) functions; /* in order of name */
};

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct btf_function *)a)->name,
		      ((const struct btf_function *)b)->name);
}

/* Several static functions can have one name. The first is the one that the kernel would print. */
static int by_name_then_id(const void *left, const void *right)
{
	const struct btf_function *a = left, *b = right;
	int order = by_name(a, b);

	if (order)
		return order;
	return COMPARE(a->id, b->id);
}

static int list_functions(struct prototype_file *file)
{
	const struct btf_file *btf = file->btf;

	for (uint32_t i = 0; i < btf->type_count; i++) {
		const struct btf_type *type = btf->types[i];
		struct btf_function *function;

		if (BTF_INFO_KIND(type->info) != BTF_KIND_FUNC)
			continue;
		function = vec_add(&file->functions);
		if (!function)
			return -ENOMEM;
		*function = (struct btf_function){ btf_file_string(btf, type->name_off), i,
						   type->type };
	}
	vec_sort(&file->functions, by_name_then_id);
	return 0;
}

static int add_file(struct prototypes *prototypes, struct prototype_file file)
{
	if (vec_push(&prototypes->files, file)) {
		btf_file_destroy(file.owned);
		return -ENOMEM;
	}
	return list_functions(&prototypes->files.items[prototypes->files.count - 1]);
}

static const struct btf_file *kernel_file(const struct prototypes *prototypes)
{
	return prototypes->files.count ? prototypes->files.items[0].btf : NULL;
}

int prototypes_add(struct prototypes *prototypes, const char *name, char *data, size_t size)
{
	struct btf_file *btf;
	int err = btf_file_create(name, data, size, kernel_file(prototypes), &btf);

	if (err)
		return err;
	return add_file(prototypes, (struct prototype_file){ btf, btf });
}

static int load_kernel(struct prototypes *prototypes)
{
	const struct btf_file *btf;
	int err = btf_file_of_kernel(&btf);

	if (err)
		return err;
	return add_file(prototypes, (struct prototype_file){ btf });
}

static int load_module(struct prototypes *prototypes, const char *name)
{
	struct btf_file *btf;
	int err = btf_file_read(name, kernel_file(prototypes), &btf);

	if (err)
		return err;
	return add_file(prototypes, (struct prototype_file){ btf, btf });
}

static const struct prototype_file *find_file(const struct prototypes *prototypes,
					      const char *module)
{
	vec_for_each(file, &prototypes->files) {
		if (strcmp(file->btf->name, module ?: BTF_KERNEL_FILE) == 0)
			return file;
	}
	return NULL;
}

int prototypes_need(struct prototypes *prototypes, const char *module, const struct btf_file **file)
{
	int err = prototypes->files.count ? 0 : load_kernel(prototypes);
	const struct prototype_file *found;

	if (err)
		return err;
	if (!find_file(prototypes, module))
		err = load_module(prototypes, module);
	found = find_file(prototypes, module);
	*file = found ? found->btf : kernel_file(prototypes);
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
	err = load_kernel(prototypes);
	if (err)
		return err;
	while ((entry = readdir(folder))) {
		if (entry->d_name[0] == '.' || strcmp(entry->d_name, BTF_KERNEL_FILE) == 0)
			continue;
		err = load_module(prototypes, entry->d_name);
		/* A module can be unloaded meanwhile. */
		if (err && err != -ENOENT && err != -ENODEV)
			return err;
	}
	return 0;
}

void prototypes_clear(struct prototypes *prototypes)
{
	vec_for_each(file, &prototypes->files) {
		vec_free(&file->functions);
		btf_file_destroy(file->owned);
	}
	vec_free(&prototypes->files);
}

static struct prototype find_in_file(const struct prototype_file *file, const char *name)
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
	type = btf_file_type(file->btf, found->prototype_id);
	if (!type || BTF_INFO_KIND(type->info) != BTF_KIND_FUNC_PROTO)
		return (struct prototype){};
	prototype = (struct prototype){ file->btf, type, BTF_INFO_VLEN(type->info) };
	for (const struct btf_function *other = found;
	     other < file->functions.items + file->functions.count && by_name(other, found) == 0;
	     other++)
		prototype.is_one_of_several |= other->prototype_id != found->prototype_id;
	return prototype;
}

struct prototype prototypes_find(const struct prototypes *prototypes, const char *module,
				 const char *name)
{
	const struct prototype_file *file = find_file(prototypes, module);
	struct prototype found = file ? find_in_file(file, name) : (struct prototype){};

	/* A module's file leaves out a function whose exact like the kernel has too. */
	if (!found.type && file && file->btf->base)
		return find_in_file(find_file(prototypes, NULL), name);
	return found;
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
				   .kind_name = btf_type_kind_name(type),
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
