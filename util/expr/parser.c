/* Recursive descent, with C's order of operators. */
#include <string.h>

#include "util/expr/lexer.h"
#include "util/expr/type.h"

struct parser {
	struct expr *expr;
	struct token token; /* the next one */
	uint16_t end; /* of the last one */
	unsigned int depth;
};

/* The higher an operator's rank, the tighter it binds. */
static const struct binary_operator {
	const char *sign;
	enum node_kind kind;
	unsigned int rank;
} operators[] = {
	{ "||", NODE_OR, 0 },	   { "&&", NODE_AND, 1 },
	{ "&", NODE_MASK, 2 },	   { "==", NODE_EQUAL, 3 },
	{ "!=", NODE_UNEQUAL, 3 }, { "~", NODE_MATCH, 3 },
	{ "<", NODE_LESS, 4 },	   { "<=", NODE_LESS_EQUAL, 4 },
	{ ">", NODE_GREATER, 4 },  { ">=", NODE_GREATER_EQUAL, 4 },
};

static int parse_binary(struct parser *parser, unsigned int rank, struct node **node);
static int parse_unary(struct parser *parser, struct node **node);

static int advance(struct parser *parser)
{
	parser->end = parser->token.span.end;
	return token_read(parser->expr, parser->end, &parser->token);
}

static bool is_at(const struct parser *parser, const char *sign)
{
	struct span span = parser->token.span;

	return parser->token.kind == TOKEN_SIGN && strlen(sign) == (size_t)span.end - span.start &&
	       memcmp(parser->expr->text + span.start, sign, strlen(sign)) == 0;
}

static int expected(const struct parser *parser, const char *what)
{
	if (parser->token.kind == TOKEN_END)
		return expr_fail(parser->expr, parser->token.span, "expected %s at the end", what);
	return expr_fail(parser->expr, parser->token.span, "expected %s, not %.*s", what,
			 SPAN_TEXT(parser->expr, parser->token.span));
}

static int skip_sign(struct parser *parser, const char *sign)
{
	return is_at(parser, sign) ? advance(parser) : expected(parser, sign);
}

/* Makes a node of the next token, and moves past that. */
static int take_node(struct parser *parser, enum node_kind kind, const struct node *left,
		     struct node **node)
{
	struct expr *expr = parser->expr;
	const struct token *token = &parser->token;

	if (expr->node_count == EXPR_NODES_MAX)
		return expr_fail(expr, token->span,
				 "this has more than %d names, constants and operators; shorten it",
				 EXPR_NODES_MAX);
	*node = &expr->nodes[expr->node_count++];
	**node = (struct node){ kind, token->span, token->span, .left = left,
				.number = token->number };
	if (left)
		(*node)->whole.start = left->whole.start;
	if (token->kind == TOKEN_NAME || token->kind == TOKEN_TEXT) {
		(*node)->text = token_text(expr, token);
		if (!(*node)->text)
			return fail_nomem();
	}
	return advance(parser);
}

static int descend(struct parser *parser)
{
	if (++parser->depth <= EXPR_DEPTH_MAX)
		return 0;
	return expr_fail(parser->expr, parser->token.span,
			 "this is nested more than %d deep; simplify it", EXPR_DEPTH_MAX);
}

/* A whole expression within brackets of some kind. */
static int parse_inner(struct parser *parser, struct node **node)
{
	int err = descend(parser);

	if (err)
		return err;
	err = parse_binary(parser, 0, node);
	parser->depth--;
	return err;
}

/* Skips the sign that comes before an argument, and reads that. */
static int parse_argument(struct parser *parser, const struct node **argument)
{
	struct node *inner = NULL;
	int err = advance(parser);

	if (err)
		return err;
	err = parse_inner(parser, &inner);
	*argument = inner;
	return err;
}

static int parse_name_or_call(struct parser *parser, struct node **node)
{
	int err = take_node(parser, NODE_NAME, NULL, node);

	if (err || !is_at(parser, "("))
		return err;
	(*node)->kind = NODE_CALL;
	err = parse_argument(parser, &(*node)->left);
	if (!err && is_at(parser, ","))
		err = parse_argument(parser, &(*node)->right);
	if (err)
		return err;
	return skip_sign(parser, ")");
}

static int parse_brackets(struct parser *parser, struct node **node)
{
	uint16_t start = parser->token.span.start;
	int err = advance(parser);

	if (err)
		return err;
	err = parse_inner(parser, node);
	if (err)
		return err;
	(*node)->in_brackets = true;
	(*node)->whole.start = start;
	return skip_sign(parser, ")");
}

static int parse_primary(struct parser *parser, struct node **node)
{
	if (parser->token.kind == TOKEN_NUMBER)
		return take_node(parser, NODE_NUMBER, NULL, node);
	if (parser->token.kind == TOKEN_TEXT)
		return take_node(parser, NODE_TEXT, NULL, node);
	if (parser->token.kind == TOKEN_NAME)
		return parse_name_or_call(parser, node);
	if (is_at(parser, "("))
		return parse_brackets(parser, node);
	return expected(parser, "a name or a constant");
}

static int parse_member(struct parser *parser, struct node **node)
{
	enum node_kind kind = is_at(parser, ".") ? NODE_DOT : NODE_ARROW;
	int err = advance(parser);

	if (err)
		return err;
	if (parser->token.kind != TOKEN_NAME)
		return expected(parser, "the name of a member");
	return take_node(parser, kind, *node, node);
}

static int parse_index(struct parser *parser, struct node **node)
{
	struct node *index = NULL;
	int err = take_node(parser, NODE_INDEX, *node, node);

	if (err)
		return err;
	err = parse_inner(parser, &index);
	if (err)
		return err;
	(*node)->right = index;
	return skip_sign(parser, "]");
}

