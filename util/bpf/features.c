/* Finds out what works by attaching to something that is rarely called. */
#include "util/base/error.h"
#include "util/bpf/latency.h"
#include "util/bpf/support.h"
#include "util/target/event_pair.h"
#include "util/target/resolve.h"

int latency_feature_check(enum latency_feature feature)
{
	scoped(probe_set_clear) struct probe_set probes = {};
	const struct tasks nobody = { .scope = TASKS_LISTED };
	const struct latency_config config = {
		.tasks = &nobody,
		.probes = &probes,
		.attach = feature == FEATURE_FENTRY ? ATTACH_FENTRY : ATTACH_KPROBE,
	};
	guarded(engine_destroy) struct engine *engine = NULL;
	int err = support_begin();

	if (err)
		return err;
	if (feature == FEATURE_UPROBE) {
		if (access("/sys/bus/event_source/devices/uprobe", F_OK))
			return fail(
				EOPNOTSUPP,
				"this kernel has no uprobes; use one built with CONFIG_UPROBE_EVENTS");
		return 0;
	}
	if (feature == FEATURE_TRACEPOINT)
		err = resolve_event_pair("sched:sched_process_exec,sched:sched_process_exit",
					 &probes);
	else
		err = resolve_kernel_functions_by_name((char *[]){ "ksys_sync" }, 1, 0, &probes);
	return err ?: latency_engine_create(&config, &engine) ?: engine->ops->prepare(engine);
}
