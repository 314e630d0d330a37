#include "util/perf/machine/machine.h"

#include <sys/param.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/perf/machine/mapping.h"

/* A task is still sampled after its exit record, for as long as freeing its memory takes. */
#define LINGER_NS (10 * NS_PER_SEC)

/* Each child can replace all that its parent had mapped, so a small file can ask for any number. */
#define SPACE_ENTRIES_MAX (4 << 20)

struct process {
	struct space space;
	size_t users;
};

struct task_name {
	uint64_t since;
	const char *text;
};

struct recorded_task {
	int32_t pid, tid;
	uint64_t since;
	uint64_t exited; /* or 0 */
	struct process *process;
	const char *default_name; /* for a name, once one was needed */
	VEC(struct task_name) names;
	struct recorded_task *previous; /* the task that had this thread id before, or NULL */
};

static void tasks_destroy(struct machine *machine, struct recorded_task *task)
{
	while (task) {
		autofree struct recorded_task *gone = task;

		task = gone->previous;
		vec_free(&gone->names);
		if (--gone->process->users)
			continue;
		machine->mappings -= space_size(&gone->process->space);
		space_clear(&gone->process->space);
		free(gone->process);
	}
}

void machine_clear(struct machine *machine)
{
	map_for_each(entry, &machine->tasks)
		tasks_destroy(machine, entry->value);
	map_clear(&machine->tasks, NULL);
	space_clear(&machine->kernel);
	binaries_clear(&machine->binaries);
}

static struct recorded_task *task_at(const struct machine *machine, int32_t tid, uint64_t time)
{
	struct recorded_task *task = map_get(&machine->tasks, (uint32_t)tid);

	while (task && task->previous && task->since > time)
		task = task->previous;
	return task;
}

/* With no process, it starts an empty one. */
static struct recorded_task *add_task(struct machine *machine, int32_t pid, int32_t tid,
				      struct process *process)
{
	autofree struct process *fresh = process ? NULL : calloc(1, sizeof(*fresh));
	struct recorded_task *previous = task_at(machine, tid, TIME_LATEST);
	autofree struct recorded_task *task = calloc(1, sizeof(*task));

	if (!task || !(process || fresh) || map_put(&machine->tasks, (uint32_t)tid, task)) {
		fail_nomem();
		return NULL;
	}
	*task = (struct recorded_task){ pid, tid, .process = process ?: take_ptr(fresh),
					.previous = previous };
	task->process->users++;
	return take_ptr(task);
}

/* Finds a task, or adds one that was there before the recording began. */
static struct recorded_task *get_task(struct machine *machine, int32_t pid, int32_t tid,
				      uint64_t time)
{
	struct recorded_task *task = task_at(machine, tid, time), *leader;

	if (task)
		return task;
	leader = task_at(machine, pid, time);
	if (!leader)
		leader = add_task(machine, pid, pid, NULL);
	if (!leader || pid == tid)
		return leader;
	return add_task(machine, pid, tid, leader->process);
}

/* The index of the name that the task had at a time. Its first name also covers earlier times. */
static size_t name_at(const struct recorded_task *task, uint64_t time)
{
	size_t low = 0, high = task->names.count - 1;

	while (low < high) {
		size_t middle = high - (high - low) / 2;

		if (task->names.items[middle].since > time)
			high = middle - 1;
		else
			low = middle;
	}
	return low;
}

static int count_mappings(struct machine *machine, size_t before, size_t after)
{
	machine->mappings += after - before;
	if (machine->mappings > SPACE_ENTRIES_MAX)
		return fail(E2BIG, "its tasks have too many mappings at once; record less");
	return 0;
}

static int apply_comm(struct machine *machine, const struct record_comm *comm, uint64_t time)
{
	struct recorded_task *task = get_task(machine, comm->pid, comm->tid, TIME_LATEST);
	struct task_name name = { time, intern(&machine->binaries.recording->strings, comm->comm) };

	if (!task || !name.text)
		return -ENOMEM;
	/* A thread that calls execve takes the id of its leader, which has just exited. */
	task->exited = 0;
	return vec_push(&task->names, name);
}

