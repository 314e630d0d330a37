/* Types from the BTF of the kernel and its modules. */
#include <linux/btf.h>
#include <string.h>

#include "util/base/text.h"
#include "util/expr/type.h"
#include "util/probe/prototypes.h"

/* Added to an id for each level of pointer that BTF does not describe. */
#define ONE_POINTER (UINT64_C(1) << 32)

static const char *name_of(const struct btf_file *file, const struct btf_type *type)
{
	return btf_file_string(file, type->name_off);
}

/* Follows typedefs and qualifiers, and a declaration to its struct. */
static const struct btf_type *resolve(struct type_ref *ref)
{
	const struct btf_type *type = btf_file_type(ref->file, ref->id);

	while (type && btf_type_is_alias(type)) {
		ref->id = type->type;
		type = btf_file_type(ref->file, ref->id);
	}
	if (!type || BTF_INFO_KIND(type->info) != BTF_KIND_FWD)
		return type;
	ref->id = btf_file_find(ref->file,
				BTF_INFO_KFLAG(type->info) ? BTF_KIND_UNION : BTF_KIND_STRUCT,
				name_of(ref->file, type));
	return btf_file_type(ref->file, ref->id);
}

static struct type read_integer(const struct btf_type *type)
{
	uint32_t encoding = BTF_INT_ENCODING(*(const uint32_t *)(type + 1));
	struct type integer = type_integer(type->size, encoding & BTF_INT_SIGNED);

	integer.is_char = type->size == 1 && !(encoding & BTF_INT_BOOL);
	if (type->size > sizeof(uint64_t))
		integer.kind = TYPE_OTHER;
	return integer;
}

static struct type read_type(struct type_ref ref)
{
	const struct btf_type *type;
	const struct btf_array *array;

	if (ref.id >= ONE_POINTER)
		return type_pointer(
			(struct type_ref){ ref.reader, ref.file, ref.id - ONE_POINTER });
	type = resolve(&ref);
	if (!type)
		return (struct type){ TYPE_VOID };
	array = (const void *)(type + 1);
	switch (BTF_INFO_KIND(type->info)) {
	case BTF_KIND_INT:
		return read_integer(type);
	case BTF_KIND_PTR:
		return type_pointer(type_in_btf(ref.file, type->type));
	case BTF_KIND_ARRAY:
		return type_array(type_in_btf(ref.file, array->type), array->nelems);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		return (struct type){ TYPE_STRUCT, type->size, .name = name_of(ref.file, type),
				      .ref = ref };
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		return (struct type){ TYPE_ENUM, type->size, BTF_INFO_KFLAG(type->info),
				      .name = name_of(ref.file, type), .ref = ref };
	default:
		return (struct type){ TYPE_OTHER };
	}
}

static struct type_member member_at(const struct btf_file *file, const struct btf_type *type,
				    uint32_t index)
{
	const struct btf_member *member = (const struct btf_member *)(type + 1) + index;
	const struct btf_enum64 *wide = (const struct btf_enum64 *)(type + 1) + index;
	const struct btf_enum *narrow = (const struct btf_enum *)(type + 1) + index;
	/* In an enum this flag tells that it has a sign, and in a struct that it has bit-fields. */
	bool flag = BTF_INFO_KFLAG(type->info);

	if (BTF_INFO_KIND(type->info) == BTF_KIND_ENUM)
		return (struct type_member){ btf_file_string(file, narrow->name_off),
					     .value = flag ? narrow->val
							   : (int64_t)(uint32_t)narrow->val };
	if (BTF_INFO_KIND(type->info) == BTF_KIND_ENUM64)
		return (struct type_member){ btf_file_string(file, wide->name_off),
					     .value = (uint64_t)wide->val_hi32 << 32 |
						      wide->val_lo32 };
	return (struct type_member){ btf_file_string(file, member->name_off),
				     type_in_btf(file, member->type),
				     flag ? BTF_MEMBER_BIT_OFFSET(member->offset) : member->offset,
				     flag ? BTF_MEMBER_BITFIELD_SIZE(member->offset) : 0 };
}

static bool visit_members(struct type_ref ref, member_visitor *visit, void *context)
{
	const struct btf_type *type = btf_file_type(ref.file, ref.id);

	for (uint32_t i = 0; i < BTF_INFO_VLEN(type->info); i++) {
		struct type_member member = member_at(ref.file, type, i);

		if (visit(context, &member))
			return true;
	}
	return false;
}

static bool visit_all_enumerators(struct type_ref near, member_visitor *visit, void *context)
{
	for (uint32_t id = btf_file_last_id(near.file); id; id--) {
		unsigned int kind = BTF_INFO_KIND(btf_file_type(near.file, id)->info);

		if ((kind == BTF_KIND_ENUM || kind == BTF_KIND_ENUM64) &&
		    visit_members(type_in_btf(near.file, id), visit, context))
			return true;
	}
	return false;
}

static char *spell_tagged(const char *tag, const char *name)
{
	return text_format("%s %s", tag, *name ? name : "{...}");
}

static char *spell(struct type_ref ref)
{
	const struct btf_type *type = btf_file_type(ref.file, ref.id);
	const char *name = type ? name_of(ref.file, type) : "void";
	struct type_ref inner = type_in_btf(ref.file, type ? type->type : 0);

	switch (type ? BTF_INFO_KIND(type->info) : BTF_KIND_UNKN) {
	case BTF_KIND_PTR:
		return type_declare(spell(inner), "*");
	case BTF_KIND_CONST:
		return type_qualify(spell(inner), "const");
	case BTF_KIND_VOLATILE:
	case BTF_KIND_RESTRICT:
	case BTF_KIND_TYPE_TAG:
		return spell(inner);
	case BTF_KIND_FWD:
		return spell_tagged(BTF_INFO_KFLAG(type->info) ? "union" : "struct", name);
	case BTF_KIND_STRUCT:
		return spell_tagged("struct", name);
	case BTF_KIND_UNION:
		return spell_tagged("union", name);
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		return spell_tagged("enum", name);
	case BTF_KIND_ARRAY:
		return strdup("array");
	case BTF_KIND_FUNC_PROTO:
		return strdup("function");
	default:
		return strdup(name);
	}
}

struct type_ref type_in_btf(const void *file, uint32_t id)
{
	static const struct type_reader reader = { read_type, spell, visit_members,
						   visit_all_enumerators };

	return (struct type_ref){ &reader, file, id };
}

struct type_ref type_pointer_in_btf(struct type_ref target)
{
	target.id += ONE_POINTER;
	return target;
}
