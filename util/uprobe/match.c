#include "util/uprobe/match.h"

#include <elf.h>
#include <fnmatch.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/probe/clones.h"
#include "util/symbols/symtab.h"
#include "util/probe/pattern.h"
#include "util/probe/suggest.h"

/* The ways to write one symbol's function. */
struct spellings {
	char *symbol; /* without a version or a clone's suffix */
	char *plain; /* "ns::f<int>"; NULL for C */
	char *full; /* "int ns::f<int>(char*)"; NULL for C */
};

struct found_symbol {
	char *name;
	struct user_piece piece;
};

typedef VEC(struct found_symbol) found_list;

static void spellings_clear(struct spellings *spellings)
{
	free(spellings->symbol);
	free(spellings->plain);
	free(spellings->full);
}

static void hits_clear(found_list *found)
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
}

static bool is_function(const struct symbol *symbol)
{
	return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;
}

static void cut_abi_tags(char *name)
{
	for (char *tag, *end; name && (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));)
		memmove(tag, end + 1, strlen(end + 1) + 1);
}

static int spell(const struct symbol *symbol, struct spellings *spellings)
{
	spellings->symbol = strndup(symbol->name, user_name_length(symbol->name));
	if (!spellings->symbol)
		return fail_nomem();
	spellings->plain = demangle(spellings->symbol, false);
	spellings->full = spellings->plain ? demangle(spellings->symbol, true) : NULL;
	cut_abi_tags(spellings->plain);
	cut_abi_tags(spellings->full);
	return 0;
}

/* What is left of name after typed, when spaces do not count; NULL if it does not start so. */
static const char *after(const char *name, const char *typed)
{
	for (;; name++, typed++) {
		name += strspn(name, " ");
		typed += strspn(typed, " ");
		if (!*typed)
			return name;
		if (*name != *typed)
			return NULL;
	}
}

static bool spelled_as(const char *name, const char *typed)
{
	const char *rest = name ? after(name, typed) : NULL;

	return rest && !*rest;
}

/* "f" means each f<T>, but not the members of a class f<T>, nor does "operator<" mean "<<". */
static bool is_instance(const char *plain, const char *typed)
{
	const char *rest = after(plain, typed);
	int depth = 0;

	if (!rest || *rest != '<')
		return false;
	do
		depth += (*rest == '<') - (*rest == '>');
	while (*++rest && depth);
	return !*rest && !depth;
}

static bool matches_name(const struct symbol *symbol, const struct spellings *spellings,
			 const char *typed)
{
	if (strcmp(symbol->name, typed) == 0 || strcmp(spellings->symbol, typed) == 0)
		return true;
	if (!spellings->full)
		return false;
	/* The last is for a template, whose return type comes first. */
	return spelled_as(spellings->plain, typed) || is_instance(spellings->plain, typed) ||
	       spelled_as(spellings->full, typed) ||
	       spelled_as(strstr(spellings->full, spellings->plain), typed);
}

static bool matches_glob(const struct spellings *spellings, const char *glob)
{
	if (!spellings->full || text_starts_with(glob, "_Z"))
		return fnmatch(glob, spellings->symbol, 0) == 0;
	return fnmatch(glob, strchr(glob, '(') ? spellings->full : spellings->plain, 0) == 0;
}

/* Under a glob, one name is enough for code that has several: the first is the usual one. */
static bool is_alias(const found_list *found, const struct image *image,
		     const struct symbol *symbol)
{
	const struct user_piece *last = found->count ? &found->items[found->count - 1].piece : NULL;

	return last && last->image == image && last->symbol->address == symbol->address;
}

static int search(struct image *image, const char *typed, bool by_glob, found_list *found)
{
	int err = image_load(image);

	if (err)
		return err;
	vec_for_each(symbol, &image->symbols->symbols) {
		scoped(spellings_clear) struct spellings spellings = {};
		struct found_symbol *one;

		if (!is_function(symbol) || is_alias(found, image, symbol))
			continue;
		err = spell(symbol, &spellings);
		if (err)
			return err;
		if (by_glob ? !matches_glob(&spellings, typed)
			    : !matches_name(symbol, &spellings, typed))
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

		if (!is_function(symbol) || spell(symbol, &spellings))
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
	struct suggestions near = { typed };

	vec_for_each(image, &target->images) {
		scoped(hits_clear) found_list found = {};

		if (search(*image, typed, false, &found) == 0 && found.count &&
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

static int search_named(const struct user_target *target, const char *typed, bool by_glob,
			found_list *found)
{
	vec_for_each(image, &target->named) {
		int err = search(*image, typed, by_glob, found);

		if (err)
			return err;
	}
	return 0;
}

int user_match(const struct user_target *target, const char *typed, struct user_matches *matches)
{
	scoped(hits_clear) found_list found = {};
	int err;

	/* Try it as a plain name first: "f(char*)" and "operator[]" only look like globs. */
	err = search_named(target, typed, false, &found);
	if (err)
		return err;
	matches->by_glob = !found.count && glob_has_wildcards(typed);
	if (matches->by_glob) {
		err = glob_check(typed);
		if (err)
			return err;
		err = search_named(target, typed, true, &found);
		if (err)
			return err;
	}
	err = group(&found, matches);
	if (err)
		return err;
	return matches->functions.count ? 0 : explain(target, typed);
}
