/* The names of a kernel function: its parameters from BTF, or else plain registers. */
#include <linux/btf.h>

#include "util/expr/prototype.h"
#include "util/expr/registers.h"

/* The prototype that all the function's own copies have; or none, with the reason in the scope. */
static int find_prototype(struct scope *scope, struct prototype *prototype)
{
	bool first = true, differ = false;

	vec_for_each(site, &scope->probe->kernel_sites) {
		const struct btf_file *file;
		struct prototype found;
		int err;

		if (site->clone)
			continue;
		err = prototypes_need(&scope->sources->kernel, site->module, &file);
		if (err)
			return err;
		found = prototypes_find(&scope->sources->kernel, site->module, site->symbol);
		differ |= found.is_one_of_several || (!first && found.type != prototype->type);
		*prototype = found;
		scope->near = type_in_btf(file, 0);
		first = false;
	}
	if (differ)
		*prototype = (struct prototype){};
	if (!prototype->type)
		scope->unknown_names = differ ? "several functions have that name"
					      : "the kernel's BTF does not describe it";
	return 0;
}

static struct value_location in_slot(unsigned int slot)
{
	return (struct value_location){ LOCATION_ARGUMENT, slot * WORD_SIZE };
}

static int add_result(struct scope *scope, struct type type, const char *refusal)
{
	struct variable result = { .type = type,
				   .location = { LOCATION_RESULT },
				   .refusal = refusal };

	if (!refusal && type.size > WORD_SIZE)
		result.refusal = RESULT_TOO_LARGE;
	return scope_add_result(scope, result);
}

static int add_registers(struct scope *scope, const char *refusal)
{
	struct variable variable = { .type = type_integer(WORD_SIZE, true),
				     .is_register = true,
				     .refusal = refusal };

	for (unsigned int slot = 0; slot < PLAIN_ARGUMENTS; slot++) {
		variable.location = in_slot(slot);
		if (scope_add_argument(scope, slot + 1, variable))
			return -ENOMEM;
	}
	return add_result(scope, variable.type, refusal);
}

/* How many slots a parameter takes from this one on; 0 if it is passed in some other way. */
static unsigned int slots_of(const struct type *type, unsigned int slot)
{
	if (type->kind == TYPE_OTHER || !type->size || type->size > 2 * WORD_SIZE)
		return 0;
	if (type->size <= WORD_SIZE)
		return 1;
	return slot + 2 <= ARGUMENT_REGISTERS ? 2 : 0;
}

static int add_parameters(struct scope *scope, const struct prototype *prototype)
{
	const struct btf_param *parameters = (const void *)(prototype->type + 1);
	struct type_ref result_ref = type_in_btf(prototype->file, prototype->type->type);
	struct type result = type_read(result_ref);
	unsigned int slot = result_takes_register(&result);
	struct variable variable = {};
	int err = prototype_begin(scope, result_ref);

	/* A last parameter without a type is the "...". */
	for (uint32_t i = 0; !err && i < prototype->count && parameters[i].type; i++) {
		struct type_ref ref = type_in_btf(prototype->file, parameters[i].type);

		variable.name = btf_file_string(prototype->file, parameters[i].name_off);
		variable.type = type_read(ref);
		variable.location = in_slot(slot);
		if (!slots_of(&variable.type, slot))
			variable.refusal = LOCATION_NOT_KNOWN;
		slot += slots_of(&variable.type, slot);
		if (scope_add_argument(scope, i + 1, variable))
			return -ENOMEM;
		err = prototype_add(scope, ref, variable.name);
	}
	if (err)
		return err;
	err = prototype_end(scope, prototype->count && !parameters[prototype->count - 1].type);
	if (err)
		return err;
	return add_result(scope, result, NULL);
}

static bool has_only_clones(const struct probe *probe)
{
	vec_for_each(site, &probe->kernel_sites) {
		if (!site->clone)
			return false;
	}
	return true;
}

int scope_of_kernel_function(struct scope *scope)
{
	struct prototype prototype = {};
	int err = find_prototype(scope, &prototype);

	if (err)
		return err;
	if (has_only_clones(scope->probe)) {
		err = scope_refuse_clone(scope, scope->probe->kernel_sites.items->symbol);
		if (!err)
			err = add_registers(scope, scope->refusal);
	} else if (prototype.type) {
		err = add_parameters(scope, &prototype);
	} else {
		err = add_registers(scope, NULL);
	}
	if (err)
		return err;
	return scope_add(scope,
			 (struct variable){ "caller", type_integer(WORD_SIZE, false),
					    .location = { LOCATION_CALLER }, .style = STYLE_CALLER,
					    .at_end = true, .is_builtin = true });
}
