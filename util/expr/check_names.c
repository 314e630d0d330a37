/* Names: built-ins first, then the probe's own, then error numbers and enumerators. */
#include <ctype.h>
#include <string.h>

#include "util/base/log.h"
#include "util/base/text.h"
#include "util/expr/check.h"
#include "util/expr/errors.h"
#include "util/model/group.h"

#define CURRENT "current"

void name_list_add(struct name_list *names, const char *name)
{
	size_t used = strlen(names->text);

	if (names->visit) {
		names->visit(names->context, name);
		return;
	}
	suggestions_offer(&names->near, name, name);
	names->is_cut |= used + strlen(name) + sizeof(", ") > sizeof(names->text);
	if (!names->is_cut)
		stpcpy(stpcpy(names->text + used, used ? ", " : ""), name);
}

const char *name_list_remedy(struct name_list *names)
{
	snprintf(names->remedy, sizeof(names->remedy), "%s%s has %s%s",
		 suggestions_text(&names->near, ""), names->near.count ? " It" : "it",
		 *names->text ? names->text : "none", names->is_cut ? " and more" : "");
	return names->remedy;
}

/* Which of a scope's variables a name can mean. */
enum choice {
	BUILTINS,
	PARAMETERS,
	END_FIELDS,
};

static bool is_among(const struct variable *variable, enum choice choice, enum sides sides)
{
	if (sides != BOTH_ENDS && variable->at_end != (sides == END_ONLY))
		return false;
	if (choice == BUILTINS)
		return variable->is_builtin;
	return choice == PARAMETERS || variable->at_end;
}

/* Where both ends have the name, the beginning's is meant. A kind's own built-in comes last. */
static const struct variable *find_variable(const struct checker *checker, const char *name,
					    enum choice choice)
{
	const struct variable *best = NULL;

	vec_for_each(variable, &checker->binding->scope.variables) {
		if (!is_among(variable, choice, checker->sides) ||
		    strcmp(variable->name, name) != 0)
			continue;
		if (!best || (best->at_end && !variable->at_end) ||
		    (best->is_builtin && !variable->is_builtin && best->at_end == variable->at_end))
			best = variable;
	}
	return best;
}

static bool is_numbered_argument(const char *name)
{
	return text_starts_with(name, "arg") && isdigit((unsigned char)name[3]);
}

static bool is_builtin(const char *name)
{
	return group_key_find(name) != GROUP_EXPRESSION || strcmp(name, CURRENT) == 0;
}

/* prefix is arg, end or NULL. */
static enum choice choice_after(const char *prefix)
{
	return prefix && strcmp(prefix, "end") == 0 ? END_FIELDS : PARAMETERS;
}

void name_list_add_variables(struct name_list *names, const struct checker *checker,
			     const char *prefix)
{
	enum choice choice = choice_after(prefix);
	const struct scope *scope = &checker->binding->scope;
	bool wants_numbered = scope->unknown_names || is_numbered_argument(names->near.typed);

	vec_for_each(variable, &scope->variables) {
		bool is_hidden =
			choice == PARAMETERS && !variable->is_builtin && is_builtin(variable->name);
		char name[SUGGESTION_SIZE];

		if (find_variable(checker, variable->name, choice) != variable ||
		    (!wants_numbered && is_numbered_argument(variable->name)))
			continue;
		snprintf(name, sizeof(name), "%s%s", is_hidden ? "arg." : "", variable->name);
		name_list_add(names, name);
	}
	if (prefix)
		return;
	for (enum group_key key = GROUP_PID; key < GROUP_EXPRESSION; key++)
		name_list_add(names, group_key_name(key));
	name_list_add(names, CURRENT);
}

static int fail_unknown(const struct checker *checker, const struct node *node, const char *prefix,
			const struct op *hint)
{
	const struct scope *scope = &checker->binding->scope;
	const char *where = scope->probe->name;
	struct name_list names = { { node->text } };

	if (scope->refusal)
		return check_fail(checker, node->token, "cannot read %s in %s: %s", node->text,
				  where, scope->refusal);
	if (hint && op_is_text(hint))
		return check_fail(checker, node->token,
				  "no %s in %s; write a text in quotes, as \"%s\"", node->text,
				  where, node->text);
	name_list_add_variables(&names, checker, prefix);
	if (scope->unknown_names)
		return check_fail(checker, node->token, "no %s in %s, since %s; %s", node->text,
				  where, scope->unknown_names, name_list_remedy(&names));
	return check_fail(checker, node->token, "no %s in %s; %s", node->text, where,
			  name_list_remedy(&names));
}

