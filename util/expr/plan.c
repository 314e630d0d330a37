#include "util/expr/plan.h"

#include <string.h>

#include "util/expr/check.h"
#include "util/expr/generate.h"
#include "util/expr/glob.h"
#include "util/model/group.h"
#include "util/symbols/kallsyms.h"

int plan_add_glob(struct plan *plan, const char *pattern)
{
	struct glob glob = { pattern };
	int err;

	vec_for_each(known, &plan->globs) {
		if (strcmp(known->pattern, pattern) == 0)
			return (int)(known - plan->globs.items);
	}
	err = glob_compile(pattern, &glob.table);
	if (err)
		return err;
	return vec_push(&plan->globs, glob) ? -ENOMEM : (int)plan->globs.count - 1;
}

int plan_need_symbols(struct plan *plan)
{
	return plan->symbols ? 0 : kallsyms_load(KALLSYMS_PATH, ALIAS_FIRST, &plan->symbols);
}

static void binding_clear(struct binding *binding)
{
	vec_for_each(op, &binding->ops) {
		vec_free(&(*op)->ranges);
		free(*op);
	}
	vec_free(&binding->ops);
	vec_free(&binding->by);
	vec_free(&binding->show);
	expr_destroy(binding->typed_keys[0]);
	expr_destroy(binding->typed_keys[1]);
	scope_clear(&binding->scope);
}

static int check_term(struct checker *checker, const struct node *root, struct op **op)
{
	int err = check_value(checker, root, NULL, op);

	if (!err && (*op)->kind == OP_LITERAL)
		return check_fail(checker, root->whole,
				  "this text is the same for all calls; leave the quotes out");
	return err;
}

static int bind_terms(struct checker *checker, term_list *terms)
{
	for (size_t i = 0; i < checker->expr->term_count; i++) {
		struct term term = { checker->expr->terms[i].name };
		int err = check_term(checker, checker->expr->terms[i].root, &term.op);

		if (!err && term.op->style == STYLE_SYMBOL && !op_is_user_symbol(term.op))
			err = plan_need_symbols(checker->plan);
		if (err)
			return err;
		if (vec_push(terms, term))
			return -ENOMEM;
	}
	return 0;
}

static int bind_key(struct plan *plan, struct binding *binding, bool at_end)
{
	const struct probe *probe = binding->scope.probe;
	struct checker checker = { plan, binding, .sides = at_end ? END_ONLY : BEGINNING_ONLY };
	struct op **keys = binding->keys;
	int err = expr_parse("--key", at_end ? probe->end.key : probe->begin.key, 1,
			     &binding->typed_keys[at_end]);

	if (err)
		return err;
	checker.expr = binding->typed_keys[at_end];
	err = check_term(&checker, checker.expr->terms->root, &keys[at_end]);
	if (!err && at_end && op_is_text(keys[0]) != op_is_text(keys[1]))
		return check_fail(
			&checker, checker.expr->terms->root->whole,
			"one end has a number here and the other a text; give keys that can be equal");
	return err;
}

static int bind_use(struct plan *plan, struct binding *binding, enum expr_use use)
{
	struct checker checker = { plan, binding, plan->request->uses[use] };

	if (use == EXPR_IF)
		return check_condition(&checker, checker.expr->terms[0].root, &binding->filter);
	return bind_terms(&checker, use == EXPR_BY ? &binding->by : &binding->show);
}

int plan_add(struct plan *plan, struct scope *scope)
{
	scoped(binding_clear) struct binding binding = { *scope };

	*scope = (struct scope){};
	for (enum expr_use use = 0; use < EXPR_USES; use++) {
		const struct expr *expr = plan->request->uses[use];
		int err = expr ? bind_use(plan, &binding, use) : 0;

		if (err)
			return fail_context(err, "%s", expr->option);
	}
	for (int end = 0; end < 2 && binding.scope.probe->begin.key; end++) {
		int err = bind_key(plan, &binding, end);

		if (err)
			return fail_context(err, "--key");
	}
	if (vec_push(&plan->bindings, binding))
		return -ENOMEM;
	binding = (struct binding){};
	return 0;
}

/* A function's types take a while to read, and "--by comm" needs none. */
static bool names_only_tasks(const struct expr_request *request)
{
	for (enum expr_use use = 0; use < EXPR_USES; use++) {
		const struct expr *expr = request->uses[use];

		for (size_t i = 0; expr && i < expr->node_count; i++) {
			if (expr->nodes[i].kind == NODE_NAME &&
			    group_key_find(expr->nodes[i].text) == GROUP_EXPRESSION)
				return false;
		}
	}
	return true;
}

