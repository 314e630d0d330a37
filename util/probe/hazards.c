/* The kernel functions on which a BPF trampoline does harm. */
#include "util/probe/resolve.h"

#include "util/base/macros.h"
#include "util/base/text.h"
#include "util/probe/clones.h"
#include "util/probe/pattern.h"

/*
 * A trampoline calls these before its guard against recursion, or after it, so one that is attached
 * to them overflows the stack. Each kernel refuses only some, and 6.1 not the first two.
 */
static const char *const called_by_trampolines[] = {
	"__rcu_read_lock",
	"__rcu_read_unlock",
	"migrate_disable",
	"migrate_enable",
	"preempt_count_add",
	"preempt_count_sub",
	"rcu_read_unlock_strict",
	"__bpf_prog_enter*",
	"__bpf_prog_exit*",
	"__bpf_tramp_e*",
	"bpf_prog_inc_misses_counter",
	/* The slow path of rcu_read_unlock(), while its reason to be taken still stands. */
	"rcu_read_unlock_special",
	"rcu_unlock_needs_exp_handling",
	"raise_softirq_irqoff",
	"__raise_softirq_irqoff",
	"rcu_preempt_deferred_qs_irqrestore",
	"preempt_schedule",
	"preempt_schedule_notrace",
	"preempt_schedule_common",
	"dynamic_preempt_schedule*",
	/* What the above call in a kernel that is built for debugging. */
	"lock_acquire",
	"lock_release",
	"lock_is_held_type",
	"rcu_is_watching",
	"debug_lockdep_rcu_enabled",
	"rcu_lockdep_current_cpu_online",
	"rcu_read_lock_*held",
	"debug_smp_processor_id",
	"__this_cpu_preempt_check",
	"check_preemption_disabled",
	"in_lock_functions",
	"get_lock_parent_ip",
	"trace_preempt_o*",
	"tracer_preempt_o*",
	"trace_hardirqs_o*",
	"tracer_hardirqs_o*",
};

/* A call holds the trampoline until it returns, so one that ends its task leaks it for good. */
static const char *const may_end_the_task[] = {
	"x64_sys_call",
	"x32_sys_call",
	"ia32_sys_call",
	"invoke_syscall",
	"el0_svc_common",
	"do_el0_svc",
	"get_signal",
	"arch_do_signal_or_restart",
	"do_signal",
	"do_notify_resume",
	"exit_to_user_mode_loop",
	"exit_to_user_mode_prepare",
	"syscall_trace_enter",
	"__secure_computing",
	"__seccomp_filter",
	"ret_from_fork",
	"call_usermodehelper_exec_async",
	"oops_end",
	"__*_sys_reboot",
};

static const char *const never_return[] = {
	"do_exit",
	"do_group_exit",
	"do_task_dead",
	"make_task_dead",
	"__*_sys_exit",
	"__*_sys_exit_group",
	"kthread",
	"kthreadd",
	"kthread_exit",
	"kthread_complete_and_exit",
	"__module_put_and_kthread_exit",
	"io_wq_worker",
	"io_sq_thread",
	"vhost_task_fn",
	"kunit_try_catch_throw",
	"cpu_startup_entry",
	"start_secondary",
	"arch_cpu_idle_dead",
	"*_play_dead",
	"stop_this_cpu",
	"panic",
	"usercopy_abort",
	"*fortify_panic",
	"machine_real_restart",
	"rewind_stack_and_make_dead",
};

#define LISTED(globs, function) text_matches_any(globs, ARRAY_SIZE(globs), function)

void hazards_mark(struct kernel_site *site, const char *name)
{
	char function[KERNEL_NAME_SIZE];

	snprintf(function, sizeof(function), "%.*s", (int)kernel_name_length(name), name);
	site->never_returns |= LISTED(never_return, function);
	site->in_trampolines |= LISTED(called_by_trampolines, function);
	site->no_fentry |= site->in_trampolines || LISTED(may_end_the_task, function);
}