/* A word of the source, as a number. */
static int add_word(struct checker *checker, const struct op *value, uint32_t size, struct op **op)
{
	struct op word = { OP_LOCATION, .type = type_integer(size, false), .at_end = value->at_end,
			   .location = value->location };

	word.location.kind = LOCATION_SOURCE;
	return op_add(checker, word, op);
}

/*
 * The low half of a dynamic array's word is its offset: from the start of the record, or for
 * __rel_loc from the end of that word.
 */
static int add_dynamic_address(struct checker *checker, const struct op *array, struct op **op)
{
	struct op start = { OP_LOCATION, .at_end = array->at_end, .location = { LOCATION_SOURCE } };
	struct op address = { OP_ADDRESS, .type = type_pointer(array->type.ref) };
	struct op sum = { OP_OFFSET, .type = address.type, .number = 1 };

	if (array->location.kind == LOCATION_RELATIVE)
		start.location.offset = array->location.offset + sizeof(uint32_t);
	if (op_add(checker, start, &address.left) || op_add(checker, address, &sum.left) ||
	    add_word(checker, array, sizeof(uint16_t), &sum.right))
		return -ENOMEM;
	return op_add(checker, sum, op);
}

static int add_indirect_address(struct checker *checker, const struct op *value, struct op **op)
{
	struct op sum = { OP_OFFSET, .type = type_pointer((struct type_ref){}),
			  .space = value->space, .number = 1 };

	if (add_word(checker, value, sizeof(uint64_t), &sum.left) ||
	    op_add_constant(checker, value->location.displacement, &sum.right))
		return -ENOMEM;
	return op_add(checker, sum, op);
}

/* A return address can be the first byte past its function, so the byte before it is named. */
static int make_caller(struct checker *checker, struct op **op)
{
	struct op before = {
		OP_OFFSET,  *op, .type = (*op)->type, .space = (*op)->space, .style = STYLE_SYMBOL,
		.number = 1
	};

	if (op_add_constant(checker, -1, &before.right))
		return -ENOMEM;
	return op_add(checker, before, op);
}

static int find_type(struct checker *checker, const struct variable *variable, struct type *type)
{
	int err = 0;

	*type = variable->type;
	if (variable->declaration)
		err = scope_kernel_type(&checker->binding->scope, variable->declaration, type);
	/* An event's field is sometimes narrower than the type that it is declared with. */
	if (variable->type.size && (type->size > variable->type.size || type->kind == TYPE_VOID))
		*type = variable->type;
	return err;
}

static int check_variable(struct checker *checker, const struct node *node,
			  const struct variable *variable, struct op **op)
{
	enum value_location_kind location = variable->location.kind;
	struct op value = { OP_LOCATION,
			    .at_end = variable->at_end,
			    .space = variable->space,
			    .style = variable->style,
			    .variable = variable,
			    .location = variable->location };
	int err;

	if (variable->refusal)
		return check_fail(checker, node->token, "cannot read %s in %s: %s", node->text,
				  checker->binding->scope.probe->name, variable->refusal);
	err = find_type(checker, variable, &value.type);
	if (err)
		return err;
	if (location == LOCATION_DYNAMIC || location == LOCATION_RELATIVE)
		err = add_dynamic_address(checker, &value, &value.left);
	else if (location == LOCATION_INDIRECT)
		err = add_indirect_address(checker, &value, &value.left);
	if (value.left)
		value.kind = OP_MEMORY;
	if (err || op_add(checker, value, op))
		return -ENOMEM;
	if (variable->is_register)
		return op_add(checker,
			      (struct op){ OP_INT_ERROR, *op, .type = value.type,
					   .space = value.space, .style = value.style },
			      op);
	return variable->style == STYLE_CALLER ? make_caller(checker, op) : 0;
}

