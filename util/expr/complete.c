#include "util/expr/complete.h"

#include <ctype.h>
#include <string.h>

#include "util/base/text.h"
#include "util/expr/check.h"

/* What the last name follows. */
enum position {
	AT_VALUE,
	AT_MEMBER, /* "->" or "." */
	AT_COMPARED, /* "==" or "!=" */
	AT_STRING, /* a quote that is still open */
};

struct completer {
	const struct expr_completion *request;
	enum position position;
	enum sides sides;
	char *operand; /* the text of what is before that sign */
	int err; /* of the visitor */
};

static bool is_in_name(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

const char *expr_last_name(const char *text)
{
	const char *start = text + strlen(text);

	while (start > text && is_in_name(start[-1]))
		start--;
	return start;
}

static const char *skip_spaces_back(const char *text, const char *end)
{
	while (end > text && isspace((unsigned char)end[-1]))
		end--;
	return end;
}

static bool is_preceded_by(const char *text, const char *end, const char *sign)
{
	size_t length = strlen(sign);

	return (size_t)(end - text) >= length && memcmp(end - length, sign, length) == 0;
}

/* The start of a name or of brackets that end there, as in "a", "a[1]" or "(a)". */
static const char *find_link(const char *text, const char *end)
{
	for (int depth = 0; end > text; end--) {
		if (!depth && !is_in_name(end[-1]) && !strchr(")]", end[-1]))
			break;
		depth += !!strchr(")]", end[-1]) - !!strchr("([", end[-1]);
	}
	return end;
}

/* The start of a chain such as "a->b[1].c" that ends there. */
static const char *find_operand(const char *text, const char *end)
{
	for (;;) {
		const char *start = find_link(text, end);

		end = skip_spaces_back(text, start);
		if (is_preceded_by(text, end, "->"))
			end = skip_spaces_back(text, end - strlen("->"));
		else if (is_preceded_by(text, end, "."))
			end = skip_spaces_back(text, end - strlen("."));
		else
			return start;
	}
}

/* Notes whether the text ends within a string, and in which term of a key. */
static void scan_from_start(struct completer *completer)
{
	char quote = '\0';
	int depth = 0;

	completer->sides = completer->request->is_key ? BEGINNING_ONLY : BOTH_ENDS;
	for (const char *at = completer->request->text; *at; at++) {
		if (*at == '\\' && at[1])
			at++;
		else if (*at == quote)
			quote = '\0';
		else if (!quote && (*at == '"' || *at == '\''))
			quote = *at;
		else if (!quote && *at == ',' && !depth && completer->request->is_key)
			completer->sides = END_ONLY;
		else if (!quote)
			depth += !!strchr("([", *at) - !!strchr(")]", *at);
	}
	if (quote)
		completer->position = AT_STRING;
}

static int find_position(struct completer *completer)
{
	static const struct {
		const char *text;
		enum position position;
	} signs[] = { { "->", AT_MEMBER },
		      { ".", AT_MEMBER },
		      { "==", AT_COMPARED },
		      { "!=", AT_COMPARED } };
	const char *text = completer->request->text;
	const char *end = skip_spaces_back(text, expr_last_name(text)), *start;

	scan_from_start(completer);
	for (size_t i = 0; completer->position == AT_VALUE && i < ARRAY_SIZE(signs); i++) {
		if (!is_preceded_by(text, end, signs[i].text))
			continue;
		completer->position = signs[i].position;
		end = skip_spaces_back(text, end - strlen(signs[i].text));
	}
	start = find_operand(text, end);
	completer->operand = strndup(start, end - start);
	return completer->operand ? 0 : fail_nomem();
}

static void visit_name(void *context, const char *name)
{
	struct completer *completer = context;

	/* A parameter with a built-in's name is listed as arg.NAME, and "arg." is typed already. */
	if (completer->position == AT_MEMBER && text_starts_with(name, "arg."))
		name += strlen("arg.");
	if (!completer->err)
		completer->err = completer->request->visit(completer->request->context, name);
}

static void visit_function(void *completer, const char *name)
{
	char call[32];

	snprintf(call, sizeof(call), "%s(", name);
	visit_name(completer, call);
}

static bool visit_member(void *completer, const struct type_member *member)
{
	visit_name(completer, member->name);
	return false;
}

/* Void if the operand means nothing for this probe. */
static struct type operand_type(struct checker checker, const char *operand)
{
	guarded(expr_destroy) struct expr *expr = NULL;
	struct op *op;

	if (expr_parse("", operand, 1, &expr))
		return (struct type){};
	checker.expr = expr;
	if (check_node(&checker, expr->terms->root, NULL, &op))
		return (struct type){};
	return op->type;
}

static bool has_end_fields(const struct scope *scope)
{
	vec_for_each(variable, &scope->variables) {
		if (variable->at_end && !variable->is_builtin)
			return true;
	}
	return false;
}

static void visit_variables(struct completer *completer, const struct checker *checker,
			    const char *prefix)
{
	const char *typed = expr_last_name(completer->request->text);
	/* A list has the numbered arguments only if one of those was typed. */
	struct name_list names = { { text_starts_with(typed, "arg") ? "arg1" : typed },
				   .visit = visit_name,
				   .context = completer };

	name_list_add_variables(&names, checker, prefix);
	if (prefix)
		return;
	if (completer->sides == BOTH_ENDS && has_end_fields(&checker->binding->scope))
		visit_name(completer, "end.");
	names.visit = visit_function;
	name_list_add_functions(&names);
}

static void visit_names(struct completer *completer, const struct checker *checker)
{
	const char *operand = completer->operand;
	struct type type = {};

	if (completer->position == AT_MEMBER && is_name_prefix(operand)) {
		visit_variables(completer, checker, operand);
		return;
	}
	if (completer->position != AT_VALUE)
		type = operand_type(*checker, operand);
	if (completer->position == AT_MEMBER && type.kind == TYPE_POINTER)
		type = type_read(type.ref);
	if (type.kind == (completer->position == AT_MEMBER ? TYPE_STRUCT : TYPE_ENUM))
		type_visit_members(&type, visit_member, completer);
	else if (completer->position != AT_MEMBER)
		visit_variables(completer, checker, NULL);
}

static int complete_for(struct completer *completer, struct plan *plan, const struct probe_set *set,
			const struct probe *probe)
{
	struct binding *binding = vec_add(&plan->bindings);
	int err;

	if (!binding)
		return -ENOMEM;
	binding->scope = (struct scope){ &plan->sources, set, probe };
	err = set ? scope_describe(&binding->scope) : 0;
	if (err)
		return err;
	visit_names(completer, &(struct checker){ plan, binding, .sides = completer->sides });
	return completer->err;
}

static void completer_clear(struct completer *completer)
{
	free(completer->operand);
}

int expr_complete(const struct expr_completion *request, const struct probe_set *set)
{
	scoped(completer_clear) struct completer completer = { request };
	guarded(plan_destroy) struct plan *plan = calloc(1, sizeof(*plan));
	int err = plan ? find_position(&completer) : fail_nomem();

	if (err || completer.position == AT_STRING)
		return err;
	if (!set)
		return complete_for(&completer, plan, NULL, &(struct probe){ .name = "" });
	for (size_t i = 0; !err && i < set->probes.count; i++)
		err = complete_for(&completer, plan, set, &set->probes.items[i]);
	return err;
}
