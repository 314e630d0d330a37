/* The expressions of --if, --by, --show and --key, as they were typed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/model/shared.h"

#define EXPR_LENGTH_MAX 1024 /* bytes of one option's text */
#define EXPR_DEPTH_MAX 16 /* brackets and prefix operators within each other */
#define EXPR_NODES_MAX 256 /* names, constants and operators of one option */
#define EXPR_TERMS_MAX 8

enum node_kind {
	NODE_NUMBER,
	NODE_TEXT,
	NODE_NAME,
	NODE_DOT, /* left.text */
	NODE_ARROW, /* left->text */
	NODE_INDEX, /* left[right] */
	NODE_CALL, /* text(left) or text(left, right) */
	NODE_CAST, /* (text)left */
	NODE_NEGATE,
	NODE_NOT,
	NODE_MASK, /* & */
	NODE_AND,
	NODE_OR,
	/* Comparisons */
	NODE_EQUAL,
	NODE_UNEQUAL,
	NODE_MATCH, /* ~ */
	NODE_LESS,
	NODE_LESS_EQUAL,
	NODE_GREATER,
	NODE_GREATER_EQUAL,
};

/* A part of an expression's text, in bytes. */
struct span {
	uint16_t start;
	uint16_t end;
};

struct node {
	enum node_kind kind;
	struct span token; /* its own name, constant or operator */
	struct span whole;
	bool in_brackets;
	const struct node *left;
	const struct node *right;
	uint64_t number;
	char *text;
};

struct expr_term {
	const struct node *root;
	char *name; /* its text */
};

/* The comma-separated terms of one option. */
struct expr {
	const char *option; /* such as "--if", for messages */
	char *text;
	struct expr_term terms[EXPR_TERMS_MAX];
	size_t term_count;
	struct node nodes[EXPR_NODES_MAX];
	size_t node_count;
};

/* option must outlive the result. */
int expr_parse(const char *option, const char *text, size_t terms_max, struct expr **expr);
void expr_destroy(struct expr *expr);
DEFINE_GUARD(expr_destroy, struct expr *)

static inline bool node_is_comparison(const struct node *node)
{
	return node->kind >= NODE_EQUAL;
}

/* Adds to the recorded error an excerpt of the text, with carets under the span. */
void expr_point_at(const struct expr *expr, struct span span);

/* As fail(), for a fault at that place of an expression. The caller adds the option's name. */
#define expr_fail(expr, span, ...) \
	(error_record(EINVAL, __VA_ARGS__), expr_point_at(expr, span), -EINVAL)

/* The arguments for a "%.*s" that prints a span. */
#define SPAN_TEXT(expr, span) (int)((span).end - (span).start), (expr)->text + (span).start

enum expr_use {
	EXPR_IF,
	EXPR_BY,
	EXPR_SHOW,
	EXPR_USES
};

/* The expressions of a run. Zeroed has none. */
struct expr_request {
	struct expr *uses[EXPR_USES];
};

/* Parses an option. A second --if must hold too, and a second list adds its terms. */
int expr_request_set(struct expr_request *request, enum expr_use use, const char *text);
bool expr_request_is_empty(const struct expr_request *request);
void expr_request_clear(struct expr_request *request);