static int check_builtin(struct checker *checker, const struct node *node, struct op **op)
{
	enum group_key key = group_key_find(node->text);
	struct op model = { OP_TASK, .type = type_integer(sizeof(uint32_t), false), .number = key };
	int err;

	if (key == GROUP_EXPRESSION) {
		model.kind = OP_CURRENT;
		err = scope_kernel_type(&checker->binding->scope, "struct task_struct *",
					&model.type);
		if (err)
			return err;
	} else if (key == GROUP_CGROUP) {
		model.type.size = sizeof(uint64_t);
		model.style = STYLE_CGROUP;
	} else if (key == GROUP_COMM) {
		model.type = type_pointer(type_integer_ref(1, false));
		if (op_add(checker, model, op))
			return -ENOMEM;
		return op_make_string(checker, node, NULL, op);
	}
	return op_add(checker, model, op);
}

struct enumerator_search {
	const char *name;
	unsigned int values; /* how many different ones it has, up to 2 */
	int64_t value;
};

static bool note_enumerator(void *context, const struct type_member *enumerator)
{
	struct enumerator_search *search = context;

	if (strcmp(enumerator->name, search->name) != 0)
		return false;
	search->values += !search->values || enumerator->value != search->value;
	search->value = enumerator->value;
	return search->values > 1;
}

static int find_enumerator(struct checker *checker, struct enumerator_search *search)
{
	struct scope *scope = &checker->binding->scope;
	struct type_ref near = scope->near;

	/* The kernel has enumerators such as "page", which must not stand in for a parameter. */
	if (!strpbrk(search->name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
		return 0;
	if (!near.reader && scope->probe->kind != PROBE_USER) {
		const struct btf_file *kernel;
		int err = prototypes_need(&scope->sources->kernel, NULL, &kernel);

		if (err)
			return err;
		near = type_in_btf(kernel, 0);
	}
	if (near.reader)
		near.reader->all_enumerators(near, note_enumerator, search);
	return 0;
}

static int check_named_constant(struct checker *checker, const struct node *node,
				const struct op *hint, struct op **op)
{
	struct enumerator_search search = { node->text };
	struct type_member member;
	int err;

	if (hint && hint->type.kind == TYPE_ENUM &&
	    type_find_member(&hint->type, node->text, &member))
		return op_add_constant(checker, number_as_type(member.value, &hint->type), op);
	if (error_number_find(node->text))
		return op_add_constant(checker, error_number_find(node->text), op);
	err = find_enumerator(checker, &search);
	if (err)
		return err;
	if (search.values > 1)
		return check_fail(checker, node->token,
				  "%s has different values in different enums; write the number",
				  node->text);
	if (!search.values)
		return fail_unknown(checker, node, NULL, hint);
	return op_add_constant(checker, search.value, op);
}

int check_name(struct checker *checker, const struct node *node, const struct op *hint,
	       struct op **op)
{
	const struct variable *builtin = find_variable(checker, node->text, BUILTINS);
	const struct variable *own = find_variable(checker, node->text, PARAMETERS);

	if (builtin)
		return check_variable(checker, node, builtin, op);
	if (!is_builtin(node->text) && own)
		return check_variable(checker, node, own, op);
	if (!is_builtin(node->text))
		return check_named_constant(checker, node, hint, op);
	if (own && !checker->binding->scope.probe->from_glob && checker->sides != BOTH_ENDS)
		log_note("%s: %s is that of the task in which the event fires; its field is arg.%s",
			 checker->expr->option, node->text, node->text);
	return check_builtin(checker, node, op);
}

bool is_name_prefix(const char *name)
{
	return strcmp(name, "arg") == 0 || strcmp(name, "end") == 0;
}

bool is_prefixed_name(const struct node *node)
{
	const struct node *prefix = node->left;

	return node->kind == NODE_DOT && prefix->kind == NODE_NAME && !prefix->in_brackets &&
	       is_name_prefix(prefix->text);
}

int check_prefixed_name(struct checker *checker, const struct node *node, struct op **op)
{
	const char *prefix = node->left->text;
	const struct variable *variable = find_variable(checker, node->text, choice_after(prefix));

	if (!variable)
		return fail_unknown(checker, node, prefix, NULL);
	return check_variable(checker, node, variable, op);
}
