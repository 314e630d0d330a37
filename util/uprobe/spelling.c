#include "util/uprobe/spelling.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/probe/clones.h"
#include "util/symbols/elf_link.h"

#define DIGITS "0123456789"
#define IDENTIFIER DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define CLONE " [clone "
#define HASH_DIGITS 16

void spellings_clear(struct spellings *spellings)
{
	free(spellings->symbol);
	free(spellings->plain);
	free(spellings->full);
}

/* Takes the bytes from start up to end out of their string. */
static void cut(char *start, const char *end)
{
	memmove(start, end, strlen(end) + 1);
}

static void cut_abi_tags(char *name)
{
	for (char *tag, *end; name && (tag = strstr(name, "[abi:")) && (end = strchr(tag, ']'));)
		cut(tag, end + 1);
}

int spellings_fill(struct spellings *spellings, const struct symbol *symbol)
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

bool spelled_as_name(const struct symbol *symbol, const struct spellings *spellings,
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

bool spelled_as_glob(const struct spellings *spellings, const char *glob)
{
	if (!spellings->full || text_starts_with(glob, "_Z"))
		return fnmatch(glob, spellings->symbol, 0) == 0;
	return fnmatch(glob, strchr(glob, '(') ? spellings->full : spellings->plain, 0) == 0;
}

/*
 * Mangling keeps an identifier as it is, but for those of operators and of the std namespace. What
 * a wildcard cuts short could be a word of the demangler's own, and none of those has a "_".
 */
struct literal_part literal_part_of(const char *typed)
{
	const char *start = typed, *end = typed + strspn(typed, IDENTIFIER);
	const char *scope = typed, *scope_end = typed;
	bool is_whole;

	if (text_starts_with(typed, "std::"))
		return (struct literal_part){ typed };
	while (text_starts_with(end, "::")) {
		scope = start;
		scope_end = end;
		start = end + strlen("::");
		end = start + strspn(start, IDENTIFIER);
	}
	is_whole = !*end || *end == '(';
	if ((is_whole || memchr(start, '_', end - start)) && !text_starts_with(start, "operator"))
		return (struct literal_part){ start, end - start };
	return (struct literal_part){ scope, scope_end - scope };
}

/* nm -C prints the suffix ".isra.0" as " [clone .isra.0]". gdb prints ".cold" as "[cold]". */
static void restore_suffixes(char *text)
{
	char *open, *close;

	while ((open = strstr(text, CLONE)) && (close = strchr(open, ']'))) {
		cut(close, close + 1);
		cut(open, open + strlen(CLONE));
	}
	open = strrchr(text, '[');
	if (open && islower((unsigned char)open[1]) && text_ends_with(open, "]")) {
		*open = '.';
		open[strlen(open) - 1] = '\0';
	}
}

static const char *cut_version(char *text)
{
	char *at = strchr(text, '@');

	if (!at)
		return NULL;
	*at = '\0';
	return at + 1 + (at[1] == '@');
}

static const char *cut_hash(char *text)
{
	char *colon = strrchr(text, ':');

	if (!colon || colon == text || !text_starts_with(colon - 1, "::h") ||
	    strspn(colon + 2, DIGITS "abcdef") != HASH_DIGITS || colon[2 + HASH_DIGITS])
		return NULL;
	colon[-1] = '\0';
	return colon + 1;
}

static bool cut_cold(char *text)
{
	if (!is_cold_part(text))
		return false;
	*strstr(text, ".cold") = '\0';
	return true;
}

int printed_name_parse(struct printed_name *printed, const char *typed)
{
	char *text = strndup(typed, strlen(typed) - text_ends_with(typed, ";")), *empty;

	if (!text)
		return fail_nomem();
	printed->text = text;
	cut_abi_tags(text);
	while ((empty = strstr(text, "(void)")))
		cut(empty + 1, empty + strlen("(void"));
	printed->version = cut_version(text);
	restore_suffixes(text);
	printed->cold = cut_cold(text);
	printed->hash = cut_hash(text);
	return 0;
}

void printed_name_clear(struct printed_name *printed)
{
	free(take_ptr(printed->text));
}

/*
 * What is left of text after a name of that length; NULL if it does not start so. Without DWARF,
 * gdb takes a C name for Ada's: it prints "__" as ".", and may leave a clone's number out.
 */
static const char *skip_name(const char *text, const char *name, size_t length)
{
	for (const char *end = name + length; name < end;) {
		bool is_number = *name == '.' && isdigit((unsigned char)name[1]);

		if (*name == ' ') {
			name++;
		} else if (*text == ' ') {
			text++;
		} else if (is_number && !(*text == '.' && isdigit((unsigned char)text[1]))) {
			name += 1 + strspn(name + 1, DIGITS);
		} else if (*text == '.' && text_starts_with(name, "__")) {
			text++;
			name += 2;
		} else if (*text++ != *name++) {
			return NULL;
		}
	}
	return text;
}

/*
 * In a declaration a return type comes first. This gives the next place after at where the name may
 * start, or NULL. There is none within or after the parameters.
 */
static const char *next_word(const char *at)
{
	int depth = 0;

	for (; *at && strchr(at, '('); at++) {
		depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
		if (!depth && *at == ' ')
			return at + strspn(at, " *&");
	}
	return NULL;
}

bool text_declares(const char *text, const char *name)
{
	for (const char *word = text; word; word = next_word(word)) {
		const char *rest = skip_name(word, name, strlen(name));

		if (rest && (!*rest || *rest == '('))
			return true;
	}
	return false;
}

/* Whether text is the spelling, with nothing after it or with the suffix of the symbol. */
static bool is_spelling(const char *text, const char *spelling, const char *suffix)
{
	const char *rest = spelling ? skip_name(text, spelling, strlen(spelling)) : NULL;

	if (rest && *rest)
		rest = skip_name(rest, suffix, strcspn(suffix, "@"));
	return rest && !*rest;
}

static bool has_spelling(const char *text, const struct spellings *spellings, const char *suffix)
{
	const char *untyped;

	if (is_spelling(text, spellings->symbol, suffix))
		return true;
	if (!spellings->full)
		return text_declares(text, spellings->symbol);
	untyped = strstr(spellings->full, spellings->plain);
	for (const char *word = text; word; word = next_word(word)) {
		if (is_spelling(word, untyped ?: spellings->full, suffix))
			return true;
	}
	return is_spelling(text, spellings->plain, suffix);
}

static bool has_version(const char *version, const struct elf_file *file,
			const struct symbol *symbol)
{
	const char *at = strrchr(symbol->name, '@');

	if (!version)
		return !at || strcmp(at, "@plt") != 0;
	if (at)
		return strcmp(at + 1, version) == 0;
	return elf_file_exports_version(file, symbol->name, symbol->address, version);
}

bool printed_name_means(const struct printed_name *printed, const struct elf_file *file,
			const struct symbol *symbol, const struct spellings *spellings)
{
	const char *suffix = symbol->name + strlen(spellings->symbol);

	if (printed->hash && !strstr(symbol->name, printed->hash))
		return false;
	return has_spelling(printed->text, spellings, suffix) &&
	       has_version(printed->version, file, symbol);
}
