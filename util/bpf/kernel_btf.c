#include "util/bpf/kernel_btf.h"

#include <bpf/btf.h>
#include <string.h>

#include "util/base/scope.h"

static struct btf *whole;
static named_type_list functions, types;

static named_type_list *list_of(uint32_t kind)
{
	switch (kind) {
	case BTF_KIND_FUNC:
		return &functions;
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
	case BTF_KIND_TYPEDEF:
		return &types;
	default:
		return NULL;
	}
}

/* One pass costs about as much as one of libbpf's searches, of which a run would make many. */
static int index_names(const struct btf *btf)
{
	const char *strings = btf__name_by_offset(btf, 0);
	uint32_t count = btf__type_cnt(btf);

	functions.count = types.count = 0;
	for (uint32_t id = 1; id < count; id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);
		named_type_list *list = type->name_off ? list_of(btf_kind(type)) : NULL;

		if (list && vec_push(list, ((struct named_type){ strings + type->name_off, id })))
			return -ENOMEM;
	}
	return 0;
}

int kernel_btf_read(void)
{
	struct btf *btf;

	if (whole)
		return 0;
	/* libbpf would print a warning of its own. */
	if (access(KERNEL_BTF, R_OK))
		return -errno;
	btf = btf__parse_raw(KERNEL_BTF);
	if (!btf)
		return -errno;
	if (index_names(btf)) {
		btf__free(btf);
		return -ENOMEM;
	}
	whole = btf;
	return 0;
}

struct btf *kernel_btf(void)
{
	return whole;
}

int kernel_btf_find(const char *name, uint32_t kind)
{
	const named_type_list *list = list_of(kind);

	if (!list)
		return -ENOENT;
	vec_for_each(type, list) {
		if (*type->name == *name && strcmp(type->name, name) == 0 &&
		    btf_kind(btf__type_by_id(whole, type->id)) == kind)
			return (int)type->id;
	}
	return -ENOENT;
}

const named_type_list *kernel_btf_named_types(void)
{
	return &types;
}
