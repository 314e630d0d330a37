#include "util/expr/type_dwarf.h"

#include <dwarf.h>
#include <string.h>

#include "util/base/text.h"

/* Damaged DWARF can have loops. */
#define DEPTH_MAX 32

/* An id is the address of an entry. For an array, this much more for each index already taken. */
#define ONE_DIMENSION (UINT64_C(1) << 60)

static bool entry_of(struct type_ref ref, Dwarf_Die *entry)
{
	void *address = (void *)(uintptr_t)(ref.id % ONE_DIMENSION);

	return ref.reader && dwarf_die_addr_die((Dwarf *)ref.file, address, entry);
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned int name, Dwarf_Word otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(entry, name, &attribute), &number) ? otherwise
										       : number;
}

struct type_ref type_of_entry(Dwarf_Die *entry)
{
	Dwarf_Attribute attribute;
	Dwarf_Die type;

	if (!dwarf_formref_die(dwarf_attr_integrate(entry, DW_AT_type, &attribute), &type))
		return (struct type_ref){};
	return type_in_dwarf(&type);
}

bool type_is_dwarf_float(struct type_ref ref)
{
	Dwarf_Die entry;

	return entry_of(ref, &entry) && dwarf_peel_type(&entry, &entry) == 0 &&
	       number_of(&entry, DW_AT_encoding, 0) == DW_ATE_float &&
	       dwarf_bytesize(&entry) <= (int)sizeof(double);
}

static struct type read_base(Dwarf_Die *entry)
{
	Dwarf_Word encoding = number_of(entry, DW_AT_encoding, 0);
	bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	bool is_unsigned = encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
			   encoding == DW_ATE_boolean || encoding == DW_ATE_UTF;
	struct type type = type_integer(dwarf_bytesize(entry), is_signed);

	if ((!is_signed && !is_unsigned) || !is_integer_size(dwarf_bytesize(entry)))
		return (struct type){ TYPE_OTHER };
	type.is_char = type.size == 1 && encoding != DW_ATE_boolean;
	return type;
}

static struct type read_enum(Dwarf_Die *entry)
{
	struct type type = { TYPE_ENUM, dwarf_bytesize(entry), true, .name = dwarf_diename(entry),
			     .ref = type_in_dwarf(entry) };
	Dwarf_Die base;

	if (entry_of(type_of_entry(entry), &base) && dwarf_peel_type(&base, &base) == 0)
		type.is_signed = read_base(&base).is_signed;
	return is_integer_size(dwarf_bytesize(entry)) ? type : (struct type){ TYPE_OTHER };
}

/* One entry describes all the dimensions of an array, with a child for each. */
static struct type read_array(Dwarf_Die *entry, uint64_t dimension)
{
	struct type_ref element = type_of_entry(entry);
	Dwarf_Die range, next;

	if (dwarf_child(entry, &range))
		return type_array(element, 0);
	for (uint64_t i = 0; i < dimension; i++)
		dwarf_siblingof(&range, &range);
	if (dwarf_siblingof(&range, &next) == 0) {
		element = type_in_dwarf(entry);
		element.id += (dimension + 1) * ONE_DIMENSION;
	}
	return type_array(element, number_of(&range, DW_AT_count,
					     number_of(&range, DW_AT_upper_bound, -1) + 1));
}

/* A unit may only declare a struct that another one defines. */
static void find_definition(Dwarf *dwarf, Dwarf_Die *entry)
{
	const char *name = dwarf_diename(entry);
	Dwarf_CU *unit = NULL;
	Dwarf_Die top, child;

	while (name && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0) {
		dwarf_for_each_child(&child, &top) {
			if (dwarf_tag(&child) != dwarf_tag(entry) ||
			    dwarf_hasattr(&child, DW_AT_declaration) ||
			    strcmp(dwarf_diename(&child) ?: "", name) != 0)
				continue;
			*entry = child;
			return;
		}
	}
}

static struct type read_struct(Dwarf *dwarf, Dwarf_Die *entry)
{
	if (dwarf_hasattr(entry, DW_AT_declaration))
		find_definition(dwarf, entry);
	return (struct type){ TYPE_STRUCT, number_of(entry, DW_AT_byte_size, 0),
			      .name = dwarf_diename(entry), .ref = type_in_dwarf(entry) };
}

static struct type read_type(struct type_ref ref)
{
	Dwarf_Die entry;

