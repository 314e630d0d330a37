/* Loads a deferred program together with the code of the expressions for its sites. */
#include "util/bpf/object/object.h"
#include "util/expr/generate.h"

typedef VEC(struct site_binding) site_bindings;

struct evaluators {
	site_bindings sites;
	struct code stages[STAGES];
};

static void evaluators_clear(struct evaluators *evaluators)
{
	vec_free(&evaluators->sites);
	for (enum stage stage = 0; stage < STAGES; stage++)
		code_clear(&evaluators->stages[stage]);
}

static int find_sites(const struct object *object, const struct program_target *target,
		      site_bindings *sites)
{
	vec_for_each(site, &object->sites) {
		const struct probe *probe = site_probe(object, site);
		struct site_binding bound = { site_number(site),
					      &object->config->plan->bindings.items[site->probe] };

		if (target->probe ? probe != target->probe : probe->kind != target->kind)
			continue;
		if (vec_push(sites, bound))
			return -ENOMEM;
	}
	return 0;
}

static bool has_stage(const struct plan *plan, enum stage stage)
{
	if (stage == STAGE_ENTRY)
		return plan->at_entry;
	if (stage == STAGE_END)
		return plan->at_end;
	return plan->has_keys;
}

static int generate_stages(const struct object *object, const struct program_target *target,
			   struct evaluators *evaluators)
{
	const struct plan *plan = object->config->plan;
	int err = find_sites(object, target, &evaluators->sites);

	for (enum stage stage = 0; !err && stage < STAGES; stage++) {
		if (has_stage(plan, stage))
			err = generate(plan, evaluators->sites.items, evaluators->sites.count,
				       stage, target->type == BPF_PROG_TYPE_TRACING,
				       &evaluators->stages[stage]);
	}
	return err;
}

int object_load_program(const struct object *object, const struct bpf_program *program,
			struct program_target target)
{
	scoped(evaluators_clear) struct evaluators evaluators = {};
	const struct generated_code generated = { object->skeleton->progs.ptool_library,
						  bpf_object__btf(object->skeleton->obj),
						  evaluators.stages };
	int err = object->config->plan ? generate_stages(object, &target, &evaluators) : 0;

	if (err)
		return err;
	return deferred_load(&object->deferred, program, &target, &generated);
}
