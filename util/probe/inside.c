#include "util/probe/inside.h"

#include <seccomp.h>
#include <string.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/text.h"
#include "util/symbols/symtab.h"
#include "util/sys/cgroup.h"
#include "util/sys/thread.h"

#define THREADS_MAX 100

#ifdef __x86_64__
#define SYSCALL_PREFIX "__x64_sys_"
#define NATIVE_SYSCALL_ENTRY "do_syscall_64"
#else
#define SYSCALL_PREFIX "__arm64_sys_"
#define NATIVE_SYSCALL_ENTRY "el0t_64_sync"
#endif

/* A round of looks at the threads ends after this long, so that it holds the run up no more. */
#define ROUND_NS (2 * NS_PER_SEC)
#define QUICK_ROUND_NS (10 * NS_PER_MS)
#define WAIT_NS (100 * NS_PER_MS)

bool inside_is_possible(const struct tasks *tasks)
{
	if (tasks->scope == TASKS_COMMAND)
		return tasks->command_is_early;
	return tasks->scope == TASKS_LISTED || tasks->cgroup;
}

static bool has_frame(const frame_list *frames, const char *name)
{
	vec_for_each(frame, frames) {
		/* A part that the compiler has moved away is still the function. */
		if (text_starts_with(*frame, name) &&
		    (!(*frame)[strlen(name)] || text_starts_with(*frame + strlen(name), ".cold")))
			return true;
	}
	return false;
}

/* A function can have several names, and a stack has the one that its file prefers. */
static bool has_user_function(const frame_list *frames, const struct probe_set *probes,
			      const struct probe *probe)
{
	vec_for_each(file, &probes->files) {
		if (strcmp(file->path, probe->path) != 0)
			continue;
		vec_for_each(site, &probe->user_sites) {
			const struct symbol *symbol = NULL;
			autofree char *readable = NULL;

			if (site->role == USER_ENTRY && !site->path)
				symbol = elf_file_symbol_at(file->elf, site->offset);
			if (!symbol)
				continue;
			readable = frame_name(symbol->name);
			if (readable && has_frame(frames, readable))
				return true;
		}
	}
	return false;
}

/* Most of these functions only jump to another one, and so are on no stack. */
static bool serves_syscall_of(const struct probe *probe, pid_t tid)
{
	int number;

	if (!text_starts_with(probe->name, SYSCALL_PREFIX))
		return false;
	number = seccomp_syscall_resolve_name(probe->name + strlen(SYSCALL_PREFIX));
	return number >= 0 && number == thread_syscall(tid);
}

static bool is_inside(const struct inside *inside, const struct probe *probe,
		      const struct slow_call *call)
{
	if (probe->kind == PROBE_USER)
		return has_user_function(&call->user_stack, inside->probes, probe);
	if (probe->kind == PROBE_SYSCALLS)
		return thread_syscall(call->tid) >= 0;
	vec_for_each(site, &probe->kernel_sites) {
		if (has_frame(&call->stack, site->symbol) || has_frame(&call->stack, probe->name))
			return true;
	}
	return probe->kind == PROBE_KERNEL && serves_syscall_of(probe, call->tid);
}

static int read_stacks(const struct inside *inside, pid_t tid, uint64_t round_ns,
		       struct slow_call *call, bool *has_hit_probe)
{
	*has_hit_probe = true;
	if (!inside->read_thread)
		return thread_kernel_stack(tid, &call->stack);
	return inside->read_thread(inside->context, tid, round_ns + WAIT_NS, call, has_hit_probe);
}

static int set_stacks(struct inside_thread *thread, const struct slow_call *seen)
{
	struct slow_call *call = &thread->call;

	frames_clear(&call->stack);
	frames_clear(&call->user_stack);
	if (frames_copy(&call->stack, &seen->stack) ||
	    frames_copy(&call->user_stack, &seen->user_stack))
		return -ENOMEM;
	return thread->probe->kind == PROBE_USER ? frames_copy(&call->stack, &seen->user_stack) : 0;
}

/*
 * The malloc'ed name of the call; NULL if memory ran out. A 32-bit task numbers its system calls in
 * another way, and only the stack tells that, so its call keeps the name of the probe.
 */
static char *name_call(const struct probe *probe, const struct slow_call *seen)
{
	char *name = NULL;

	if (probe->kind == PROBE_SYSCALLS && has_frame(&seen->stack, NATIVE_SYSCALL_ENTRY)) {
		int number = thread_syscall(seen->tid);

		if (number >= 0)
			name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);
	}
	return name ?: strdup(probe->name);
}

static int add_thread(struct inside *inside, const struct probe *probe,
		      const struct thread_status *status, const struct slow_call *seen)
{
	struct inside_thread *thread = vec_add(&inside->threads);

	if (!thread)
		return -ENOMEM;
	thread->probe = probe;
	thread->switches = status->switches;
	thread->call = (struct slow_call){ .name = name_call(probe, seen),
					   .pid = status->pid,
					   .tid = status->tid,
					   .cpu = status->cpu,
					   .unfinished = true,
					   .began_earlier = true };
	memcpy(thread->call.comm, status->comm, COMM_SIZE);
	return thread->call.name ? set_stacks(thread, seen) : fail_nomem();
}

