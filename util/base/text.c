#include "util/base/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <locale.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <wchar.h>

#include "util/base/scope.h"

#define NAME_DISTANCE_MAX_LENGTH 255
#define UNICODE_MAX 0x10ffff

static locale_t utf8;

static void load_utf8(void)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

/* Decodes one character as UTF-8, whatever the user's locale. Returns 0 if it is invalid. */
static size_t decode(const char *text, wchar_t *c)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	mbstate_t state = {};
	locale_t before;
	size_t length;

	*c = (unsigned char)*text;
	if (*c < 0x80)
		return 1;
	pthread_once(&once, load_utf8);
	before = uselocale(utf8);
	length = mbrtowc(c, text, strnlen(text, 4), &state);
	uselocale(before);
	return length > 4 || *c > UNICODE_MAX ? 0 : length;
}

static char *scrub(char *text, bool controls_too)
{
	size_t length;
	wchar_t c;

	for (char *p = text; *p; p += length) {
		length = decode(p, &c);
		if (length && !(controls_too && (c < 0x20 || (c >= 0x7f && c < 0xa0))))
			continue;
		length = MAX(length, 1);
		memset(p, '?', length);
	}
	return text;
}

char *text_make_utf8(char *text)
{
	return scrub(text, false);
}

char *text_make_printable(char *text)
{
	return scrub(text, true);
}

void text_print(FILE *out, int width, const char *text)
{
	autofree char *copy = strdup(text);

	fprintf(out, "%*s", width, copy ? text_make_printable(copy) : "?");
}

char *text_trim(char *text)
{
	size_t length;

	while (isspace((unsigned char)*text))
		text++;
	length = strlen(text);
	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text;
}

bool text_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

bool text_matches_any(const char *const *globs, size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++) {
		if ((*globs[i] == '*' || *globs[i] == *name) && fnmatch(globs[i], name, 0) == 0)
			return true;
	}
	return false;
}

char *text_format(const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	if (vasprintf(&text, fmt, args) < 0)
		text = NULL;
	va_end(args);
	return text;
}

static bool same_letter(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

unsigned int text_distance(const char *a, const char *b, unsigned int limit)
{
	unsigned int rows[3][NAME_DISTANCE_MAX_LENGTH + 1];
	size_t a_length = strlen(a), b_length = strlen(b);

	if (b_length > NAME_DISTANCE_MAX_LENGTH || a_length > b_length + limit ||
	    b_length > a_length + limit)
		return limit + 1;
	for (size_t j = 0; j <= b_length; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_length; i++) {
		unsigned int *row = rows[i % 3], best = i;
		const unsigned int *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_length; j++) {
			row[j] = MIN(above[j], row[j - 1]) + 1;
			row[j] = MIN(row[j], above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
			    same_letter(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], two_above[j - 2] + 1);
			best = MIN(best, row[j]);
		}
		if (best > limit)
			return limit + 1;
	}
	return MIN(rows[a_length % 3][b_length], limit + 1);
}

bool text_wants_colour(int fd)
{
	const char *no_colour = getenv("NO_COLOR"), *term = getenv("TERM");

	if ((no_colour && *no_colour) || (term && strcmp(term, "dumb") == 0))
		return false;
	return isatty(fd);
}
