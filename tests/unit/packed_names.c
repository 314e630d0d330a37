#include <stdio.h>
#include <string.h>

#include "tests/unit/unit.h"

#include "util/symbols/packed_names.h"

#define NAMES 300
#define NAME_SIZE 513
#define PIECE_SIZE 1024

/* Random tokens of two letters, so that many names start alike, and names made of them. */
struct tables {
	struct packed_names packed;
	char tokens[PACKED_TOKENS * 13 + 1];
	uint8_t codes[NAMES * 202];
	char texts[NAMES][NAME_SIZE];
};

struct expected {
	const struct tables *tables;
	const char *prefix;
	size_t next;
};

static void make_tokens(struct tables *tables, uint64_t *seed)
{
	size_t used = 0;

	for (size_t i = 0; i < PACKED_TOKENS; i++) {
		size_t length = 1 + random_next(seed) % (i < 128 ? 2 : 12);

		tables->packed.token_offsets[i] = used;
		while (length--)
			tables->tokens[used++] = "ab"[random_next(seed) % 2];
		tables->tokens[used++] = '\0';
	}
	tables->packed.tokens = tables->tokens;
	tables->packed.tokens_size = used;
}

/* One buffer serves all the pieces, as in the kernel. */
static const uint8_t *read_piece(const void *source, size_t offset, size_t size)
{
	static uint8_t piece[PIECE_SIZE];
	const struct tables *tables = source;

	assert_true(size <= PIECE_SIZE && offset + size <= tables->packed.names_size);
	return memcpy(piece, tables->codes + offset, size);
}

static void make_tables(struct tables *tables, uint64_t *seed)
{
	uint8_t *code = tables->codes;

	*tables = (struct tables){ .packed = { .count = NAMES,
					       .read_names = read_piece,
					       .source = tables,
					       .piece_size = PIECE_SIZE } };
	make_tokens(tables, seed);
	for (size_t i = 0; i < NAMES; i++) {
		bool is_long = i % 50 == 0;
		size_t length = is_long ? 128 + random_next(seed) % 72 : 1 + random_next(seed) % 9;
		char *text = tables->texts[i];

		*code++ = is_long ? 0x80 | (length & 0x7f) : length;
		if (is_long)
			*code++ = length >> 7;
		while (length--) {
			*code = random_next(seed) % (is_long ? 128 : PACKED_TOKENS);
			text = stpcpy(text, tables->tokens + tables->packed.token_offsets[*code++]);
		}
	}
	tables->packed.names_size = code - tables->codes;
}

static const char *next_expected(struct expected *expected)
{
	while (expected->next < NAMES) {
		const char *name = expected->tables->texts[expected->next++] + 1;

		if (strncmp(name, expected->prefix, strlen(expected->prefix)) == 0)
			return name;
	}
	return "(none)";
}

static int check_symbol(void *context, const struct symbol *symbol)
{
	assert_string_equal(symbol->name, next_expected(context));
	return 0;
}

TEST(a_scan_gives_just_the_names_that_start_alike)
{
	static struct tables tables;
	uint64_t seed = 1;

	for (size_t round = 0; round < 400; round++) {
		struct name_start start = {};
		char prefix[sizeof(start.bytes) + 1];
		struct expected expected = { &tables, prefix };

		make_tables(&tables, &seed);
		snprintf(prefix, sizeof(prefix), "%.*s", (int)(round % sizeof(prefix)),
			 tables.texts[random_next(&seed) % NAMES] + 1);
		memcpy(&start.bytes, prefix, strlen(prefix));
		memset(&start.mask, 0xff, strlen(prefix));
		assert_int_equal(
			packed_names_scan(&tables.packed, &start, 1, check_symbol, &expected), 0);
		assert_string_equal(next_expected(&expected), "(none)");
	}
}

TEST(tables_of_another_format_are_refused)
{
	static struct tables tables;
	struct packed_names packed;
	uint64_t seed = 2;

	make_tables(&tables, &seed);
	packed = tables.packed;
	packed.count++;
	assert_int_equal(packed_names_scan(&packed, NULL, 0, NULL, NULL), -EINVAL);
	packed.count = NAMES / 2;
	assert_int_equal(packed_names_scan(&packed, NULL, 0, NULL, NULL), -EINVAL);
	packed = tables.packed;
	packed.token_offsets[7] = packed.tokens_size;
	assert_int_equal(packed_names_scan(&packed, NULL, 0, NULL, NULL), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_scan_gives_just_the_names_that_start_alike),
		cmocka_unit_test(tables_of_another_format_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
