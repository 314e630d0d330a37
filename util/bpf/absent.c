/* What a build with NO_BPF=1 has in place of the BPF engines. */
#include "util/base/error.h"
#include "util/bpf/latency.h"
#include "util/bpf/lookup/lookup.h"
#include "util/bpf/prog.h"
#include "util/probe/resolve.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static int refuse(void)
{
	return fail(
		EOPNOTSUPP,
		"this ptool was built without BPF support; install clang, bpftool and libbpf-dev, and run make without NO_BPF=1");
}

bool latency_engine_is_built(void)
{
	return false;
}

int latency_engine_check(void)
{
	return refuse();
}

int lookup_kernel_functions(char *const *patterns, size_t count, size_t limit,
			    struct probe_set *set)
{
	return resolve_kernel_functions(patterns, count, limit, set);
}

int lookup_kernel_functions_for_bpf(char *const *patterns, size_t count, size_t limit,
				    struct probe_set *set)
{
	return refuse();
}

int latency_engine_create(const struct latency_config *config, struct engine **engine)
{
	return refuse();
}

int latency_feature_check(enum latency_feature feature)
{
	return refuse();
}

int latency_default_probe(const char **probe, const char **reason)
{
	return refuse();
}

int prog_profile_create(const prog_selectors *programs, const counter_list *metrics,
			const struct tasks *tasks, struct engine **engine)
{
	return refuse();
}

int prog_latency_create(const prog_selectors *programs, const struct linear_scale *linear,
			const struct tasks *tasks, struct engine **engine)
{
	return refuse();
}

int prog_check(void)
{
	return refuse();
}
