/* The language of --if, --by and --show: what it accepts, and what its code computes. */
#include "tests/unit/unit.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "tests/expr/machine.h"
#include "util/base/text.h"
#include "util/expr/format.h"
#include "util/expr/glob.h"

#define ROUNDS 5000

static struct machine machine;

/* Writes the values of a call, joined by "|"; or "filtered"; or returns the error. */
static int evaluate(const char *const texts[EXPR_USES], struct world *world, FILE *out)
{
	scoped(expr_request_clear) struct expr_request request = {};
	scoped(value_list_clear) value_list shown = {};
	scoped(group_clear) struct group group = {};
	guarded(plan_destroy) struct plan *plan = NULL;
	struct number_text digits;
	int err = 0;

	for (enum expr_use use = 0; !err && use < EXPR_USES; use++)
		err = texts[use] ? expr_request_set(&request, use, texts[use]) : 0;
	if (!err)
		err = plan_made_up(&request, &plan);
	if (err)
		return err;
	machine.plan = plan;
	err = run_call_in(&machine, world);
	if (err <= 0) {
		fputs("filtered", out);
		return err;
	}
	assert_int_equal(format_group(plan, 0, machine.group, machine.block, NULL, &group), 0);
	assert_int_equal(format_shown(plan, 0, machine.block, NULL, &shown), 0);
	group_for_each(term, &group)
		fprintf(out, "%s|", value_text(&term->value, &digits));
	vec_for_each(value, &shown)
		fprintf(out, "%s|", value_text(value, &digits));
	return 0;
}

/* What evaluate() writes, or the error's message and excerpt. It lasts until the next call. */
static const char *outcome(const char *filter, const char *by, const char *show,
			   struct world *world)
{
	static char text[4096];
	autofclose FILE *out = fmemopen(text, sizeof(text), "w");

	*text = '\0';
	if (evaluate((const char *const[]){ filter, by, show }, world, out)) {
		rewind(out);
		fprintf(out, "%s\n%s", error_message(), error_excerpt());
	}
	return text;
}

TEST(values_print_by_their_types)
{
	static const char *const cases[][2] = {
		{ "ret,small,byte", "-EISDIR|-2|200|" },
		{ "wide,big,flags,(u8)ret", "0xffffffffffffffff|-5|2147483649|235|" },
		{ "item->low,item.high,item->cells[3],item->cells[item->low & 1]", "5|-3|-4|-2|" },
		{ "item->name,str(text),str(text, 4),comm", "first|/var/log/x.log|/var|worker|" },
		{ "item->next->next,item->next->next->number", "0x0|(unreadable)|" },
		{ "log2(late),log2(4095),log2(0),log2(wide)", "12|11|-1|63|" },
		{ "64K,1 m,0x10,0644", "65536|1048576|16|420|" },
		{ "1.5KiB,-EPERM,EWOULDBLOCK, ERESTARTSYS\r\n", "1536|-1|11|512|" },
		{ "text ~ \"*.log\",text == \"/var\",comm != 'worker',text[1] == 'v'", "1|0|0|1|" },
		{ "item->name == item->next->name,item[1].name == item->next->name", "0|1|" },
		{ "item->next->next->name != \"\",!(item->next->next->name == \"\")", "0|1|" },
		{ "item > 0,item->next->next < 0,wide == -1,wide > -1", "1|0|1|1|" },
		{ "(u8)text[1] == 'v',(char)0x41 == 'A'", "1|1|" },
		{ "PID,end.late,arg.byte", "42|4096|200|" },
	};
	struct world world;

	world_fill(&world);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_string_equal(outcome(NULL, cases[i][0], NULL, &world), cases[i][1]);
		assert_string_equal(outcome(NULL, NULL, cases[i][0], &world), cases[i][1]);
	}
	world.record.wide = (uint32_t)-EACCES;
	assert_string_equal(outcome("plain < 0", "plain,(long)plain", NULL, &world),
			    "-13|4294967283|");
	world.record.wide = (uint32_t)-4096;
	assert_string_equal(outcome("plain > 0", "plain,(int)plain", NULL, &world),
			    "4294963200|-4096|");
	world.record.item = (void *)-ENOENT;
	memset(world.text, 'x', TEXT_MAX + 1);
	assert_string_equal(outcome("item < 0 && item == -ENOENT", "item->name", NULL, &world),
			    "(unreadable)|");
	assert_string_equal(outcome(NULL, "str(text)", NULL, &world) + TEXT_MAX - 1, "x...|");
}

