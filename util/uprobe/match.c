#include "util/uprobe/match.h"

#include <elf.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/probe/clones.h"
#include "util/probe/pattern.h"
#include "util/probe/suggest.h"
#include "util/symbols/elf_dwarf.h"
#include "util/symbols/elf_link.h"
#include "util/uprobe/spelling.h"

/* What a search looks for. One member is set. */
struct wanted {
	const char *name;
	const char *glob;
	const struct printed_name *printed;
};

struct found_symbol {
	char *name;
	struct user_piece piece;
};

typedef VEC(struct found_symbol) found_list;

static void found_list_clear(found_list *found)
{
	vec_for_each(one, found)
		free(one->name);
	vec_free(found);
}

void user_matches_clear(struct user_matches *matches)
{
	vec_for_each(function, &matches->functions) {
		free(function->name);
		vec_free(&function->pieces);
	}
	vec_free(&matches->functions);
	symtab_destroy(take_ptr(matches->unnamed));
}

static bool is_function(const struct symbol *symbol)
{
	return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;
}

/* Assembly may leave a function without a type. But most local labels lie within one. */
static bool is_entry_label(const struct image *image, const struct symbol *symbol)
{
	const struct unwind_entry *entry;

	if (symbol->type != STT_NOTYPE)
		return false;
	entry = elf_find_unwind_entry(&image->unwind, symbol->address);
	return symbol->binding != STB_LOCAL || (entry && entry->start == symbol->address);
}

static bool is_wanted(const struct wanted *wanted, const struct image *image,
		      const struct symbol *symbol, const struct spellings *spellings)
{
	if (wanted->name)
		return spelled_as_name(symbol, spellings, wanted->name);
	if (wanted->glob)
		return spelled_as_glob(spellings, wanted->glob);
	return printed_name_means(wanted->printed, image->elf, symbol, spellings);
}

/* Under a glob, one name is enough for code that has several: the first is the usual one. */
static bool is_alias(const found_list *found, const struct image *image,
		     const struct symbol *symbol)
{
	const struct user_piece *last = found->count ? &found->items[found->count - 1].piece : NULL;

	return last && last->image == image && last->symbol->address == symbol->address;
}

static int search(struct image *image, const struct wanted *wanted, found_list *found)
{
	const char *pattern = wanted->name ?: wanted->glob;
	struct literal_part part = literal_part_of(pattern ?: "");
	int err = image_load(image);

	if (err)
		return err;
	vec_for_each(symbol, &image->symbols->symbols) {
		scoped(spellings_clear) struct spellings spellings = {};
		struct found_symbol *one;

		if (!is_function(symbol) && !(wanted->printed && is_entry_label(image, symbol)))
			continue;
		if (is_alias(found, image, symbol) ||
		    !memmem(symbol->name, strlen(symbol->name), part.start, part.length))
			continue;
		err = spellings_fill(&spellings, symbol);
		if (err)
			return err;
		if (!is_wanted(wanted, image, symbol, &spellings))
			continue;
		one = vec_add(found);
		if (!one)
			return -ENOMEM;
		one->name = spellings.full ? take_ptr(spellings.full) : take_ptr(spellings.symbol);
		one->piece = (struct user_piece){ image, symbol };
	}
	return 0;
}

static int by_name(const void *left, const void *right)
{
	const struct found_symbol *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	if (order)
		return order;
	if (a->piece.image != b->piece.image)
		return COMPARE(a->piece.image->number, b->piece.image->number);
	return COMPARE(a->piece.symbol, b->piece.symbol);
}

/* A cold part is no function on its own, as when it is named after another alias. */
static bool has_entry(const struct found_symbol *first, const found_list *found)
{
	for (const struct found_symbol *one = first;
	     one < found->items + found->count && strcmp(one->name, first->name) == 0; one++) {
		if (!is_cold_part(one->piece.symbol->name))
			return true;
	}
	return false;
}

static int group(found_list *found, struct user_matches *matches)
{
	struct user_match *function = NULL;

	vec_sort(found, by_name);
	vec_for_each(one, found) {
		if (!function || strcmp(function->name, one->name) != 0) {
			if (!has_entry(one, found))
				continue;
			function = vec_add(&matches->functions);
			if (!function)
				return -ENOMEM;
			function->name = take_ptr(one->name);
		}
		if (vec_push(&function->pieces, one->piece))
			return -ENOMEM;
	}
	return 0;
}

static void offer_functions(const struct image *image, struct suggestions *near)
{
	vec_for_each(symbol, &image->symbols->symbols) {
		scoped(spellings_clear) struct spellings spellings = {};
		const char *name, *full, *scope;

		if (!is_function(symbol) || spellings_fill(&spellings, symbol))
			continue;
		name = spellings.plain ?: spellings.symbol;
		full = spellings.full ?: name;
		scope = strrchr(name, ':');
		suggestions_offer(near, name, strchr(near->typed, '(') ? full : name);
		if (scope)
			suggestions_offer(near, scope + 1, name);
		if (!text_starts_with(near->typed, name))
			continue;
		/* Other parameters, or a version as nm shows it. */
		if (near->typed[strlen(name)] == '(' || near->typed[strlen(name)] == '@')
			suggestions_offer(near, near->typed, full);
	}
}