static int apply_fork(struct machine *machine, const struct record_task *fork, uint64_t time)
{
	struct recorded_task *parent = get_task(machine, fork->ppid, fork->ptid, TIME_LATEST),
			     *task;
	bool is_thread = fork->pid == fork->ppid;
	int err = 0;

	if (!parent)
		return -ENOMEM;
	task = add_task(machine, fork->pid, fork->tid, is_thread ? parent->process : NULL);
	if (!task)
		return -ENOMEM;
	task->since = time;
	if (parent->names.count)
		err = vec_push(&task->names, parent->names.items[parent->names.count - 1]);
	/* The flag marks a task that was already running, whose own mappings follow. */
	if (err || is_thread || fork->header.misc & PERF_RECORD_MISC_FORK_EXEC)
		return err;
	err = space_copy(&task->process->space, &parent->process->space);
	if (err)
		return err;
	return count_mappings(machine, 0, space_size(&task->process->space));
}

static void apply_exit(struct machine *machine, const struct record_task *end, uint64_t time)
{
	struct recorded_task *task = task_at(machine, end->tid, TIME_LATEST);

	if (task)
		task->exited = time;
}

/*
 * A module's size includes its data, which newer kernels keep elsewhere. So one that was there from
 * the start ends where the next begins. One that comes later may replace others, and the recorder
 * has cut it to size.
 */
static void stop_at_next_module(const struct space *kernel, struct mapping *module)
{
	const struct mapping *next = space_next(kernel, module->start);

	if (next && next->binary->identity.kind != BINARY_KERNEL && !next->offset)
		module->end = MIN(module->end, next->start);
}

/* Lays the empty mapping of a symbol that has gone over the module that began there, if one did. */
static int cover_removed_module(struct machine *machine, struct mapping *gone)
{
	const struct mapping *module = space_find(&machine->kernel, gone->born, gone->start);
	const struct binary_identity unknown = { "[unknown]", BINARY_KSYMBOL };

	if (!module || module->start != gone->start ||
	    module->binary->identity.kind != BINARY_MODULE)
		return 0;
	gone->end = module->end;
	gone->binary = binaries_get(&machine->binaries, &unknown);
	return gone->binary ? 0 : -ENOMEM;
}

static int apply_mapping(struct machine *machine, const struct perf_event_header *header,
			 uint64_t time)
{
	const struct record_mmap *mmap = (const void *)header;
	struct space *space = &machine->kernel;
	struct mapping mapping;
	size_t before;
	int err = mapping_from_record(&machine->binaries, header, &mapping);

	if (err)
		return err;
	mapping.born = time;
	if (mapping.binary->identity.kind == BINARY_MODULE && !time)
		stop_at_next_module(space, &mapping);
	if (header->type == PERF_RECORD_KSYMBOL && mapping.end == mapping.start &&
	    cover_removed_module(machine, &mapping))
		return -ENOMEM;
	if (mapping.binary->identity.kind < BINARY_KERNEL) {
		struct recorded_task *task = get_task(machine, mmap->pid, mmap->tid, TIME_LATEST);

		if (!task)
			return -ENOMEM;
		space = &task->process->space;
	}
	before = space_size(space);
	err = space_add(space, &mapping);
	if (err)
		return err;
	return count_mappings(machine, before, space_size(space));
}

bool machine_follows(uint32_t type)
{
	return type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 || type == PERF_RECORD_COMM ||
	       type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT || type == PERF_RECORD_KSYMBOL;
}

int machine_apply(struct machine *machine, const struct record *record)
{
	uint64_t time = record->sample.time == TIME_LATEST ? 0 : record->sample.time;
	const void *header = record->header;

	if (time)
		time = machine->now = MAX(machine->now, time);
	machine->changes++;
	switch (record->header->type) {
	case PERF_RECORD_COMM:
		return apply_comm(machine, header, time);
	case PERF_RECORD_FORK:
		return apply_fork(machine, header, time);
	case PERF_RECORD_EXIT:
		apply_exit(machine, header, time);
		return 0;
	default:
		if (record->sample.mode == PERF_RECORD_MISC_GUEST_KERNEL ||
		    record->sample.mode == PERF_RECORD_MISC_GUEST_USER)
			return 0;
		return apply_mapping(machine, header, time);
	}
}

