#include "util/bpf/object/task_stacks.h"

#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "util/sys/sys.h"

#define INTERRUPT_AFTER_NS (100 * NS_PER_US)
#define INTERRUPT_WAIT_NS (20 * NS_PER_MS)

/* A deadline can pass while a virtual machine stands still, so a thread always gets these. */
#define PAUSES_MIN 10

void task_stacks_configure(const struct object *object, bool wanted)
{
	const struct tracker_bpf *skeleton = object->skeleton;

	bpf_map__set_autocreate(skeleton->maps.task_snapshot, wanted);
	bpf_program__set_autoload(skeleton->progs.ptool_snapshot, wanted);
	bpf_program__set_autoload(skeleton->progs.ptool_snap_here, wanted);
	bpf_program__set_autoattach(skeleton->progs.ptool_snapshot, false);
}

static bool read_thread(const struct object *object, pid_t tid, struct task_snapshot *snapshot)
{
	union bpf_iter_link_info thread = { .task.tid = tid };
	LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &thread,
		    .iter_info_len = sizeof(thread));
	int program = bpf_program__fd(object->skeleton->progs.ptool_snapshot);
	autoclose int link = bpf_link_create(program, 0, BPF_TRACE_ITER, &options);
	autoclose int iterator = link < 0 ? -1 : bpf_iter_create(link);
	char nothing;

	snapshot->is_taken = false;
	return iterator >= 0 && read(iterator, &nothing, 1) == 0 && snapshot->is_taken;
}

/* False if the thread did not run for long enough before the deadline. */
static bool interrupt_thread(const struct object *object, pid_t tid, uint64_t deadline_ns,
			     const struct task_snapshot *snapshot)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_CPU_CLOCK,
					.sample_period = INTERRUPT_AFTER_NS,
					.disabled = 1 };
	autoclose int timer = sys_perf_event_open(&attr, tid, -1, -1);
	int program = bpf_program__fd(object->skeleton->progs.ptool_snap_here);
	const struct timespec pause = clock_timespec(2 * INTERRUPT_AFTER_NS);

	if (timer < 0 || ioctl(timer, PERF_EVENT_IOC_SET_BPF, program) ||
	    ioctl(timer, PERF_EVENT_IOC_ENABLE, 0))
		return false;
	deadline_ns = MIN(deadline_ns, clock_now_ns() + INTERRUPT_WAIT_NS);
	for (int pauses = 0; __atomic_load_n(&snapshot->is_running, __ATOMIC_ACQUIRE); pauses++) {
		if (pauses >= PAUSES_MIN && clock_now_ns() >= deadline_ns)
			return false;
		nanosleep(&pause, NULL);
	}
	return true;
}

struct task_snapshot *task_stacks_take(const struct object *object, pid_t tid, uint64_t deadline_ns)
{
	struct task_snapshot *shared = mapped_item(&object->task_snapshot, 0), *copy;

	if (tid <= 0 || !read_thread(object, tid, shared))
		return NULL;
	/* A thread that the timer did not find has probably gone to sleep. */
	if (shared->is_running && !interrupt_thread(object, tid, deadline_ns, shared) &&
	    !read_thread(object, tid, shared))
		return NULL;
	if (shared->is_running)
		shared->kernel.count = shared->user.size = 0;
	copy = malloc(sizeof(*copy));
	return copy ? memcpy(copy, shared, sizeof(*copy)) : NULL;
}
