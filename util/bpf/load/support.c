#include "util/bpf/load/support.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/scope.h"
#include "util/bpf/load/kernel_btf.h"
#include "util/sys/sys.h"

static int printf_like(2, 0) print_log(enum libbpf_print_level level, const char *fmt, va_list args)
{
	if (log_is_verbose() && level != LIBBPF_DEBUG)
		log_verbatim_args(fmt, args);
	return 0;
}

static int check_capabilities(void)
{
	bool bpf = capability_held(CAP_BPF), perfmon = capability_held(CAP_PERFMON);

	if (capability_held(CAP_SYS_ADMIN) || (bpf && perfmon))
		return 0;
	if (bpf || perfmon)
		return fail(
			EPERM,
			"cannot load BPF programs without %s; grant that too, or run ptool with sudo",
			bpf ? "CAP_PERFMON" : "CAP_BPF");
	return fail(
		EPERM,
		"cannot load BPF programs without CAP_BPF and CAP_PERFMON; run ptool with sudo");
}

/*
 * Linux 6.1 is the first on which a tracing program can add to a map that is not preallocated, and
 * earlier ones WARN when such a program is loaded. Its allocator is the sign, since distributions
 * bring newer BPF to older kernels.
 */
static int check_kernel_age(void)
{
	struct utsname system;

	if (kernel_btf_find("bpf_mem_alloc", BTF_KIND_STRUCT) > 0)
		return 0;
	uname(&system);
	return fail(
		EOPNOTSUPP,
		"timing with BPF needs Linux 6.1 or later, and this is %s; latency without -b, trace and profile use ftrace instead",
		system.release);
}

int support_begin(void)
{
	int err = lockdown_check();

	if (err)
		return err;
	err = check_capabilities();
	if (err)
		return err;
	libbpf_set_print(print_log);
	if (access(KERNEL_BTF, R_OK))
		return fail(EOPNOTSUPP,
			    "cannot read " KERNEL_BTF
			    ": %m; BPF tracing needs a kernel built with CONFIG_DEBUG_INFO_BTF");
	err = kernel_btf_read();
	if (err)
		return err;
	return check_kernel_age();
}

static const char *remedy_for(int error, const char *otherwise)
{
	if (error == -EPERM)
		return "run ptool with sudo, on a kernel that is not locked down";
	if (error == -EMFILE)
		return "raise the limit of open files with ulimit -n, or time fewer functions";
	return otherwise;
}

int support_fail(int err, const char *what)
{
	return fail(-err, "cannot %s: %m; %s", what, remedy_for(err, "-v shows libbpf's log"));
}

/* From a perf event, EACCES is a refusal too. From a load, it is the verifier's verdict. */
const char *link_remedy(int error, const char *otherwise)
{
	return remedy_for(error == -EACCES ? -EPERM : error, otherwise);
}

/*
 * The kernel waits for an RCU grace period when a map of maps is updated. But it skips kprobes on
 * this CPU for a moment first, so this is only for where membarrier(2) does not wait.
 */
static int update_map_of_maps(void)
{
	LIBBPF_OPTS(bpf_map_create_opts, options);
	autoclose int inner = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, 4, 4, 1, NULL);
	autoclose int outer = -1;
	uint32_t key = 0;

	options.inner_map_fd = inner;
	if (inner >= 0)
		outer = bpf_map_create(BPF_MAP_TYPE_ARRAY_OF_MAPS, NULL, 4, 4, 1, &options);
	if (outer < 0 || bpf_map_update_elem(outer, &key, &inner, BPF_ANY))
		return support_fail(-errno, "wait for the running BPF programs");
	return 0;
}

/* membarrier(2) returns at once on a single CPU, and fails on a nohz_full machine. */
int support_wait_for_programs(void)
{
	if (sysconf(_SC_NPROCESSORS_ONLN) > 1 &&
	    syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0) == 0)
		return 0;
	return update_map_of_maps();
}

int support_run(const struct bpf_program *program, const uint64_t *arguments, size_t count)
{
	LIBBPF_OPTS(bpf_test_run_opts, once, .ctx_in = arguments,
		    .ctx_size_in = count * sizeof(*arguments));
	int err = bpf_prog_test_run_opts(bpf_program__fd(program), &once);

	if (err)
		return err;
	return (int)once.retval;
}
