/* Loads the tracker, and attaches each kind of call that the run has. */
#include "util/bpf/probes/probes.h"

#include "util/base/error.h"

static const struct call_kind *const kinds[] = {
	&kernel_function_kind, &event_pair_kind, &block_kind,	      &runqueue_kind,
	&syscalls_kind,	       &locks_kind,	 &user_function_kind,
};

static void choose_programs(const struct object *object)
{
	if (object->config->why)
		why_choose_programs(object);
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (object_has_probe(object, kinds[i]->kind))
			kinds[i]->choose_programs(object);
	}
	uprobes_configure(object);
}

int attach_load(struct tracker *tracker, const struct latency_config *config)
{
	return tracker_load(tracker, config, choose_programs);
}

static int attach_uprobes(struct tracker *tracker)
{
	int err;

	if (!tracker->uprobes.list.count)
		return 0;
	err = uprobes_prepare(&tracker->uprobes, &tracker->object);
	if (err)
		return err;
	err = keeper_create(&tracker->object, &tracker->uprobes, &tracker->keeper);
	if (err)
		return err;
	uprobes_attached(&tracker->uprobes, &tracker->object);
	return 0;
}

static int attach_kinds(struct tracker *tracker, struct attach_outcome *outcome)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		int err;

		if (!object_has_probe(&tracker->object, kinds[i]->kind))
			continue;
		err = kinds[i]->attach(tracker, outcome);
		if (err)
			return err;
	}
	return attach_uprobes(tracker);
}

int attach_all(struct tracker *tracker, struct attach_outcome *outcome)
{
	const struct latency_config *config = tracker->object.config;
	int err = 0;

	outcome->errors = calloc(config->probes->probes.count, sizeof(int));
	if (!outcome->errors)
		return fail_nomem();
	if (config->why)
		err = why_attach_first(tracker);
	if (err)
		return err;
	err = attach_kinds(tracker, outcome);
	if (!err && config->why)
		err = why_attach_last(tracker);
	return err;
}

const char *attach_explain(int error)
{
	if (error == -ENOMEM || error == -EMFILE)
		return strerror(-error);
	return "the kernel refuses a probe there";
}
