/* The names of a user function: its parameters from DWARF, or else plain registers. */
#include <dwarf.h>
#include <string.h>

#include "util/expr/prototype.h"
#include "util/expr/registers.h"
#include "util/expr/type_dwarf.h"
#include "util/probe/clones.h"
#include "util/symbols/elf_dwarf.h"
#include "util/symbols/elf_go.h"

#define ARGUMENT_LOST \
	"its first instruction can take no uprobe, and may overwrite an argument; time its caller"

/* One copy of the function. */
struct copy {
	const struct symbol *symbol;
	bool is_described;
	Dwarf_Die entry;
	int language; /* a DW_LANG_* */
};

/* How far the calling convention has got in handing out places. */
struct convention {
	unsigned int slot;
	unsigned int floats;
	bool is_lost; /* the places of the rest are not known */
};

#define FLOAT_REGISTERS 8
#define IS_FLOAT "it is a floating-point number; use an integer, a pointer or a string"

static struct elf_file *file_of(const struct scope *scope, const struct user_site *site)
{
	vec_for_each(file, &scope->set->files) {
		if (strcmp(file->path, site->path ?: scope->probe->path) == 0)
			return file->elf;
	}
	return NULL;
}

static int take_if_here(Dwarf_Die *function, void *context)
{
	struct copy *copy = context;

	if (dwarf_haspc(function, copy->symbol->address) != 1)
		return DWARF_CB_OK;
	copy->entry = *function;
	copy->is_described = true;
	return DWARF_CB_ABORT;
}

/* Not every compiler writes the index of addresses that libdw's own search needs. */
static struct copy find_copy(const struct scope *scope, const struct user_site *site)
{
	struct elf_file *file = file_of(scope, site);
	struct copy copy = { file ? elf_file_symbol_at(file, site->offset) : NULL };
	Dwarf *dwarf = copy.symbol ? elf_file_dwarf(file) : NULL;
	Dwarf_CU *unit = NULL;
	Dwarf_Die top;

	while (dwarf && !copy.is_described &&
	       dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &top, NULL) == 0) {
		if (dwarf_haspc(&top, copy.symbol->address) != 1)
			continue;
		copy.language = dwarf_srclang(&top);
		/* An assembler's DWARF has functions, but knows nothing of their types. */
		if (copy.language != DW_LANG_Mips_Assembler)
			dwarf_getfuncs(&top, take_if_here, &copy, 0);
	}
	return copy;
}

static bool is_clone(struct copy *copy)
{
	const char *suffix = copy->symbol->name + user_name_length(copy->symbol->name);
	Dwarf_Attribute attribute;
	Dwarf_Word convention = 0;

	/* LLVM changes a function under its own name, and marks it as one not to be called. */
	if (copy->is_described)
		dwarf_formudata(
			dwarf_attr_integrate(&copy->entry, DW_AT_calling_convention, &attribute),
			&convention);
	return convention == DW_CC_nocall || is_split_part(suffix) || strstr(suffix, ".isra.") ||
	       strstr(suffix, ".constprop.");
}

/* Other languages follow rules of their own, so only DWARF can say where their parameters are. */
static bool follows_c(const struct copy *copy)
{
	return copy->language != DW_LANG_Go && copy->language != DW_LANG_Rust &&
	       copy->language != DW_LANG_Swift && copy->language != DW_LANG_D;
}

static bool is_c(const struct copy *copy)
{
	return copy->language == DW_LANG_C || copy->language == DW_LANG_C89 ||
	       copy->language == DW_LANG_C99 || copy->language == DW_LANG_C11;
}

static bool is_argument_register(const struct value_location *location)
{
	for (unsigned int slot = 0; slot < ARGUMENT_REGISTERS; slot++) {
		if (location_of_argument(slot).offset == location->offset)
			return true;
	}
	return false;
}

/* Whether DWARF puts the whole parameter in one register at the entry. */
static bool find_register(const struct copy *copy, Dwarf_Die *parameter,
			  struct value_location *location)
{
	Dwarf_Attribute attribute;
	Dwarf_Block single;
	Dwarf_Op *steps;
	size_t count;

