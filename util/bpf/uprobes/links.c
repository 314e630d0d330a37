#include "util/bpf/uprobes/links.h"

#include <linux/perf_event.h>
#include <signal.h>
#include <sys/syscall.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/map.h"
#include "util/bpf/load/support.h"
#include "util/sys/sys.h"

#define UPROBE_PMU_TYPE "/sys/bus/event_source/devices/uprobe/type"
#define ALL_THREADS (-1)
#define SEMAPHORE_SHIFT 32 /* in that PMU's config */

/* A thread that is forking as it gets its event has a child without one, which the next finds. */
#define TASK_PASSES_MAX 8

/* Watched processes times uprobes, past which uprobe_batch_widen() does something. */
#define PLANTINGS_MAX 10000

int uprobe_link_failure(int error, const struct uprobe *uprobe)
{
	return fail(-error, "cannot attach a uprobe to %s: %m; %s", uprobe->function,
		    link_remedy(error, "the kernel needs CONFIG_UPROBE_EVENTS"));
}

/* Takes a new descriptor and returns it. A negative errno passes through. */
static int hold(descriptor_list *held, int fd)
{
	if (fd < 0 || vec_push(held, fd) == 0)
		return fd;
	close(fd);
	return -ENOMEM;
}

/* The part of union bpf_attr that makes a uprobe.multi link, which libbpf 1.1 does not know. */
struct uprobe_multi_attr {
	uint32_t program;
	uint32_t target;
	uint32_t attach_type;
	uint32_t link_flags;
	uint64_t path;
	uint64_t offsets;
	uint64_t semaphore_offsets;
	uint64_t cookies;
	uint32_t count;
	uint32_t flags;
};

int uprobe_link_multi(const struct uprobe_batch *batch)
{
	autofree uint64_t *offsets = calloc(batch->count, sizeof(*offsets));
	autofree uint64_t *semaphores = calloc(batch->count, sizeof(*semaphores));
	autofree uint64_t *cookies = calloc(batch->count, sizeof(*cookies));
	const struct uprobe_multi_attr attr = { .program = batch->first->program,
						.attach_type = ATTACH_UPROBE_MULTI,
						.path = (uintptr_t)batch->first->path,
						.offsets = (uintptr_t)offsets,
						.semaphore_offsets = (uintptr_t)semaphores,
						.cookies = (uintptr_t)cookies,
						.count = batch->count };
	int link;

	if (!offsets || !semaphores || !cookies)
		return -ENOMEM;
	for (size_t i = 0; i < batch->count; i++) {
		offsets[i] = batch->first[i].offset;
		semaphores[i] = batch->first[i].semaphore_offset;
		cookies[i] = batch->first[i].cookie;
	}
	link = syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));
	return link < 0 ? -errno : link;
}

/* An event need not count for its programs to run. */
static int open_event(struct perf_event_attr attr, pid_t tid)
{
	attr.size = sizeof(attr);
	attr.disabled = true;
	return sys_perf_event_open(&attr, tid, tid == ALL_THREADS ? 0 : -1, -1);
}

/* The link keeps the event open. */
static int link_program(struct perf_event_attr attr, pid_t tid, int program, uint64_t cookie,
			descriptor_list *held)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = cookie);
	autoclose int event = open_event(attr, tid);

	if (event < 0)
		return event;
	return hold(held, bpf_link_create(program, event, BPF_PERF_EVENT, &options));
}

static int link_trace_event(const struct uprobe_batch *batch, pid_t tid, descriptor_list *held)
{
	const struct perf_event_attr attr = { PERF_TYPE_TRACEPOINT, .config = batch->event };

	return link_program(attr, tid, batch->first->program, batch->cookie, held);
}

static int link_singly(const struct uprobe *uprobe, descriptor_list *held)
{
	struct perf_event_attr attr = { .config = uprobe->semaphore_offset << SEMAPHORE_SHIFT,
					.uprobe_path = (uintptr_t)uprobe->path,
					.probe_offset = uprobe->offset };
	int64_t type;
	int err = file_read_number(UPROBE_PMU_TYPE, &type);

	if (err)
		return err;
	attr.type = type;
	return link_program(attr, ALL_THREADS, uprobe->program, uprobe->cookie, held);
}

/*
 * The kernel plants a trace event's uprobes in the processes for which the event is open. At a
 * context switch it may swap the events of two related tasks, and the one that exits then takes the
 * other's uprobes away. It never swaps inherited events that ask for PERF_SAMPLE_READ, which it
 * refused before Linux 6.12.
 */
