#include "util/expr/type.h"

#include <string.h>

#include "util/base/macros.h"
#include "util/base/scope.h"
#include "util/base/text.h"

/* Damaged debug information can make a type a part of itself. */
#define NESTING_MAX 16

#define SPACES " \t\r\n"

/* The id of a plain integer is twice its size, and 1 more if it is signed. */
static struct type read_integer(struct type_ref ref)
{
	struct type type = type_integer(ref.id / 2, ref.id % 2);

	type.is_char = type.size == 1;
	return type;
}

static const struct type_reader integer_reader = { read_integer };

struct type type_read(struct type_ref ref)
{
	return ref.reader ? ref.reader->read(ref) : (struct type){ TYPE_VOID };
}

struct type type_integer(uint32_t size, bool is_signed)
{
	return (struct type){ TYPE_INTEGER, size, is_signed };
}

struct type type_pointer(struct type_ref target)
{
	return (struct type){ TYPE_POINTER, sizeof(uint64_t), .ref = target };
}

struct type type_array(struct type_ref element, uint32_t count)
{
	return (struct type){ TYPE_ARRAY, .count = count, .ref = element };
}

uint64_t type_size(const struct type *type)
{
	struct type element = *type;
	uint64_t count = 1;

	for (int depth = 0; element.kind == TYPE_ARRAY && depth < NESTING_MAX; depth++) {
		count *= element.count;
		element = type_read(element.ref);
	}
	return count * element.size;
}

struct type_ref type_integer_ref(uint32_t size, bool is_signed)
{
	return (struct type_ref){ &integer_reader, .id = size * 2 + is_signed };
}

/* The words that a type's name is made of. The last one that gives a size or a sign counts. */
static const struct integer_word {
	const char *text;
	uint32_t size;
	bool is_unsigned;
} integer_words[] = {
	{ "signed" },
	{ "unsigned", 0, true },
	{ "int" },
	{ "char", 1 },
	{ "short", 2 },
	{ "long", 8 },
	{ "s8", 1 },
	{ "s16", 2 },
	{ "s32", 4 },
	{ "s64", 8 },
	{ "u8", 1, true },
	{ "u16", 2, true },
	{ "u32", 4, true },
	{ "u64", 8, true },
	{ "size_t", 8, true },
	{ "ssize_t", 8 },
};

static const struct integer_word *find_word(const char *text, size_t length)
{
	for (size_t i = 0; i < ARRAY_SIZE(integer_words); i++) {
		const struct integer_word *word = &integer_words[i];

		if (strlen(word->text) == length && memcmp(word->text, text, length) == 0)
			return word;
	}
	return NULL;
}

bool type_integer_named(const char *name, struct type *type)
{
	const struct integer_word *word = NULL;

	*type = type_integer(sizeof(int), true);
	for (name += strspn(name, SPACES); *name; name += strspn(name, SPACES)) {
		size_t length = strcspn(name, SPACES);

		word = find_word(name, length);
		if (!word)
			return false;
		type->size = word->size ?: type->size;
		type->is_signed &= !word->is_unsigned;
		name += length;
	}
	type->is_char = type->size == 1;
	return word;
}

struct member_walk {
	member_visitor *visit;
	void *context;
	uint64_t bit_offset;
	unsigned int depth;
};

static bool visit_flattened(void *context, const struct type_member *member)
{
	struct member_walk inner = *(struct member_walk *)context;
	struct type_member placed = *member;
	struct type type;

	placed.bit_offset += inner.bit_offset;
	if (*member->name)
		return inner.visit(inner.context, &placed);
	type = type_read(member->type);
	if (type.kind != TYPE_STRUCT || ++inner.depth > NESTING_MAX)
		return false;
	inner.bit_offset = placed.bit_offset;
	return type.ref.reader->members(type.ref, visit_flattened, &inner);
}

bool type_visit_members(const struct type *type, member_visitor *visit, void *context)
{
	struct member_walk walk = { visit, context };

	if (type->kind != TYPE_STRUCT && type->kind != TYPE_ENUM)
		return false;
	return type->ref.reader->members(type->ref, visit_flattened, &walk);
}

static bool take_if_same_name(void *context, const struct type_member *member)
{
	struct type_member *wanted = context;

	if (strcmp(member->name, wanted->name) != 0)
		return false;
	*wanted = *member;
	return true;
}

bool type_find_member(const struct type *type, const char *name, struct type_member *member)
{
	member->name = name;
	return type_visit_members(type, take_if_same_name, member);
}

static bool take_if_same_value(void *context, const struct type_member *member)
{
	struct type_member *wanted = context;
	/* Old BTF does not tell whether an enum has a sign, so only its own bits are compared. */
	uint64_t mask = wanted->bits < 64 ? (UINT64_C(1) << wanted->bits) - 1 : UINT64_MAX;

	if ((member->value ^ wanted->value) & mask)
		return false;
	wanted->name = member->name;
	return true;
}

const char *type_enumerator(const struct type *type, int64_t value)
{
	struct type_member wanted = { .bits = type->size * 8, .value = value };

	type_visit_members(type, take_if_same_value, &wanted);
	return wanted.name;
}

char *type_declare(char *type, const char *name)
{
	autofree char *owned = type;

	if (!owned)
		return NULL;
	return text_format("%s%s%s", owned, text_ends_with(owned, "*") || !*name ? "" : " ", name);
}

char *type_qualify(char *type, const char *qualifier)
{
	autofree char *owned = type;

	if (!owned)
		return NULL;
	if (text_ends_with(owned, "*"))
		return text_format("%s%s", owned, qualifier);
	return text_format("%s %s", qualifier, owned);
}

char *type_spell(struct type_ref ref)
{
	return ref.reader ? ref.reader->spell(ref) : strdup("void");
}