	if (dwarf_getlocation_addr(dwarf_attr(parameter, DW_AT_location, &attribute),
				   copy->symbol->address, &steps, &count, 1) != 1)
		return false;
	if (count != 1 || steps->atom < DW_OP_reg0 || steps->atom > DW_OP_reg31 ||
	    !location_of_register(steps->atom - DW_OP_reg0, location))
		return false;
	/*
	 * A single location for the whole function may hold only once the prologue has moved the
	 * value there. So it is trusted only if arguments arrive in that register.
	 */
	return dwarf_formblock(&attribute, &single) || is_argument_register(location);
}

static bool is_scalar(const struct type *type)
{
	return type->kind == TYPE_INTEGER || type->kind == TYPE_ENUM || type->kind == TYPE_POINTER;
}

/* How a struct is passed depends on its members, and in C++ on its constructors. */
static bool find_location(struct convention *convention, const struct copy *copy,
			  Dwarf_Die *parameter, struct variable *variable)
{
	if (type_is_dwarf_float(type_of_entry(parameter))) {
		convention->is_lost |= ++convention->floats > FLOAT_REGISTERS;
		return false;
	}
	convention->is_lost |= !is_scalar(&variable->type);
	if (convention->is_lost)
		return find_register(copy, parameter, &variable->location);
	variable->location = location_of_argument(convention->slot++);
	return true;
}

static int add_result(struct scope *scope, struct type type, const char *refusal)
{
	struct variable result = { .type = type,
				   .location = location_of_result(),
				   .space = SPACE_USER,
				   .refusal = refusal };

	if (!refusal && !is_scalar(&type))
		result.refusal = RESULT_TOO_LARGE;
	return scope_add_result(scope, result);
}

/* Go lists a function's results among its parameters. */
static bool is_go_result(Dwarf_Die *parameter)
{
	Dwarf_Attribute attribute;
	bool flag = false;

	dwarf_formflag(dwarf_attr_integrate(parameter, DW_AT_variable_parameter, &attribute),
		       &flag);
	return flag;
}

/* The entry whose children are the parameters in the order of the source. */
static Dwarf_Die origin_of(Dwarf_Die *entry)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin;

	return dwarf_formref_die(dwarf_attr(entry, DW_AT_abstract_origin, &attribute), &origin)
		       ? origin
		       : *entry;
}

/* What a copy of an inlined function says of one of its parameters. */
static Dwarf_Die in_copy(struct copy *copy, Dwarf_Die *parameter)
{
	Dwarf_Die child;

	dwarf_for_each_child(&child, &copy->entry) {
		if (origin_of(&child).addr == parameter->addr)
			return child;
	}
	return *parameter;
}

/* A function's parameters, as they are met. */
struct signature {
	struct scope *scope;
	struct copy *copy;
	struct convention convention;
	unsigned int count;
	bool is_variadic;
};

static int add_parameter(struct signature *signature, Dwarf_Die *declared)
{
	Dwarf_Die parameter = in_copy(signature->copy, declared);
	struct type_ref ref = type_of_entry(declared);
	struct variable variable = { dwarf_diename(declared), type_read(ref), .space = SPACE_USER };
	int err;

	if (!find_location(&signature->convention, signature->copy, &parameter, &variable))
		variable.refusal = type_is_dwarf_float(ref) ? IS_FLOAT : LOCATION_NOT_KNOWN;
	if (follows_c(signature->copy))
		err = scope_add_argument(signature->scope, ++signature->count, variable);
	else
		err = variable.name ? scope_add(signature->scope, variable) : 0;
	if (err)
		return err;
	return prototype_add(signature->scope, ref, variable.name);
}

static int add_children(struct signature *signature, Dwarf_Die *parent)
{
	Dwarf_Die child;

	dwarf_for_each_child(&child, parent) {
		int tag = dwarf_tag(&child);

		signature->is_variadic |= tag == DW_TAG_unspecified_parameters;
		/* GCC groups the parameters of a variadic template. */
		if (tag == DW_TAG_GNU_formal_parameter_pack)
			signature->convention.is_lost = true;
		if (tag == DW_TAG_formal_parameter && !is_go_result(&child) &&
		    add_parameter(signature, &child))
			return -ENOMEM;
	}
	return 0;
}

