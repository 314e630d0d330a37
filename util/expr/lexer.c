#include "util/expr/lexer.h"

#include <ctype.h>
#include <string.h>

#include "util/base/number.h"
#include "util/base/text.h"

#define SPACES " \t\n\r\v\f"

/* The longer ones come first. */
static const char *const signs[] = { "==", "!=", "<=", ">=", "&&", "||", "->", "<", ">", "&",
				     "!",  "~",	 "-",  ".",  ",",  "(",	 ")",  "[", "]" };

/* Each pair is what follows a backslash, and what the two stand for. */
static const char escapes[][2] = {
	{ 'n', '\n' }, { 't', '\t' }, { 'r', '\r' }, { '\\', '\\' }, { '"', '"' }, { '\'', '\'' },
};

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

static int parse_constant(const char *text, uint64_t *number)
{
	char *end;

	errno = 0;
	*number = strtoull(text, &end, 0);
	if (!*end)
		return -errno;
	/* Only a decimal number has a unit. */
	if (*text == '0' && isalnum((unsigned char)text[1]) && !strchr("kKmMgG", text[1]))
		return -EINVAL;
	return isalpha((unsigned char)text[strlen(text) - 1]) ? parse_size(text, 0, number)
							      : -EINVAL;
}

/* A word after a number can only be its unit, even after a space. */
static int read_number(const struct expr *expr, struct token *token)
{
	const char *start = expr->text + token->span.start, *end = start + word_length(start),
		   *next;
	autofree char *text = NULL;

	if (*end == '.' && isdigit((unsigned char)end[1]))
		end += 1 + word_length(end + 1);
	next = end + strspn(end, SPACES);
	if (isdigit((unsigned char)end[-1]) && *next && strchr("kKmMgG", *next))
		end = next + word_length(next);
	token->kind = TOKEN_NUMBER;
	token->span.end = end - expr->text;
	text = strndup(start, end - start);
	if (!text)
		return fail_nomem();
	if (parse_constant(text, &token->number))
		return expr_fail(
			expr, token->span,
			"%s is not a number of at most 64 bits; write one as 4096, 0x10, 0644 or 64K",
			text);
	return 0;
}

static int read_text(const struct expr *expr, struct token *token)
{
	const char *start = expr->text + token->span.start, *end = start + 1;

	while (*end && *end != *start)
		end += *end == '\\' && end[1] ? 2 : 1;
	token->kind = TOKEN_TEXT;
	token->span.end = end - expr->text;
	if (!*end)
		return expr_fail(expr, token->span, "this text has no end; close it with %c",
				 *start);
	token->span.end++;
	return 0;
}

static int read_sign(const struct expr *expr, struct token *token)
{
	const char *start = expr->text + token->span.start;

	token->kind = TOKEN_SIGN;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++) {
		token->span.end = token->span.start + strlen(signs[i]);
		if (text_starts_with(start, signs[i]))
			return 0;
	}
	token->span.end = token->span.start + 1;
	if (*start == '=')
		return expr_fail(expr, token->span, "= is not an operator; compare with ==");
	return expr_fail(expr, token->span,
			 "unexpected character; the operators are == != < <= > >= & && || ! and ~");
}

int token_read(const struct expr *expr, size_t offset, struct token *token)
{
	size_t start = offset + strspn(expr->text + offset, SPACES);
	unsigned char first = expr->text[start];

	*token = (struct token){ TOKEN_END, { start, start } };
	if (!first)
		return 0;
	if (isdigit(first))
		return read_number(expr, token);
	if (first == '"' || first == '\'')
		return read_text(expr, token);
	if (!word_length(expr->text + start))
		return read_sign(expr, token);
	token->kind = TOKEN_NAME;
	token->span.end += word_length(expr->text + start);
	return 0;
}

/* What a backslash and this character stand for; 0 if they stay as they are, as a glob needs. */
static char unescape(char character)
{
	for (size_t i = 0; i < ARRAY_SIZE(escapes); i++) {
		if (escapes[i][0] == character)
			return escapes[i][1];
	}
	return 0;
}

char *token_text(const struct expr *expr, const struct token *token)
{
	size_t quote = token->kind == TOKEN_TEXT, length = 0;
	char *text = strndup(expr->text + token->span.start + quote,
			     token->span.end - token->span.start - 2 * quote);

	if (!text)
		return NULL;
	for (const char *at = text; *at; at++) {
		if (*at == '\\' && unescape(at[1]))
			text[length++] = unescape(*++at);
		else
			text[length++] = *at;
	}
	text[length] = '\0';
	return text;
}
