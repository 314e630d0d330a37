/* Finds out what works by attaching to something that is rarely called. */
#include <sys/mman.h>

#include "util/base/error.h"
#include "util/base/text.h"
#include "util/bpf/latency.h"
#include "util/bpf/support.h"
#include "util/probe/resolve.h"
#include "util/uprobe/x86/capstone.h"

/* In a file that no process maps, so that the probe changes nobody's code. */
static int add_unused_function(int *file, struct probe_set *probes)
{
	struct probe *probe = probe_set_add(probes, PROBE_USER, "a test function");

	if (!probe)
		return -ENOMEM;
	*file = memfd_create("ptool", MFD_CLOEXEC);
	if (*file < 0 || ftruncate(*file, sysconf(_SC_PAGESIZE)))
		return fail(errno, "cannot make a file to probe: %m; try again");
	probe->path = text_format("/proc/self/fd/%d", *file);
	if (!probe->path)
		return fail_nomem();
	return vec_push(&probe->user_sites, (struct user_site){ .role = USER_ENTRY });
}

static int add_test_probe(enum latency_feature feature, int *file, struct probe_set *probes)
{
	int err;

	if (feature == FEATURE_TRACEPOINT)
		return resolve_event_pair("sched:sched_process_exec,sched:sched_process_exit",
					  probes);
	if (feature != FEATURE_UPROBE)
		return latency_resolve((char *[]){ "ksys_sync" }, 1, probes);
	err = capstone_load();
	if (err)
		return err;
	return add_unused_function(file, probes);
}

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
	autoclose int code = -1;
	int err = support_begin();

	if (err)
		return err;
	err = add_test_probe(feature, &code, &probes);
	if (err)
		return err;
	err = latency_engine_create(&config, &engine);
	if (err)
		return err;
	return engine->ops->prepare(engine);
}
