#include "util/expr/prototype.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"

static int append(struct scope *scope, const char *separator, const char *text)
{
	if (!text)
		return fail_nomem();
	scope->prototype = scope_text(scope, "%s%s%s", scope->prototype ?: "", separator, text);
	return scope->prototype ? 0 : -ENOMEM;
}

static bool has_parameters(const struct scope *scope)
{
	return !text_ends_with(scope->prototype, "(");
}

/* The name of an overloaded function ends with the types of its parameters. */
static size_t length_without_types(const char *name)
{
	const char *last = strrchr(name, ')');
	int depth = 0;

	for (const char *at = last; last && !strchr(last, ':') && at > name; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth)
			return at - name;
	}
	return strlen(name);
}

int prototype_begin(struct scope *scope, struct type_ref result)
{
	autofree char *name = strndup(scope->probe->name, length_without_types(scope->probe->name));
	autofree char *start = name ? type_declare(type_spell(result), name) : NULL;

	scope->prototype = NULL;
	if (append(scope, "", start))
		return -ENOMEM;
	return append(scope, "", "(");
}

int prototype_add(struct scope *scope, struct type_ref type, const char *name)
{
	autofree char *parameter = type_declare(type_spell(type), name ?: "");

	return append(scope, has_parameters(scope) ? ", " : "", parameter);
}

int prototype_end(struct scope *scope, bool is_variadic)
{
	if (is_variadic)
		return append(scope, has_parameters(scope) ? ", " : "", "...)");
	return append(scope, "", has_parameters(scope) ? ")" : "void)");
}

int scope_add_result(struct scope *scope, struct variable result)
{
	if (result.type.kind == TYPE_VOID)
		return 0;
	result.name = "ret";
	result.style = STYLE_RESULT;
	result.at_end = true;
	result.is_builtin = true;
	result.is_register = !scope->prototype;
	return scope_add(scope, result);
}

int scope_refuse_clone(struct scope *scope, const char *symbol)
{
	scope->refusal = scope_text(
		scope,
		"the compiler made the clone %s of it, and may have moved its parameters; time its caller or a function that it calls",
		symbol);
	return scope->refusal ? 0 : -ENOMEM;
}