static int explain(const struct user_target *target, const char *typed)
{
	const struct image *named = target->named.items[0];
	const struct symbol *symbol = symtab_find_name(named->symbols, typed);
	struct suggestions near = { typed };

	if (symbol && symbol->type == STT_OBJECT)
		return fail(ENOENT, "'%s' in %s is a variable; name a function", typed,
			    named->name);
	vec_for_each(image, &target->images) {
		scoped(found_list_clear) found_list found = {};

		if (search(*image, &(struct wanted){ .name = typed }, &found) == 0 && found.count &&
		    found.items[0].piece.symbol->binding != STB_LOCAL)
			return fail(ENOENT, "no function '%s' in %s; did you mean %s:%s?", typed,
				    named->name, basename((*image)->name), typed);
	}
	offer_functions(named, &near);
	if (!near.count && elf_file_is_stripped(named->elf))
		return fail(
			ENOENT,
			"no function '%s' in %s, which is stripped; install its debug symbols, or pick an exported function",
			typed, named->name);
	return fail(ENOENT, "no function '%s' in %s: it is misspelt or inlined; %s", typed,
		    named->name, suggestions_text(&near, "'ptool list BINARY:*' shows them all"));
}

static int search_named(const struct user_target *target, const struct wanted *wanted,
			struct user_matches *matches)
{
	scoped(found_list_clear) found_list found = {};

	vec_for_each(image, &target->named) {
		int err = search(*image, wanted, &found);

		if (err)
			return err;
	}
	return group(&found, matches);
}

static int as_name(const struct user_target *target, const char *typed,
		   struct user_matches *matches)
{
	return search_named(target, &(struct wanted){ .name = typed }, matches);
}

static int as_printed(const struct user_target *target, const char *typed,
		      struct user_matches *matches)
{
	scoped(printed_name_clear) struct printed_name printed = {};
	int err;

	/* Outside a declaration these can only be wildcards. */
	if (strpbrk(typed, "*?") && !strchr(typed, '('))
		return 0;
	err = printed_name_parse(&printed, typed);
	if (err)
		return err;
	err = search_named(target, &(struct wanted){ .printed = &printed }, matches);
	if (matches->functions.count && printed.cold)
		log_note("%s is a part of %s, which is timed as a whole", typed, printed.text);
	return err;
}

static int as_glob(const struct user_target *target, const char *typed,
		   struct user_matches *matches)
{
	int err;

	if (!glob_has_wildcards(typed))
		return 0;
	err = glob_check(typed);
	if (err)
		return err;
	err = search_named(target, &(struct wanted){ .glob = typed }, matches);
	matches->by_glob = matches->functions.count;
	return err;
}

struct source_search {
	const char *typed;
	struct image *image;
	struct intern_pool symbols; /* that were looked for: many units can declare one function */
	found_list *found;
};

static int add_if_declared(void *context, const char *name, const char *symbol)
{
	struct source_search *source = context;
	size_t known = source->symbols.by_hash.count;

	if (!text_declares(source->typed, name))
		return 0;
	if (!intern(&source->symbols, symbol))
		return -ENOMEM;
	if (source->symbols.by_hash.count == known)
		return 0;
	return search(source->image, &(struct wanted){ .name = symbol }, source->found);
}

static int as_source_name(const struct user_target *target, const char *typed,
			  struct user_matches *matches)
{
	scoped(found_list_clear) found_list found = {};

	vec_for_each(image, &target->named) {
		struct source_search source = { typed, *image, .found = &found };
		int err = elf_scan_source_names((*image)->elf, typed, add_if_declared, &source);

		intern_pool_clear(&source.symbols);
		if (err)
			return err;
	}
	return group(&found, matches);
}

/* Only the binary that was named is worth a download, and not for a function that it exports. */
static void limit_downloads(const struct user_target *target, const char *typed)
{
	vec_for_each(image, &target->images)
		elf_file_allow_downloads((*image)->elf, false);
	vec_for_each(image, &target->named)
		elf_file_allow_downloads((*image)->elf, !elf_file_exports((*image)->elf, typed));
}

int user_match(const struct user_target *target, const char *typed, struct user_matches *matches)
{
	/* A glob comes late: "f(char*)", "operator[]" and "f[cold]" only look like one. */
	static int (*const readings[])(const struct user_target *, const char *,
				       struct user_matches *) = { as_name, as_printed, as_glob,
								  as_source_name };

	limit_downloads(target, typed);
	if (is_address(typed))
		return user_match_address(target, typed, matches);
	for (size_t i = 0; i < ARRAY_SIZE(readings); i++) {
		int err = readings[i](target, typed, matches);

		if (err || matches->functions.count)
			return err;
	}
	return explain(target, typed);
}