static int bind_probe(struct plan *plan, const struct probe_set *set, const struct probe *probe)
{
	scoped(scope_clear) struct scope scope = { &plan->sources, set, probe };
	bool is_function = probe->kind == PROBE_KERNEL || probe->kind == PROBE_USER;
	int err = is_function && names_only_tasks(plan->request) ? 0 : scope_describe(&scope);

	if (err)
		return err;
	return plan_add(plan, &scope);
}

static bool reads_parameters(const struct binding *binding)
{
	vec_for_each(op, &binding->ops) {
		if ((*op)->kind == OP_LOCATION && (*op)->location.kind != LOCATION_CALLER)
			return true;
	}
	return false;
}

static int skip_clones(struct probe_set *set, struct probe *probe)
{
	for (size_t i = probe->kernel_sites.count; i--;) {
		const struct kernel_site *site = &probe->kernel_sites.items[i];

		if (!site->clone)
			continue;
		if (skipped_add(&set->skipped, site->symbol,
				"it is a clone, whose parameters the compiler may have moved"))
			return -ENOMEM;
		probe_drop_kernel_site(probe, i);
	}
	return 0;
}

static int skip_probe(struct probe_set *set, size_t index)
{
	autofree char *cause = strndup(error_message(), error_cause_length(error_message()));

	if (!cause || skipped_add(&set->skipped, set->probes.items[index].name, cause))
		return fail_nomem();
	probe_set_drop(set, index);
	return 0;
}

static int bind_all(struct plan *plan, struct probe_set *set)
{
	size_t matched = set->probes.count;

	while (plan->bindings.count < set->probes.count) {
		size_t index = plan->bindings.count;
		struct probe *probe = &set->probes.items[index];
		int err = bind_probe(plan, set, probe);

		/* With nothing left to time, the last function's fault is the run's. */
		if (err == -EINVAL && probe->from_glob && set->probes.count > 1)
			err = skip_probe(set, index);
		else if (err == -EINVAL && probe->from_glob && matched > 1)
			return fail_context(err, "none of the %zu functions fits", matched);
		else if (!err && reads_parameters(&plan->bindings.items[index]))
			err = skip_clones(set, probe);
		if (err)
			return err;
	}
	return 0;
}

/* Some limits show only in the code. A program that fails to load could not say which. */
static int try_generating(const struct plan *plan)
{
	vec_for_each(binding, &plan->bindings) {
		for (enum stage stage = 0; stage < STAGES; stage++) {
			scoped(code_clear) struct code code = {};
			int err = generate(plan, &(struct site_binding){ 0, binding }, 1, stage,
					   false, &code);

			if (err)
				return err;
		}
	}
	return 0;
}

static bool has_keys(const struct probe_set *set)
{
	vec_for_each(probe, &set->probes) {
		if (probe->begin.key)
			return true;
	}
	return false;
}

int plan_create(const struct expr_request *request, struct probe_set *set, struct plan **result)
{
	guarded(plan_destroy) struct plan *plan = NULL;
	int err;

	if (expr_request_is_empty(request) && !has_keys(set))
		return 0;
	plan = calloc(1, sizeof(*plan));
	if (!plan)
		return fail_nomem();
	plan->request = request;
	err = bind_all(plan, set);
	if (err)
		return err;
	err = plan_lay_out(plan);
	if (err)
		return err;
	err = try_generating(plan);
	if (err)
		return err;
	*result = take_ptr(plan);
	return 0;
}

void plan_destroy(struct plan *plan)
{
	if (!plan)
		return;
	vec_for_each(binding, &plan->bindings)
		binding_clear(binding);
	vec_free(&plan->bindings);
	vec_free(&plan->globs);
	scope_sources_clear(&plan->sources);
	symtab_destroy(plan->symbols);
	free(plan);
}

bool plan_reads_source(const struct plan *plan, const struct probe *probe, bool at_end)
{
	if (!plan)
		return false;
	vec_for_each(binding, &plan->bindings) {
		vec_for_each(op, &binding->ops) {
			if (binding->scope.probe == probe && (*op)->kind == OP_LOCATION &&
			    (*op)->at_end == at_end)
				return true;
		}
	}
	return false;
}
