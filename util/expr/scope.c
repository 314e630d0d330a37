#include "util/expr/scope.h"

#include <linux/btf.h>
#include <stdarg.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"

const char *scope_text(struct scope *scope, const char *fmt, ...)
{
	autofree char *text = NULL;
	va_list args;
	int length;

	va_start(args, fmt);
	length = vasprintf(&text, fmt, args);
	va_end(args);
	if (length >= 0)
		return intern(&scope->sources->names, text);
	text = NULL;
	fail_nomem();
	return NULL;
}

static int keep_text(struct scope *scope, const char **text)
{
	if (!*text)
		return 0;
	*text = intern(&scope->sources->names, *text);
	return *text ? 0 : -ENOMEM;
}

int scope_add(struct scope *scope, struct variable variable)
{
	if (keep_text(scope, &variable.name) || keep_text(scope, &variable.declaration) ||
	    keep_text(scope, &variable.refusal))
		return -ENOMEM;
	return vec_push(&scope->variables, variable);
}

int scope_add_argument(struct scope *scope, unsigned int number, struct variable variable)
{
	char name[16];

	if (variable.name && *variable.name && scope_add(scope, variable))
		return -ENOMEM;
	snprintf(name, sizeof(name), "arg%u", number);
	variable.name = name;
	return scope_add(scope, variable);
}

/* A declaration, taken apart. */
struct declared {
	char name[128]; /* its words, but for qualifiers and "struct", "union" or "enum" */
	unsigned int kind; /* a BTF_KIND_* */
	unsigned int stars;
};

static bool is_qualifier(const char *word)
{
	return strcmp(word, "const") == 0 || strcmp(word, "volatile") == 0 ||
	       strcmp(word, "__user") == 0 || text_starts_with(word, "__attribute__");
}

static struct declared take_apart(const char *declaration)
{
	struct declared declared = { .kind = BTF_KIND_TYPEDEF };
	char copy[sizeof(declared.name)], *rest = copy, *end = declared.name;

	snprintf(copy, sizeof(copy), "%s", declaration);
	for (const char *at = declaration; *at; at++)
		declared.stars += *at == '*';
	for (const char *word; (word = strsep(&rest, " *"));) {
		if (strcmp(word, "struct") == 0)
			declared.kind = BTF_KIND_STRUCT;
		else if (strcmp(word, "union") == 0)
			declared.kind = BTF_KIND_UNION;
		else if (strcmp(word, "enum") == 0)
			declared.kind = BTF_KIND_ENUM;
		else if (*word && !is_qualifier(word))
			end = stpcpy(end == declared.name ? end : stpcpy(end, " "), word);
	}
	return declared;
}

int scope_kernel_type(struct scope *scope, const char *declaration, struct type *type)
{
	struct declared declared = take_apart(declaration);
	const struct btf_file *file;
	struct type_ref ref;
	struct type integer;
	int err;

	/* Most fields of events are plain, and reading BTF takes a while. */
	if (declared.stars <= 1 && type_integer_named(declared.name, &integer)) {
		ref = type_integer_ref(integer.size, integer.is_signed);
		*type = declared.stars ? type_pointer(ref) : integer;
		return 0;
	}
	err = prototypes_need(&scope->sources->kernel, NULL, &file);
	if (err)
		return err;
	ref = type_in_btf(file, btf_file_find(file, declared.kind, declared.name)
					?: btf_file_find(file, BTF_KIND_INT, declared.name));
	for (unsigned int i = 0; i < declared.stars; i++)
		ref = type_pointer_in_btf(ref);
	if (ref.id)
		*type = type_read(ref);
	return 0;
}

static const struct {
	enum probe_kind kind;
	int (*describe)(struct scope *scope);
} kinds[] = {
	{ PROBE_KERNEL, scope_of_kernel_function },
	{ PROBE_USER, scope_of_user_function },
	{ PROBE_EVENTS, scope_of_event_pair },
	{ PROBE_BLOCK, scope_of_block },
	{ PROBE_RUNQUEUE, scope_of_runqueue },
	{ PROBE_SYSCALLS, scope_of_syscalls },
	{ PROBE_LOCKS, scope_of_locks },
};

int scope_describe(struct scope *scope)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (kinds[i].kind == scope->probe->kind)
			return kinds[i].describe(scope);
	}
	return 0;
}

void scope_clear(struct scope *scope)
{
	vec_free(&scope->variables);
}

void scope_sources_clear(struct scope_sources *sources)
{
	prototypes_clear(&sources->kernel);
	intern_pool_clear(&sources->names);
}
