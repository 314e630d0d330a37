/* The type of a value in an expression, whether it comes from BTF, DWARF or a table. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum type_kind {
	TYPE_VOID,
	TYPE_INTEGER,
	TYPE_ENUM,
	TYPE_POINTER,
	TYPE_ARRAY,
	TYPE_STRUCT, /* or a union */
	TYPE_OTHER, /* what no expression can use, such as a float */
};

struct type_reader;

/* Where a type is described. Zeroed is void. */
struct type_ref {
	const struct type_reader *reader;
	const void *file;
	uint64_t id;
};

/* Without typedefs and qualifiers. It owns nothing. */
struct type {
	enum type_kind kind;
	uint32_t size; /* in bytes, unless it is an array */
	bool is_signed;
	bool is_char;
	uint32_t count; /* of an array's elements; 0 if it is not known */
	const char *name; /* of a struct or an enum; or NULL */
	struct type_ref ref; /* a struct or an enum itself; else what it points to, or holds */
};

/* A member of a struct, or an enumerator. */
struct type_member {
	const char *name; /* "" for an anonymous struct or union */
	struct type_ref type;
	uint64_t bit_offset;
	uint32_t bits; /* of a bit-field; else 0 */
	int64_t value; /* of an enumerator */
};

/* Returns true to end the visit. */
typedef bool member_visitor(void *context, const struct type_member *member);

/* One format in which types are described. */
struct type_reader {
	struct type (*read)(struct type_ref ref);
	/* The name that C has for it, such as "const char *"; malloc'ed, or NULL. */
	char *(*spell)(struct type_ref ref);
	/* Each returns true if the visitor did. */
	bool (*members)(struct type_ref ref, member_visitor *visit, void *context);
	bool (*all_enumerators)(struct type_ref near, member_visitor *visit, void *context);
};

struct type type_read(struct type_ref ref);
struct type type_integer(uint32_t size, bool is_signed);
struct type type_pointer(struct type_ref target);
struct type type_array(struct type_ref element, uint32_t count);

static inline bool is_integer_size(int64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

uint64_t type_size(const struct type *type);

/* For what a pointer or an array of plain integers refers to. One of size 1 is a char. */
struct type_ref type_integer_ref(uint32_t size, bool is_signed);

/* By a name such as "unsigned int" or "u32". False if there is no such integer type. */
bool type_integer_named(const char *name, struct type *type);

/* Visits an enum's enumerators, or a struct's members with those of its anonymous members. */
bool type_visit_members(const struct type *type, member_visitor *visit, void *context);
bool type_find_member(const struct type *type, const char *name, struct type_member *member);

/* The name that an enum has for a value; or NULL. */
const char *type_enumerator(const struct type *type, int64_t value);

/* Joins a type's name and what follows it, as C is written. Frees type, which may be NULL. */
char *type_declare(char *type, const char *name);
char *type_qualify(char *type, const char *qualifier);

/* Of a type from BTF or DWARF, as its reader spells it. */
char *type_spell(struct type_ref ref);

/* The readers. file is a struct btf_file, and id one of its types. */
struct type_ref type_in_btf(const void *file, uint32_t id);

/* A pointer to the type, even if BTF describes none. */
struct type_ref type_pointer_in_btf(struct type_ref target);
