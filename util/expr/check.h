/*
 * Turns what was typed into ops for one probe. Each function sets its last parameter to an op, or
 * fails with a caret under the fault.
 */
#pragma once

#include "util/expr/op.h"
#include "util/expr/plan.h"
#include "util/probe/suggest.h"

/* Which end of a call an expression can see. */
enum sides {
	BOTH_ENDS,
	BEGINNING_ONLY,
	END_ONLY,
};

struct checker {
	struct plan *plan;
	struct binding *binding;
	const struct expr *expr;
	enum sides sides;
};

#define check_fail(checker, span, ...) expr_fail((checker)->expr, span, __VA_ARGS__)

/* The arguments for a "%.*s" that prints all of a node. */
#define NODE_TEXT_OF(checker, node) SPAN_TEXT((checker)->expr, (node)->whole)

/* Anything, even a struct. An enumerator is looked for first in hint, unless that is NULL. */
int check_node(struct checker *checker, const struct node *node, const struct op *hint,
	       struct op **op);

/* A number or a text. An array of characters becomes a text. */
int check_value(struct checker *checker, const struct node *node, const struct op *hint,
		struct op **op);
int check_number(struct checker *checker, const struct node *node, const struct op *hint,
		 struct op **op);
int check_condition(struct checker *checker, const struct node *node, struct op **op);

/* The kinds of node that have files of their own. */
int check_name(struct checker *checker, const struct node *node, const struct op *hint,
	       struct op **op);
int check_prefixed_name(struct checker *checker, const struct node *node, struct op **op);
int check_member(struct checker *checker, const struct node *node, struct op **op);
int check_index(struct checker *checker, const struct node *node, struct op **op);
int check_call(struct checker *checker, const struct node *node, struct op **op);
int check_comparison(struct checker *checker, const struct node *node, struct op **op);

/* Whether a name is arg or end, and whether a node is arg.NAME or end.NAME. */
bool is_name_prefix(const char *name);
bool is_prefixed_name(const struct node *node);

/* Makes a copy that the binding owns. It is at_end if one of its operands is. */
int op_add(struct checker *checker, struct op model, struct op **op);
int op_add_constant(struct checker *checker, uint64_t number, struct op **op);

/* Replaces a pointer, or an array of characters, by the string there. length may be NULL. */
int op_make_string(struct checker *checker, const struct node *node, struct op *length,
		   struct op **op);

/* Whether it is an array of characters, or points to one. */
bool op_has_characters(const struct op *op);

/* The names that exist somewhere, for a message about one that does not. Zero all but typed. */
struct name_list {
	struct suggestions near;
	char text[400];
	bool is_cut;
	char remedy[1024];
	/* If it is set, it gets each name, and the list keeps none. */
	void (*visit)(void *context, const char *name);
	void *context;
};

void name_list_add(struct name_list *names, const char *name);
void name_list_add_functions(struct name_list *names);

/* Adds what can follow the prefix arg or end; or if that is NULL, what can stand alone. */
void name_list_add_variables(struct name_list *names, const struct checker *checker,
			     const char *prefix);

/* "did you mean count? It has file, count, pos", in a buffer of the list. */
const char *name_list_remedy(struct name_list *names);
