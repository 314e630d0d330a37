#include "util/symbols/symtab.h"

#include <elf.h>
#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/radix_sort.h"

#define BLOCK_SIZE 65536
#define PAGE UINT64_C(4096)

struct symtab *symtab_create(void)
{
	struct symtab *table = calloc(1, sizeof(*table));

	if (!table)
		fail_nomem();
	return table;
}

void symtab_destroy(struct symtab *table)
{
	if (!table)
		return;
	vec_for_each(block, &table->blocks)
		free(*block);
	vec_free(&table->blocks);
	vec_free(&table->symbols);
	free(table);
}

const char *symtab_keep(struct symtab *table, const char *text, size_t length)
{
	char *copy;

	if (!table->blocks.count || table->block_used + length >= BLOCK_SIZE) {
		char *block = malloc(MAX(length + 1, BLOCK_SIZE));

		if (!block || vec_push(&table->blocks, block)) {
			free(block);
			fail_nomem();
			return NULL;
		}
		table->block_used = 0;
	}
	copy = table->blocks.items[table->blocks.count - 1] + table->block_used;
	memcpy(copy, text, length);
	copy[length] = '\0';
	table->block_used += length + 1;
	return copy;
}

int symtab_add(struct symtab *table, const struct symbol *symbol)
{
	struct symbol *added = vec_add(&table->symbols);

	if (!added)
		return -ENOMEM;
	*added = *symbol;
	added->order = table->symbols.count;
	return 0;
}

static int by_address(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->order, b->order);
}

static uint64_t order_of(const void *symbol)
{
	return ((const struct symbol *)symbol)->order;
}

static uint64_t address_of(const void *symbol)
{
	return ((const struct symbol *)symbol)->address;
}

/* qsort() is slower, but needs no memory. */
static void sort_all(struct symbol *symbols, size_t count)
{
	if (radix_sort(symbols, count, sizeof(*symbols), order_of) ||
	    radix_sort(symbols, count, sizeof(*symbols), address_of))
		qsort(symbols, count, sizeof(*symbols), by_address);
}

/* The kernel's table is in order but for its modules, which come last. */
static void sort_by_address(struct symbol *symbols, size_t count)
{
	size_t settled = 1;

	while (settled < count && by_address(&symbols[settled - 1], &symbols[settled]) < 0)
		settled++;
	for (size_t i = settled; settled && i < count; i++) {
		while (settled && by_address(&symbols[i], &symbols[settled - 1]) < 0)
			settled--;
	}
	if (settled < count)
		sort_all(symbols + settled, count - settled);
}

static bool covers(const struct symbol *symbol, uint64_t address)
{
	return address - symbol->address < symbol->size;
}

/* Nothing says where the last symbol of a module ends, and the next module may be far away. */
static uint64_t guess_size(const struct symbol *symbol, const struct symbol *next)
{
	uint64_t to_page_end = PAGE + (-symbol->address & (PAGE - 1));

	if (!next)
		return to_page_end;
	if (next->module != symbol->module)
		return MIN(to_page_end, next->address - symbol->address);
	return next->address - symbol->address;
}

static int binding_rank(const struct symbol *symbol)
{
	return (symbol->binding == STB_GLOBAL) - (symbol->binding == STB_WEAK);
}

/* perf prefers a symbol with a size, then a global one, fewer underscores, and a longer name. */
static bool perf_prefers(const struct symbol *a, const struct symbol *b)
{
	size_t a_underscores, b_underscores;

	if (!a->size != !b->size)
		return a->size;
	if (binding_rank(a) != binding_rank(b))
		return binding_rank(a) > binding_rank(b);
	a_underscores = strspn(a->name, "_");
	b_underscores = strspn(b->name, "_");
	if (a_underscores != b_underscores)
		return a_underscores < b_underscores;
	return strlen(a->name) > strlen(b->name);
}

/* Sizes the names of one address, and moves the preferred one to the front. */
static void settle_aliases(struct symbol *first, struct symbol *last, const struct symbol *next,
			   enum alias_rule rule)
{
	struct symbol *best = first, moved;

	if (!last->size)
		last->size = guess_size(last, next);
	for (struct symbol *alias = first + 1; rule == ALIAS_PERF && alias <= last; alias++) {
		if (perf_prefers(alias, best))
			best = alias;
	}
	for (struct symbol *alias = first; alias < last; alias++)
		alias->size = alias->size ?: last->size;
	moved = *best;
	*best = *first;
	*first = moved;
}

/*
 * Goes outwards from a symbol to the first that covers address. link and the result are 1 + an
 * index, or 0 for no symbol.
 */
static size_t enclosing(const struct symbol *symbols, size_t link, uint64_t address)
{
	while (link && !covers(&symbols[link - 1], address))
		link = symbols[link - 1].outer;
	return link;
}

void symtab_sort(struct symtab *table, enum alias_rule rule)
{
	struct symbol *symbols = table->symbols.items;
	size_t count = table->symbols.count, previous = 0;

	sort_by_address(symbols, count);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && symbols[end].address == symbols[first].address)
			end++;
		settle_aliases(&symbols[first], &symbols[end - 1],
			       end < count ? &symbols[end] : NULL, rule);
		symbols[first].outer = enclosing(symbols, previous, symbols[first].address);
		previous = first + 1;
	}
}

size_t symtab_count_up_to(const struct symtab *table, uint64_t address)
{
	const struct symbol *symbols = table->symbols.items;
	size_t low = 0, high = table->symbols.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
	const struct symbol *symbols = table->symbols.items;
	size_t low = symtab_count_up_to(table, address);

	while (low > 1 && symbols[low - 2].address == symbols[low - 1].address)
		low--;
	low = enclosing(symbols, low, address);
	return low ? &symbols[low - 1] : NULL;
}

const struct symbol *symtab_find_name(const struct symtab *table, const char *name)
{
	vec_for_each(symbol, &table->symbols) {
		if (strcmp(symbol->name, name) == 0)
			return symbol;
	}
	return NULL;
}
