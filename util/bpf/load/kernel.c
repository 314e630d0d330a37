#include "util/bpf/load/kernel.h"

#include <bpf/btf.h>
#include <string.h>

#include "util/bpf/load/kernel_btf.h"

#define FENTRY_WOULD_LOSE ", and skips fentry on a CPU where a task is preempted in it"

static bool has_member(const struct btf_file *btf, const struct btf_type *type, const char *name)
{
	for (uint16_t i = 0; i < btf_vlen(type); i++) {
		if (strcmp(btf_file_string(btf, btf_members(type)[i].name_off), name) == 0)
			return true;
	}
	return false;
}

/* Sessions are built on fprobes, which once kept their returns in a small pool, the rethook. */
static bool has_sessions(const struct btf_file *btf)
{
	int fprobe = kernel_btf_find("fprobe", BTF_KIND_STRUCT);

	if (fprobe < 0 || has_member(btf, btf_file_type(btf, fprobe), "rethook"))
		return false;
	return kernel_btf_find("bpf_session_is_return", BTF_KIND_FUNC) > 0 &&
	       kernel_btf_find("register_fprobe_ips", BTF_KIND_FUNC) > 0;
}

struct kernel_traits kernel_traits_read(void)
{
	enum preemption preemption = preemption_mode();

	return (struct kernel_traits){ .preemption = preemption,
				       .preempts = preemption != PREEMPTION_NONE,
				       .has_sessions = has_sessions(kernel_btf()) };
}

enum kernel_probe kernel_default_probe(const struct kernel_traits *kernel)
{
	if (!kernel->preempts)
		return KERNEL_PROBE_FENTRY;
	return kernel->has_sessions ? KERNEL_PROBE_SESSION : KERNEL_PROBE_KPROBE;
}

const char *kernel_probe_name(enum kernel_probe probe)
{
	static const char *const names[] = {
		[KERNEL_PROBE_FENTRY] = "fentry",
		[KERNEL_PROBE_SESSION] = "kprobe session",
		[KERNEL_PROBE_KPROBE] = "kprobe",
	};

	return names[probe];
}

const char *kernel_default_reason(const struct kernel_traits *kernel)
{
	static const char *const reasons[] = {
		[PREEMPTION_NONE] =
			"the kernel does not preempt its own code, so the cheapest probe loses nothing",
		[PREEMPTION_LAZY] = "the kernel preempts (lazy)" FENTRY_WOULD_LOSE,
		[PREEMPTION_FULL] = "the kernel preempts (full)" FENTRY_WOULD_LOSE,
		[PREEMPTION_REAL_TIME] = "the kernel preempts (PREEMPT_RT)" FENTRY_WOULD_LOSE,
		[PREEMPTION_UNKNOWN] =
			"debugfs' sched/preempt can't be read, so the kernel may preempt, which would make it skip fentry",
	};

	return reasons[kernel->preemption];
}