static struct type_ref result_of(Dwarf_Die *function)
{
	Dwarf_Die child;

	dwarf_for_each_child(&child, function) {
		if (dwarf_tag(&child) == DW_TAG_formal_parameter && is_go_result(&child))
			return type_of_entry(&child);
	}
	return type_of_entry(function);
}

static int add_registers(struct scope *scope, const char *refusal)
{
	struct variable variable = { .type = type_integer(WORD_SIZE, true),
				     .is_register = true,
				     .space = SPACE_USER,
				     .refusal = refusal };

	for (unsigned int slot = 0; slot < PLAIN_ARGUMENTS; slot++) {
		variable.location = scope->probe->is_go ? location_of_go_argument(slot)
							: location_of_argument(slot);
		if (scope_add_argument(scope, slot + 1, variable))
			return -ENOMEM;
	}
	return 0;
}

static int add_parameters(struct scope *scope, struct copy *copy)
{
	Dwarf_Die origin = origin_of(&copy->entry);
	struct type_ref result_ref = result_of(&copy->entry);
	struct type result = type_read(result_ref);
	struct signature signature = { scope, copy, { .slot = result_takes_register(&result) } };

	/* Outside C, even a small struct may come back through an address that is passed first. */
	signature.convention.is_lost =
		!follows_c(copy) ||
		(result.kind == TYPE_STRUCT && !signature.convention.slot && !is_c(copy));
	scope->near = type_in_dwarf(&copy->entry);
	if (prototype_begin(scope, result_ref) || add_children(&signature, &origin) ||
	    prototype_end(scope, signature.is_variadic))
		return -ENOMEM;
	if (!follows_c(copy) && add_registers(scope, NULL))
		return -ENOMEM;
	return add_result(scope, result, NULL);
}

static int refuse_stack_convention(struct scope *scope, const struct user_site *site,
				   const struct symbol *symbol)
{
	go_functions functions = {};
	int err = elf_read_go_functions(file_of(scope, site), &functions);
	const struct go_function *function =
		err ? NULL : go_function_at(&functions, symbol->address);

	if (function && function->may_pass_on_stack)
		scope->refusal =
			"it may take its arguments on the stack, as Go does in assembly and before 1.18; time its caller";
	vec_free(&functions);
	return err;
}

/* Adds the names that DWARF gives to all the function's copies, or says why there are none. */
static int add_described(struct scope *scope)
{
	vec_for_each(site, &scope->probe->user_sites) {
		const char *earlier = scope->prototype;
		struct copy copy;

		if (site->role != USER_ENTRY)
			continue;
		copy = find_copy(scope, site);
		if (copy.symbol && is_clone(&copy))
			return scope_refuse_clone(scope, copy.symbol->name);
		if (copy.symbol && scope->probe->is_go &&
		    refuse_stack_convention(scope, site, copy.symbol))
			return -ENOMEM;
		if (!copy.is_described) {
			scope->unknown_names = "its file has no DWARF for it";
			continue;
		}
		scope->variables.count = 0;
		if (add_parameters(scope, &copy))
			return -ENOMEM;
		if (earlier && earlier != scope->prototype)
			scope->unknown_names = "several functions have that name";
	}
	return 0;
}

int scope_of_user_function(struct scope *scope)
{
	const char *lost = scope->probe->loses_arguments ? ARGUMENT_LOST : NULL;
	int err = add_described(scope);

	if (err)
		return err;
	if (lost && !scope->unknown_names)
		scope->unknown_names = lost;
	if (scope->unknown_names || scope->refusal) {
		scope->variables.count = 0;
		scope->prototype = NULL;
		if (add_registers(scope, scope->refusal ?: lost) ||
		    add_result(scope, type_integer(WORD_SIZE, true), scope->refusal))
			return -ENOMEM;
	}
	return scope_add(scope, (struct variable){ "caller", type_integer(WORD_SIZE, false),
						   .location = location_of_return_address(),
						   .space = SPACE_USER, .style = STYLE_CALLER,
						   .is_builtin = true });
}
