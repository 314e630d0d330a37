/* The options that take expressions. */
#include <string.h>

#include "util/base/text.h"
#include "util/expr/syntax.h"
#include "util/model/group.h"

static const struct {
	const char *option;
	size_t terms_max;
} uses[EXPR_USES] = {
	[EXPR_IF] = { "--if", 1 },
	[EXPR_BY] = { "--by", GROUP_TERMS_MAX },
	[EXPR_SHOW] = { "--show", EXPR_TERMS_MAX },
};

/* "--by PID" means the built-in, which is then called by its own name. */
static void respell_builtin(struct expr *expr, struct expr_term *term)
{
	struct node *root = &expr->nodes[term->root - expr->nodes];

	for (enum group_key key = GROUP_PID; key < GROUP_EXPRESSION; key++) {
		if (strcasecmp(term->name, group_key_name(key)) != 0)
			continue;
		memcpy(term->name, group_key_name(key), strlen(term->name));
		memcpy(root->text, term->name, strlen(term->name));
	}
}

/* The terms become the keys of an object in JSON. */
static int name_terms(struct expr *expr)
{
	for (size_t i = 0; i < expr->term_count; i++) {
		struct expr_term *term = &expr->terms[i];

		respell_builtin(expr, term);
		for (size_t j = 0; j < i; j++) {
			if (strcmp(term->name, expr->terms[j].name) == 0)
				return expr_fail(expr, term->root->whole,
						 "%s comes twice; give it once", term->name);
		}
	}
	return 0;
}

static int parse_use(enum expr_use use, const char *text, struct expr **kept)
{
	guarded(expr_destroy) struct expr *expr = NULL;
	int err = expr_parse(uses[use].option, text, uses[use].terms_max, &expr);

	if (!err && use != EXPR_IF)
		err = name_terms(expr);
	if (err)
		return fail_context(err, "%s", uses[use].option);
	expr_destroy(*kept);
	*kept = take_ptr(expr);
	return 0;
}

int expr_request_set(struct expr_request *request, enum expr_use use, const char *text)
{
	guarded(expr_destroy) struct expr *earlier = take_ptr(request->uses[use]);
	autofree char *both = NULL;
	int err = parse_use(use, text, &request->uses[use]);

	if (err || !earlier)
		return err;
	if (use == EXPR_IF)
		both = text_format("(%s) && (%s)", earlier->text, text);
	else
		both = text_format("%s,%s", earlier->text, text);
	return both ? parse_use(use, both, &request->uses[use]) : fail_nomem();
}

bool expr_request_is_empty(const struct expr_request *request)
{
	for (enum expr_use use = 0; use < EXPR_USES; use++) {
		if (request->uses[use])
			return false;
	}
	return true;
}

void expr_request_clear(struct expr_request *request)
{
	for (enum expr_use use = 0; use < EXPR_USES; use++)
		expr_destroy(take_ptr(request->uses[use]));
}