TEST(a_fault_is_named_and_marked)
{
	/* The expression, a part of the message, and the carets. */
	static const char *const cases[][3] = {
		{ "big > 1 && flgas", "no flgas in f; did you mean flags? It has wide, big,",
		  "           ^^^^^" },
		{ "item->nmae", "no nmae in struct item; did you mean name?", "      ^^^^" },
		{ "strn(text)", "did you mean str?", "^^^^" },
		{ "comm == dd", "write a text in quotes", "        ^^" },
		{ "\"é\" == comm || x", "no x in f", "               ^" },
		{ "big = 1", "compare with ==", "    ^" },
		{ "big + 1", "the operators are", "    ^" },
		{ "flags & 1 == 1", "add brackets", "      ^" },
		{ "1 < big < 5", "do not chain", "        ^" },
		{ "(big", "expected ) at the end", "    ^" },
		{ "", "expected a name or a constant", "^" },
		{ "big, wide", "one condition", "   ^" },
		{ "big > 09", "not a number", "      ^^" },
		{ "big > 18446744073709551616", "not a number", "      ^^^^^^^^^^^^^^^^^^^^" },
		{ "comm == \"a", "no end", "        ^^" },
		{ "comm < \"a\"", "no order", "     ^" },
		{ "comm", "is a text", "^^^^" },
		{ "comm ~ comm", "needs a pattern", "       ^^^^" },
		{ "big == \"a\"", "is a number", "^^^" },
		{ "item[0]", "is a struct", "^^^^^^^" },
		{ "item->cells[4]", "has 4 elements", "            ^" },
		{ "big->x", "has no members", "^^^" },
		{ "str(flags) == \"\"", "not a pointer", "    ^^^^^" },
		{ "path(item) == \"\"", "has no path", "     ^^^^" },
		{ "end.big", "no big in f; it has ret, late", "    ^^^" },
	};
	struct world world;

	world_fill(&world);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		autofree char *excerpt =
			text_format("\n    %s\n    %s\n", cases[i][0], cases[i][2]);
		const char *message = outcome(cases[i][0], NULL, NULL, &world);

		if (!strstr(message, cases[i][1]) || !text_ends_with(message, excerpt))
			fail_msg("%s: %s", cases[i][0], message);
	}
}

/* start, so many times middle, and end; malloc'ed. */
static char *repeated(const char *start, const char *middle, size_t times, const char *end)
{
	char *text = malloc(strlen(start) + times * strlen(middle) + strlen(end) + 1);
	char *at = stpcpy(text, start);

	while (times--)
		at = stpcpy(at, middle);
	stpcpy(at, end);
	return text;
}

TEST(limits_are_exact)
{
	static const struct {
		const char *start, *middle, *end;
		size_t most;
		const char *refusal;
	} limits[] = {
		{ "1", " ", "", EXPR_LENGTH_MAX - 1, "the limit is 1024" },
		{ "", "!", "1", EXPR_DEPTH_MAX, "more than 16 deep" },
		{ "-1", "&1", "", EXPR_NODES_MAX / 2 - 1, "more than 256 names" },
		{ "!(comm ~ \"*", "?", "\")", GLOB_CHARACTERS_MAX, "at most 63 characters" },
		{ "comm != \"", "x", "\"", TEXT_MAX, "only 256 bytes" },
	};
	struct world world;

	world_fill(&world);
	for (size_t i = 0; i < ARRAY_SIZE(limits); i++) {
		autofree char *most =
			repeated(limits[i].start, limits[i].middle, limits[i].most, limits[i].end);
		autofree char *more = repeated(limits[i].start, limits[i].middle,
					       limits[i].most + 1, limits[i].end);

		assert_string_equal(outcome(most, NULL, NULL, &world), "");
		assert_non_null(strstr(outcome(more, NULL, NULL, &world), limits[i].refusal));
	}
	assert_non_null(strstr(outcome(NULL, "1,2,3,4,5", NULL, &world), "at most 4 terms"));
	assert_non_null(strstr(outcome(NULL, "big, big", NULL, &world), "comes twice"));
}

