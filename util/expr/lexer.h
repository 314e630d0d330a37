/* Cuts an expression into tokens. */
#pragma once

#include "util/expr/syntax.h"

enum token_kind {
	TOKEN_END,
	TOKEN_NUMBER,
	TOKEN_TEXT,
	TOKEN_NAME,
	TOKEN_SIGN, /* an operator, a bracket or a comma */
};

struct token {
	enum token_kind kind;
	struct span span;
	uint64_t number;
};

/* Reads the first token at or after the offset. */
int token_read(const struct expr *expr, size_t offset, struct token *token);

/* What a name says, or a text without its quotes and escapes; malloc'ed, or NULL. */
char *token_text(const struct expr *expr, const struct token *token);
