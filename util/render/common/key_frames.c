#include "util/render/common/key_frames.h"

#include <fnmatch.h>
#include <string.h>

/* Each list is globs that spaces divide. They match a name without its leading underscores. */

static const char wait_machinery[] =
	/* Tracing. */
	"bpf_trace_run* bpf_prog_* traceiter_* trace_contention_* ftrace_* return_to_handler "
	"arch_rethook_trampoline kretprobe_trampoline function_graph_* fprobe_* kprobe_multi_* "
	/* Going to sleep. */
	"schedule schedule_timeout* schedule_hrtimeout* schedule_preempt_disabled schedule_rtlock "
	"io_schedule* preempt_schedule* cond_resched* switch_to finish_task_switch "
	"wait_for_common* wait_for_completion* wait_woken wait_on_bit* out_of_line_wait_on_bit* "
	"bit_wait* poll_schedule_timeout folio_wait_bit* "
	/* Waking. */
	"try_to_wake_up ttwu_* *_wake_function wake_up* wake_bit_function wake_page_function "
	"folio_wake_bit swake_up* complete complete_all complete_with_flags pollwake "
	"ep_poll_callback hrtimer_wakeup hrtimer_run_queues run_hrtimer hrtimer_interrupt "
	"process_timeout call_timer_fn run_timers run_timer_* "
	/* Locks. */
	"mutex_lock* mutex_unlock* mutex_*spin* osq_lock rwsem_* down down_* up up_read up_write "
	"percpu_down_* percpu_up_* percpu_rwsem_* rt_mutex_* rtlock_* rt_spin_* rt_read_* "
	"rt_write_* rwbase_* raw_spin_* raw_read_* raw_write_* *queued_*_lock_slowpath "
	"futex_* do_futex";

/* Where the kernel's own work begins. */
static const char kernel_entries[] =
	"x64_sys_* ia32_sys_* arm64_sys_* do_syscall_* entry_SYSCALL* invoke_syscall el0* el1* "
	"do_el0_svc asm_* ret_from_fork* kthread *exit_to_user_mode* irqentry_exit*";

static const char library_wrappers[] =
	"libc_* GI_* IO_* lll_* futex_* pthread_* new_sem_* do_futex_wait sem_* mtx_* cnd_* "
	"*_nocancel *syscall_cancel* syscall libc.so* libc-* libpthread* ld-musl* [[]vdso]* [[]unknown] "
	"read readv pread* write writev pwrite* open open64 openat* close fsync fdatasync sync "
	"syncfs msync ioctl fcntl fcntl64 flock mmap mmap64 munmap mprotect madvise "
	"stat stat64 fstat* lstat* unlink rename ftruncate* fallocate* sendfile* splice "
	"send sendto sendmsg sendmmsg recv recvfrom recvmsg recvmmsg accept accept4 connect "
	"poll ppoll select pselect epoll_wait epoll_pwait* wait wait4 waitid waitpid pause "
	"sigsuspend sigtimedwait sigwait sched_yield sleep usleep nanosleep clock_nanosleep* "
	"fread* fwrite* fflush* fgets* fputs* puts getline getdelim fclose fopen* new_do_write "
	"printf* fprintf* vfprintf* buffered_vfprintf overflow uflow underflow "
	"clock_gettime vdso_* kernel_clock_gettime "
	"gthread_* std::mutex::* std::condition_variable::* std::this_thread::* std::lock_guard* "
	"std::unique_lock* std::sys::* std::thread::sleep syscall.* runtime.futex* "
	"runtime/internal/syscall.* internal/runtime/syscall* internal/poll.*";

/* A compiler's suffix, as in ".isra.0", and remarks such as " (inlined)" do not count. */
static bool glob_matches(const char *glob, const char *name)
{
	char stem[64];
	size_t length = strcspn(name, ". @(");

	if (fnmatch(glob, name, 0) == 0)
		return true;
	if (!name[length] || length >= sizeof(stem))
		return false;
	*(char *)mempcpy(stem, name, length) = '\0';
	return fnmatch(glob, stem, 0) == 0;
}

static bool is_among(const char *globs, const char *name)
{
	name += strspn(name, "_");
	while (*globs) {
		size_t length = strcspn(globs, " ");
		char glob[64];

		if (*globs == *name || *globs == '*' || *globs == '[') {
			*(char *)mempcpy(glob, globs, length) = '\0';
			if (glob_matches(glob, name))
				return true;
		}
		globs += length + (globs[length] == ' ');
	}
	return false;
}

bool is_wait_machinery(const char *function)
{
	return is_among(wait_machinery, function);
}

/* The position of the first frame, from the given one, that is not among globs; or the count. */
static size_t skip(const frame_list *stack, size_t from, const char *globs)
{
	while (from < stack->count && is_among(globs, stack->items[from]))
		from++;
	return from;
}

static const char *frame_at(const frame_list *stack, size_t position)
{
	return position < stack->count ? stack->items[position] : NULL;
}

static const char *kernel_frame_at(const frame_list *stack, size_t position)
{
	const char *name = frame_at(stack, position);

	return name && !is_among(kernel_entries, name) ? name : NULL;
}

static struct key_frames in_kernel(const frame_list *kernel, size_t position,
				   const frame_list *user)
{
	return (struct key_frames){
		.function = kernel->items[position],
		.caller = kernel_frame_at(kernel, skip(kernel, position + 1, wait_machinery)),
		.program = frame_at(user, skip(user, 0, library_wrappers)),
	};
}

/* Code without a symbol is FILE+0xOFFSET. */
static bool has_symbol(const char *frame)
{
	return !strstr(frame, "+0x");
}

struct key_frames key_frames_of_wait(const frame_list *kernel, const frame_list *user)
{
	size_t position = skip(kernel, 0, wait_machinery), own = skip(user, 0, library_wrappers);

	if (kernel_frame_at(kernel, position))
		return in_kernel(kernel, position, user);
	/* The kernel did nothing but wait, as in a futex. What the program called says why. */
	if (own && (has_symbol(user->items[own - 1]) || own == user->count))
		return (struct key_frames){ user->items[own - 1], .program = frame_at(user, own) };
	/* It called no library, or an address there says less than the program's own function. */
	if (user->count)
		return (struct key_frames){ user->items[own], frame_at(user, own + 1) };
	return (struct key_frames){ frame_at(kernel, position) ?: frame_at(kernel, position - 1) };
}

struct key_frames key_frames_of_sample(const frame_list *kernel, const frame_list *user)
{
	/* A timer that expires while interrupts are off fires where they are turned back on. */
	size_t position = skip(kernel, 0, "raw_spin_unlock_irq*");

	if (kernel->count)
		return in_kernel(kernel, position < kernel->count ? position : 0, user);
	return (struct key_frames){ frame_at(user, 0),
				    frame_at(user, skip(user, 1, library_wrappers)) };
}