/* What an expression should come to, by the rules of the manual. */
struct expected {
	bool is_read;
	__int128 number;
};

struct generator {
	uint64_t seed;
	FILE *out;
	const struct world *world;
};

static unsigned int pick(struct generator *generator, unsigned int count)
{
	return random_next(&generator->seed) % count;
}

/* Numbers near the edges of every width. */
static uint64_t edgy_number(uint64_t *seed)
{
	uint64_t choice = random_next(seed);
	uint64_t number =
		(UINT64_C(1) << (choice % 8 * 8 + 7)) * (choice >> 8 & 3) + (choice >> 16 & 3) - 2;

	return choice >> 24 & 1 ? number : -number;
}

static struct expected write_operand(struct generator *generator)
{
	const struct record *record = &generator->world->record;
	const struct item *item = record->item;
	const struct {
		const char *text;
		struct expected value;
	} names[] = {
		{ "wide", { true, record->wide } },
		{ "big", { true, record->big } },
		{ "flags", { true, record->flags } },
		{ "small", { true, record->small } },
		{ "byte", { true, record->byte } },
		{ "ret", { true, record->ret } },
		{ "late", { true, record->late } },
		{ "(s8)late", { true, (int8_t)record->late } },
		{ "(unsigned long)small", { true, (uint64_t)record->small } },
		{ "(flags & 0x81)", { true, record->flags & 0x81 } },
		{ "(big & ret)", { true, record->big & record->ret } },
		{ "log2(wide)", { true, record->wide ? 63 - __builtin_clzll(record->wide) : -1 } },
		{ "item->high", { item, item ? item->high : 0 } },
		{ "item->number", { item, item ? item->number : 0 } },
	};
	unsigned int choice = pick(generator, ARRAY_SIZE(names) + 4);
	uint64_t constant = edgy_number(&generator->seed);

	if (choice >= ARRAY_SIZE(names)) {
		fprintf(generator->out, choice % 2 ? "%" PRIu64 : "0x%" PRIx64, constant);
		return (struct expected){ true, constant };
	}
	fputs(names[choice].text, generator->out);
	return names[choice].value;
}

static bool write_comparison(struct generator *generator)
{
	static const char *const signs[] = { "<", " <= ", ">", "\t>=", "==", " != " };
	struct expected left = write_operand(generator), right;
	unsigned int sign = pick(generator, ARRAY_SIZE(signs));
	bool same_bits;

	fputs(signs[sign], generator->out);
	right = write_operand(generator);
	same_bits = (uint64_t)left.number == (uint64_t)right.number;
	return left.is_read && right.is_read &&
	       (bool[]){ left.number<right.number, left.number <= right.number, left.number> right
				 .number,
			 left.number >= right.number, same_bits, !same_bits }[sign];
}

/* Terms joined by || and &&, with no more brackets than their order needs. */
static bool write_condition(struct generator *generator, int depth)
{
	bool any = false, all = true;

	for (unsigned int terms = 1 + pick(generator, 3); terms--;) {
		bool is_negated = pick(generator, 2);

		if (depth && pick(generator, 2)) {
			fputs(is_negated ? "!(" : "(", generator->out);
			all &= write_condition(generator, depth - 1) != is_negated;
			fputs(")", generator->out);
		} else {
			all &= write_comparison(generator);
		}
		if (terms && pick(generator, 2)) {
			fputs(" && ", generator->out);
			continue;
		}
		fputs(terms ? "||" : "", generator->out);
		any |= all;
		all = true;
	}
	return any;
}