static int parse_postfix(struct parser *parser, struct node **node)
{
	int err = parse_primary(parser, node);

	while (!err) {
		(*node)->whole.end = parser->end;
		if (is_at(parser, ".") || is_at(parser, "->"))
			err = parse_member(parser, node);
		else if (is_at(parser, "["))
			err = parse_index(parser, node);
		else
			break;
	}
	return err;
}

/* If a cast comes next, such as "(unsigned int)", its length and its type's name; else 0. */
static size_t find_cast(const struct parser *parser, char *name, size_t size)
{
	const char *start = parser->expr->text + parser->token.span.start;
	size_t length = strcspn(start, ")");
	struct type type;

	if (!is_at(parser, "(") || !start[length] || length > size)
		return 0;
	snprintf(name, size, "%.*s", (int)length - 1, start + 1);
	return type_integer_named(name, &type) ? length + 1 : 0;
}

static int parse_prefixed(struct parser *parser, enum node_kind kind, struct node **node)
{
	struct node *operand = NULL;
	int err = descend(parser);

	if (err)
		return err;
	err = take_node(parser, kind, NULL, node);
	if (err)
		return err;
	err = parse_unary(parser, &operand);
	(*node)->left = operand;
	(*node)->whole.end = parser->end;
	parser->depth--;
	return err;
}

static int parse_unary(struct parser *parser, struct node **node)
{
	char type[48];
	size_t cast_length = find_cast(parser, type, sizeof(type));
	int err;

	if (is_at(parser, "!"))
		return parse_prefixed(parser, NODE_NOT, node);
	if (is_at(parser, "-"))
		return parse_prefixed(parser, NODE_NEGATE, node);
	if (!cast_length)
		return parse_postfix(parser, node);
	parser->token.span.end = parser->token.span.start + cast_length;
	err = parse_prefixed(parser, NODE_CAST, node);
	if (err)
		return err;
	(*node)->text = strdup(type);
	return (*node)->text ? 0 : fail_nomem();
}

static const struct binary_operator *next_operator(const struct parser *parser)
{
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		if (is_at(parser, operators[i].sign))
			return &operators[i];
	}
	return NULL;
}

/* C gives "a & 1 == 1" and "1 < a < 5" meanings that nobody intends. */
static int check_brackets(const struct expr *expr, const struct node *node, const struct node *side)
{
	if (!node_is_comparison(side) || side->in_brackets)
		return 0;
	if (node->kind == NODE_MASK)
		return expr_fail(
			expr, node->token,
			"a comparison binds tighter than &; add brackets, as in (flags & 1) == 0");
	if (node_is_comparison(node))
		return expr_fail(expr, node->token,
				 "comparisons do not chain; join them with &&, or add brackets");
	return 0;
}

static int parse_right_side(struct parser *parser, const struct binary_operator *binary,
			    struct node **node)
{
	struct node *right = NULL;
	int err = take_node(parser, binary->kind, *node, node);

	if (err)
		return err;
	err = parse_binary(parser, binary->rank + 1, &right);
	if (err)
		return err;
	(*node)->right = right;
	(*node)->whole.end = parser->end;
	err = check_brackets(parser->expr, *node, (*node)->left);
	if (err)
		return err;
	return check_brackets(parser->expr, *node, right);
}

/* Takes the operators of this rank and higher. */
static int parse_binary(struct parser *parser, unsigned int rank, struct node **node)
{
	int err = parse_unary(parser, node);

	while (!err && next_operator(parser) && next_operator(parser)->rank >= rank)
		err = parse_right_side(parser, next_operator(parser), node);
	return err;
}

/* Reads the term that follows the start of the text, or a comma. */
static int parse_term(struct parser *parser, size_t terms_max)
{
	struct expr *expr = parser->expr;
	struct node *root = NULL;
	char *name;
	int err;

	if (expr->term_count == terms_max && terms_max == 1)
		return expr_fail(expr, parser->token.span,
				 "expected one condition; join several with && or ||");
	if (expr->term_count == terms_max)
		return expr_fail(expr, parser->token.span, "expected at most %zu terms", terms_max);
	err = advance(parser);
	if (err)
		return err;
	err = parse_binary(parser, 0, &root);
	if (err)
		return err;
	name = strndup(expr->text + root->whole.start, root->whole.end - root->whole.start);
	if (!name)
		return fail_nomem();
	expr->terms[expr->term_count++] = (struct expr_term){ root, name };
	return 0;
}

int expr_parse(const char *option, const char *text, size_t terms_max, struct expr **result)
{
	guarded(expr_destroy) struct expr *expr = calloc(1, sizeof(*expr));
	struct parser parser = { expr };
	int err;

	if (!expr)
		return fail_nomem();
	if (strlen(text) > EXPR_LENGTH_MAX)
		return fail(E2BIG, "this has %zu bytes, and the limit is %d; shorten it",
			    strlen(text), EXPR_LENGTH_MAX);
	expr->option = option;
	expr->text = strdup(text);
	if (!expr->text)
		return fail_nomem();
	do {
		err = parse_term(&parser, terms_max);
		if (err)
			return err;
	} while (is_at(&parser, ","));
	if (parser.token.kind != TOKEN_END)
		return expected(&parser, terms_max > 1 ? "an operator or a comma" : "an operator");
	*result = take_ptr(expr);
	return 0;
}

void expr_destroy(struct expr *expr)
{
	if (!expr)
		return;
	for (size_t i = 0; i < expr->node_count; i++)
		free(expr->nodes[i].text);
	for (size_t i = 0; i < expr->term_count; i++)
		free(expr->terms[i].name);
	free(expr->text);
	free(expr);
}