static struct perf_event_attr inherited_event(uint32_t type, uint64_t config)
{
	return (struct perf_event_attr){ .type = type,
					 .config = config,
					 .sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID,
					 .inherit = true };
}

bool uprobe_events_follow_tasks(void)
{
	autoclose int event =
		open_event(inherited_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY), 0);

	return event >= 0;
}

/* One trace event on its way to all the watched threads. */
struct opening {
	const struct object *object;
	const struct uprobe_batch *batch;
	bool is_linked;
	struct map tried; /* by thread id */
	descriptor_list *held;
};

static void opening_clear(struct opening *opening)
{
	map_clear(&opening->tried, NULL);
}

static int open_for_thread(struct opening *opening, enum member_kind kind, pid_t tid)
{
	struct perf_event_attr attr = inherited_event(PERF_TYPE_TRACEPOINT, opening->batch->event);
	int event;

	if (map_get(&opening->tried, tid))
		return 0;
	if (map_put(&opening->tried, tid, opening))
		return -ENOMEM;
	/*
	 * The program belongs to the trace event, and runs in all its tasks. Its link needs a perf
	 * event that is not inherited, or the first child to exit would detach it.
	 */
	if (!opening->is_linked) {
		int link = link_trace_event(opening->batch, tid, opening->held);

		if (link < 0)
			return link == -ESRCH ? 0 : link;
		opening->is_linked = true;
	}
	attr.inherit = kind == MEMBER_PROCESS;
	attr.inherit_thread = attr.inherit && !opening->object->settings.inherit;
	event = hold(opening->held, open_event(attr, tid));
	return event >= 0 || event == -ESRCH ? 0 : event;
}

static int open_for_member(struct opening *opening, enum member_kind kind, pid_t id)
{
	scoped(pid_list_clear) pid_list threads = {};
	int err = kind == MEMBER_PROCESS ? tasks_threads_of(id, &threads) : vec_push(&threads, id);

	if (err)
		return err;
	vec_for_each(tid, &threads) {
		err = open_for_thread(opening, kind, *tid);
		if (err)
			return err;
	}
	return 0;
}

/* The programs have followed every fork since they were loaded, so their bitmap is up to date. */
static int open_for_members(struct opening *opening, enum member_kind kind)
{
	const volatile __u64 *words = opening->object->skeleton->bss->members[kind];

	for (pid_t first = 0; first < TASK_IDS_MAX; first += 64) {
		for (uint64_t bits = words[first / 64]; bits; bits &= bits - 1) {
			int err = open_for_member(opening, kind, first + __builtin_ctzll(bits));

			if (err)
				return err;
		}
	}
	return 0;
}

/* A bit stays set after its process has gone. */
static size_t count_processes(const struct object *object)
{
	const volatile __u64 *words = object->skeleton->bss->members[MEMBER_PROCESS];
	size_t count = 0;

	for (pid_t first = 0; first < TASK_IDS_MAX; first += 64) {
		for (uint64_t bits = words[first / 64]; bits; bits &= bits - 1)
			count += kill(first + __builtin_ctzll(bits), 0) == 0;
	}
	return count;
}

int uprobe_batch_widen(const struct object *object, const struct uprobe_batch *batch)
{
	const struct perf_event_attr attr = { PERF_TYPE_TRACEPOINT, .config = batch->event };
	size_t processes = count_processes(object);

	/* Widening and narrowing again are as much work as two processes. */
	if (processes <= 2 || processes * batch->count <= PLANTINGS_MAX)
		return -1;
	return open_event(attr, ALL_THREADS);
}

static int link_in_tasks(const struct object *object, const struct uprobe_batch *batch,
			 descriptor_list *held)
{
	scoped(opening_clear) struct opening opening = { object, batch, .held = held };
	autoclose int wide = uprobe_batch_widen(object, batch);
	size_t known = SIZE_MAX;

	for (int pass = 0; pass < TASK_PASSES_MAX && opening.tried.count != known; pass++) {
		int err;

		known = opening.tried.count;
		err = open_for_members(&opening, MEMBER_PROCESS);
		if (!err && object->settings.has_threads)
			err = open_for_members(&opening, MEMBER_THREAD);
		if (err)
			return err;
	}
	return 0;
}

int uprobe_batch_attach(const struct object *object, enum uprobe_method method,
			const struct uprobe_batch *batch, descriptor_list *held)
{
	int result;

	if (method == UPROBES_IN_TASKS)
		result = link_in_tasks(object, batch, held);
	else if (method == UPROBES_MULTI)
		result = hold(held, uprobe_link_multi(batch));
	else
		result = link_singly(batch->first, held);
	return result < 0 ? uprobe_link_failure(result, batch->first) : 0;
}