static int look_at_thread(struct inside *inside, pid_t tid, uint64_t round_ns)
{
	scoped(slow_call_clear) struct slow_call seen = { .tid = tid };
	struct thread_status status;
	bool has_hit_probe;
	int err;

	if (!thread_status_read(tid, &status) || status.pid == getpid())
		return 0;
	err = read_stacks(inside, tid, round_ns, &seen, &has_hit_probe);
	vec_for_each(probe, &inside->probes->probes) {
		if (!err && inside->threads.count < THREADS_MAX && is_inside(inside, probe, &seen))
			err = add_thread(inside, probe, &status, &seen);
	}
	return err;
}

static bool has_functions(const struct probe_set *probes)
{
	vec_for_each(probe, &probes->probes) {
		if (probe->kind == PROBE_KERNEL || probe->kind == PROBE_USER ||
		    probe->kind == PROBE_SYSCALLS)
			return true;
	}
	return false;
}

static int look_at_all(struct inside *inside, const struct tasks *tasks,
		       const struct probe_set *probes)
{
	scoped(pid_list_clear) pid_list tids = {};
	uint64_t round_ns = clock_now_ns();
	int err;

	inside_clear(inside);
	inside->probes = probes;
	if (!inside_is_possible(tasks) || !has_functions(probes))
		return 0;
	if (tasks->scope == TASKS_ALL)
		err = cgroup_threads(tasks->cgroup, &tids);
	else
		err = tasks_current_threads(tasks, &tids);
	for (size_t i = 0; !err && i < tids.count && clock_now_ns() < round_ns + ROUND_NS; i++)
		err = look_at_thread(inside, tids.items[i], round_ns);
	inside->start_ns = clock_now_ns();
	vec_for_each(thread, &inside->threads)
		slow_call_set_time(&thread->call, inside->start_ns);
	return err;
}

/*
 * A call that begins between the look at its thread and the start is seen by nobody. The first
 * round can be slow, since it reads the symbols, and then a quick one replaces it.
 */
int inside_find(struct inside *inside, const struct tasks *tasks, const struct probe_set *probes)
{
	uint64_t began_ns = clock_now_ns();
	int err = look_at_all(inside, tasks, probes);

	if (err || !inside->read_thread || clock_now_ns() - began_ns < QUICK_ROUND_NS)
		return err;
	return look_at_all(inside, tasks, probes);
}

/* A thread that has run may be in a later call, unless a probe would have seen that one begin. */
static int review_thread(struct inside *inside, struct inside_thread *thread, uint64_t round_ns)
{
	scoped(slow_call_clear) struct slow_call seen = { .tid = thread->call.tid };
	struct slow_call *call = &thread->call;
	struct thread_status status;
	bool has_hit_probe;
	int err = 0;

	call->unfinished = thread_status_read(call->tid, &status);
	if (call->unfinished && (status.runs || status.switches != thread->switches)) {
		err = read_stacks(inside, call->tid, round_ns, &seen, &has_hit_probe);
		call->unfinished = !has_hit_probe && is_inside(inside, thread->probe, &seen);
		if (!err && call->unfinished)
			err = set_stacks(thread, &seen);
	}
	if (call->unfinished)
		call->duration_ns = clock_now_ns() - inside->start_ns;
	return err;
}

int inside_review(struct inside *inside)
{
	uint64_t round_ns = clock_now_ns();
	int err = 0;

	vec_for_each(thread, &inside->threads) {
		if (!err && thread->call.unfinished)
			err = review_thread(inside, thread, round_ns);
	}
	return err;
}

static bool has_calls(const struct result *result, const char *name)
{
	vec_for_each(pair, &result->pairs) {
		if (pair->beginnings && strcmp(pair->name, name) == 0)
			return true;
	}
	vec_for_each(series, &result->series) {
		if (series_calls_begun(series) && strcmp(series->name, name) == 0)
			return true;
	}
	return false;
}

int inside_describe(struct inside *inside, struct result *result)
{
	bool is_first = !inside->was_described;
	int err = inside_review(inside);

	if (err)
		return err;
	inside->was_described = true;
	vec_for_each(thread, &inside->threads) {
		struct slow_call *copy;

		if (!thread->call.unfinished &&
		    (!is_first || has_calls(result, thread->probe->name)))
			continue;
		copy = vec_add(&result->already_inside);
		if (!copy || slow_call_copy(copy, &thread->call))
			return -ENOMEM;
	}
	return 0;
}

void inside_clear(struct inside *inside)
{
	vec_for_each(thread, &inside->threads)
		slow_call_clear(&thread->call);
	vec_free(&inside->threads);
	inside->was_shown = inside->was_described = false;
}