	if (!entry_of(ref, &entry) || dwarf_peel_type(&entry, &entry) != 0)
		return (struct type){ TYPE_VOID };
	switch (dwarf_tag(&entry)) {
	case DW_TAG_base_type:
		return read_base(&entry);
	case DW_TAG_enumeration_type:
		return read_enum(&entry);
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return type_pointer(type_of_entry(&entry));
	case DW_TAG_array_type:
		return read_array(&entry, ref.id / ONE_DIMENSION);
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		return read_struct((Dwarf *)ref.file, &entry);
	default:
		return (struct type){ TYPE_OTHER };
	}
}

/* False for what has no fixed place in the struct, such as a static member or a virtual base. */
static bool read_member(Dwarf_Die *entry, struct type_member *member)
{
	Dwarf_Word bytes = number_of(entry, DW_AT_data_member_location, -1);

	if (dwarf_hasattr(entry, DW_AT_declaration) ||
	    (bytes == (Dwarf_Word)-1 && dwarf_hasattr(entry, DW_AT_data_member_location)))
		return false;
	member->type = type_of_entry(entry);
	member->bits = number_of(entry, DW_AT_bit_size, 0);
	member->bit_offset =
		bytes == (Dwarf_Word)-1 ? number_of(entry, DW_AT_data_bit_offset, 0) : bytes * 8;
	/* Before DWARF 5, a bit-field's place is counted from the high end of its word. */
	if (dwarf_hasattr(entry, DW_AT_bit_offset))
		member->bit_offset += number_of(entry, DW_AT_byte_size, 0) * 8 -
				      number_of(entry, DW_AT_bit_offset, 0) - member->bits;
	return true;
}

static bool visit_children(Dwarf_Die *parent, bool bases, member_visitor *visit, void *context)
{
	Dwarf_Die child;

	dwarf_for_each_child(&child, parent) {
		struct type_member member = { dwarf_diename(&child) ?: "" };
		int tag = dwarf_tag(&child);

		if (tag == DW_TAG_enumerator && !bases)
			member.value = number_of(&child, DW_AT_const_value, 0);
		else if (tag != (bases ? DW_TAG_inheritance : DW_TAG_member) ||
			 !read_member(&child, &member))
			continue;
		if (visit(context, &member))
			return true;
	}
	return false;
}

/* A base class is an anonymous member. It comes last, since a class's own members hide its. */
static bool visit_members(struct type_ref ref, member_visitor *visit, void *context)
{
	Dwarf_Die entry;

	return entry_of(ref, &entry) && (visit_children(&entry, false, visit, context) ||
					 visit_children(&entry, true, visit, context));
}

static bool visit_enums_in(Dwarf_Die *parent, int depth, member_visitor *visit, void *context)
{
	Dwarf_Die child;

	if (dwarf_tag(parent) == DW_TAG_enumeration_type)
		return visit_children(parent, false, visit, context);
	if (depth == DEPTH_MAX)
		return false;
	dwarf_for_each_child(&child, parent) {
		if (visit_enums_in(&child, depth + 1, visit, context))
			return true;
	}
	return false;
}

static bool visit_all_enumerators(struct type_ref near, member_visitor *visit, void *context)
{
	Dwarf_Die entry, unit;

	return entry_of(near, &entry) && dwarf_diecu(&entry, &unit, NULL, NULL) &&
	       visit_enums_in(&unit, 0, visit, context);
}

static char *spell_within(struct type_ref ref, int depth)
{
	Dwarf_Die entry;
	const char *name;

	if (!entry_of(ref, &entry) || depth == DEPTH_MAX)
		return strdup("void");
	name = dwarf_diename(&entry) ?: "{...}";
	switch (dwarf_tag(&entry)) {
	case DW_TAG_pointer_type:
		return type_declare(spell_within(type_of_entry(&entry), depth + 1), "*");
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return type_declare(spell_within(type_of_entry(&entry), depth + 1), "&");
	case DW_TAG_const_type:
		return type_qualify(spell_within(type_of_entry(&entry), depth + 1), "const");
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
		return spell_within(type_of_entry(&entry), depth + 1);
	case DW_TAG_structure_type:
		return text_format("struct %s", name);
	case DW_TAG_union_type:
		return text_format("union %s", name);
	case DW_TAG_enumeration_type:
		return text_format("enum %s", name);
	case DW_TAG_subroutine_type:
		return strdup("function");
	default:
		return strdup(name);
	}
}

static char *spell(struct type_ref ref)
{
	return spell_within(ref, 0);
}

struct type_ref type_in_dwarf(Dwarf_Die *entry)
{
	static const struct type_reader reader = { read_type, spell, visit_members,
						   visit_all_enumerators };

	return (struct type_ref){ &reader, dwarf_cu_getdwarf(entry->cu), (uintptr_t)entry->addr };
}