static void forget_mappings(struct machine *machine, struct space *space, uint64_t time)
{
	machine->mappings -= space_size(space);
	space_forget(space, time);
	machine->mappings += space_size(space);
}

static void forget_in_task(struct machine *machine, struct recorded_task *task, uint64_t time)
{
	size_t old = task->names.count ? name_at(task, time) : 0;
	struct recorded_task *oldest = task_at(machine, task->tid, time);

	task->names.count -= old;
	for (size_t i = 0; old && i < task->names.count; i++)
		task->names.items[i] = task->names.items[i + old];
	forget_mappings(machine, &task->process->space, time);
	tasks_destroy(machine, take_ptr(oldest->previous));
}

struct task_sweep {
	struct machine *machine;
	uint64_t time;
};

/* A task that stays drops its past. */
static bool drop_if_gone(void *context, void *value)
{
	const struct task_sweep *sweep = context;
	struct recorded_task *task = value;
	uint64_t linger_ns = sweep->machine->only_user_code ? 0 : LINGER_NS, time = sweep->time;

	if (task->exited && task->exited < time && time - task->exited > linger_ns) {
		tasks_destroy(sweep->machine, task);
		return true;
	}
	forget_in_task(sweep->machine, task, time);
	return false;
}

void machine_forget(struct machine *machine, uint64_t time)
{
	/* This visits every task, so it waits for enough changes to spread that cost. */
	if (machine->changes <= machine->tasks.count / 2)
		return;
	machine->changes = 0;
	forget_mappings(machine, &machine->kernel, time);
	map_remove_if(&machine->tasks, drop_if_gone, &(struct task_sweep){ machine, time });
}

int machine_view(struct machine *machine, const struct sample *sample, struct task_view *view)
{
	struct recorded_task *task = get_task(machine, sample->pid, sample->tid, sample->time);
	char text[16];

	if (!task)
		return -ENOMEM;
	view->space = &task->process->space;
	if (task->names.count) {
		view->comm = task->names.items[name_at(task, sample->time)].text;
		return 0;
	}
	if (!task->default_name) {
		snprintf(text, sizeof(text), ":%d", task->tid);
		task->default_name =
			intern(&machine->binaries.recording->strings, task->tid ? text : "swapper");
	}
	view->comm = task->default_name;
	return view->comm ? 0 : -ENOMEM;
}

bool machine_read_kallsyms_ahead(struct machine *machine, const struct sample *sample)
{
	const struct mapping *mapping = space_find(&machine->kernel, sample->time, sample->ip);
	struct binary *kernel = mapping ? mapping->binary : NULL;

	if (!kernel || kernel->identity.kind != BINARY_KERNEL)
		return false;
	binary_open(kernel);
	if (kernel->problem || kernel->cached_kallsyms)
		return false;
	return lazy_kallsyms_read_ahead(machine->binaries.kallsyms, mapping->end + kernel->shift);
}

int32_t machine_pid_of(const struct machine *machine, int32_t tid, uint64_t time)
{
	const struct recorded_task *task = task_at(machine, tid, time);

	return task ? task->pid : -1;
}

static bool copy_found(const struct mapping *found, struct mapping *mapping)
{
	if (found)
		*mapping = *found;
	return found;
}

bool machine_find_user(const struct machine *machine, int32_t pid, int32_t tid, uint64_t time,
		       uint64_t address, struct mapping *mapping)
{
	const struct recorded_task *task = tid == -1 ? NULL : task_at(machine, tid, time);

	if (!task)
		task = task_at(machine, pid, time);
	return task && copy_found(space_find(&task->process->space, time, address), mapping);
}

bool machine_find_kernel(const struct machine *machine, uint64_t time, uint64_t address,
			 struct mapping *mapping)
{
	return copy_found(space_find(&machine->kernel, time, address), mapping);
}
