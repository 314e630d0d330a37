/* Shows where in an expression a fault is. */
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "util/base/text.h"
#include "util/expr/syntax.h"

/* An excerpt has at most so many bytes on each side of the start of the fault. */
#define EXCERPT_REACH 60

/* A character of UTF-8 takes one column, however many bytes follow its first. */
static int columns_of(const char *text, size_t length)
{
	int columns = 0;

	for (size_t i = 0; i < length; i++)
		columns += (text[i] & 0xc0) != 0x80;
	return columns;
}

void expr_point_at(const struct expr *expr, struct span span)
{
	size_t first = MAX(span.start, EXCERPT_REACH) - EXCERPT_REACH;
	size_t last = MIN(strlen(expr->text), (size_t)span.start + EXCERPT_REACH);
	char shown[2 * EXCERPT_REACH + 1] = "", carets[EXCERPT_REACH + 1] = "^";
	const char *lead = first ? "..." : "";
	size_t before = span.start - first;

	for (size_t i = first; i < last; i++)
		shown[i - first] = isspace((unsigned char)expr->text[i]) ? ' ' : expr->text[i];
	text_make_printable(shown);
	memset(carets, '^', columns_of(shown + before, MIN(span.end, last) - span.start));
	error_add_excerpt("    %s%s%s\n    %*s%s\n", lead, shown, expr->text[last] ? "..." : "",
			  (int)strlen(lead) + columns_of(shown, before), "", carets);
}