static void scramble(struct world *world, uint64_t *seed)
{
	world_fill(world);
	world->record.wide = edgy_number(seed);
	world->record.big = (int64_t)edgy_number(seed);
	world->record.flags = edgy_number(seed);
	world->record.small = (int16_t)edgy_number(seed);
	world->record.byte = edgy_number(seed);
	world->record.ret = (int32_t)edgy_number(seed);
	world->record.late = edgy_number(seed);
	world->items->number = (int32_t)edgy_number(seed);
	if (random_next(seed) % 4 == 0)
		world->record.item = NULL;
}

TEST(random_conditions_hold_when_they_should)
{
	struct world world;
	struct generator generator = { 16, .world = &world };
	int held = 0;

	for (int round = 0; round < ROUNDS; round++) {
		char text[2 * EXPR_LENGTH_MAX];
		bool holds;

		scramble(&world, &generator.seed);
		generator.out = fmemopen(text, sizeof(text), "w");
		holds = write_condition(&generator, 2);
		fclose(generator.out);
		held += holds;
		if (strcmp(outcome(text, NULL, NULL, &world), holds ? "" : "filtered") != 0 ||
		    strcmp(outcome(NULL, text, NULL, &world), holds ? "1|" : "0|") != 0)
			fail_msg("round %d: %s should be %d", round, text, holds);
	}
	assert_in_range(held, ROUNDS / 4, ROUNDS * 3 / 4);
}

static void write_random(char *text, const char *const *parts, size_t count, size_t most,
			 uint64_t *seed)
{
	*text = '\0';
	for (size_t length = random_next(seed) % (most + 1); length--;)
		text = stpcpy(text, parts[random_next(seed) % count]);
}

TEST(globs_match_as_the_c_library_does)
{
	static const char *const parts[] = { "a",    "b",    "/",    "*",	    "*",   "?",
					     "[ab]", "[!a]", "[]a]", "[[:alpha:]]", "\\*", "]" };
	static const char *const letters[] = { "a", "a", "b", "/", "*", "]" };
	uint64_t seed = 17;

	for (int round = 0; round < ROUNDS / 5; round++) {
		struct glob_table table;
		char pattern[64], text[8];

		write_random(pattern, parts, ARRAY_SIZE(parts), 5, &seed);
		assert_int_equal(glob_compile(pattern, &table), 0);
		for (int i = 0; i < 50; i++) {
			write_random(text, letters, ARRAY_SIZE(letters), 6, &seed);
			if (glob_matches(&table, text) != (fnmatch(pattern, text, 0) == 0))
				fail_msg("%s on %s", pattern, text);
		}
	}
}

TEST(any_tokens_give_an_answer_or_a_caret)
{
	static const char *const parts[] = { "item", "ret",   "text",  "comm", "->", ".",
					     "name", "next",  "cells", "(",    ")",  "[",
					     "]",    "str(",  "log2(", "==",   "<",  "&",
					     "&&",   "!",     "~",     "-",    "1",  "\"a\"",
					     ",",    "(int)", " ",     "\033", "\"" };
	struct world world;
	uint64_t seed = 18;
	int accepted = 0;

	world_fill(&world);
	for (int round = 0; round < 10 * ROUNDS; round++) {
		char text[64];
		const char *said;

		write_random(text, parts, ARRAY_SIZE(parts), 7, &seed);
		said = outcome(NULL, NULL, text, &world);
		accepted += text_ends_with(said, "|");
		if (!text_ends_with(said, "|") &&
		    (!text_ends_with(said, "^\n") || strchr(error_excerpt(), '\033')))
			fail_msg("%s: %s", text, said);
	}
	assert_true(accepted > ROUNDS / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(values_print_by_their_types),
		cmocka_unit_test(a_fault_is_named_and_marked),
		cmocka_unit_test(limits_are_exact),
		cmocka_unit_test(random_conditions_hold_when_they_should),
		cmocka_unit_test(globs_match_as_the_c_library_does),
		cmocka_unit_test(any_tokens_give_an_answer_or_a_caret),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
