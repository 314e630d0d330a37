#include "util/bpf/object/stack_names.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/bpf/object/object.h"
#include "util/bpf/object/user_thread.h"
#include "util/perf/live/processes.h"
#include "util/symbols/kernel_names.h"
#include "util/sys/sys.h"

#define UNKNOWN_FRAME "[unknown]"

struct stack_names {
	int epoll;
	uint64_t polled_ns;
	struct kernel_names *kernel; /* or NULL */
	bool tried_kernel;
	struct processes *processes;
	struct live_files files;
	struct user_stack stack; /* the one that is being unwound */
};

static int follow_kernel(struct stack_names *names)
{
	int err;

	names->tried_kernel = true;
	err = kernel_names_create(&names->kernel);
	if (err)
		return err;
	return wake_set_add(&names->epoll, kernel_names_fd(names->kernel));
}

static int follow(struct stack_names *names, const struct tasks *tasks, unsigned int needs)
{
	static const struct tasks everyone = { TASKS_ALL };
	int err = needs & STACKS_KERNEL ? follow_kernel(names) : 0;

	if (err)
		return err;
	if (needs & STACKS_ANY_USER)
		tasks = &everyone;
	else if (!(needs & STACKS_USER))
		tasks = NULL;
	err = processes_create(tasks, &names->files, &names->processes);
	if (err)
		return err;
	return wake_set_add(&names->epoll, processes_fd(names->processes));
}

static bool is_watched(const void *context, pid_t pid)
{
	const struct object *object = context;
	const __u64 *members = object->skeleton->bss->members[MEMBER_PROCESS];

	return object->settings.all_tasks || (members[pid % TASK_IDS_MAX / 64] >> pid % 64 & 1);
}

int stack_names_create(const struct object *object, unsigned int needs, struct stack_names **result)
{
	struct stack_names *names = calloc(1, sizeof(*names));
	int err;

	if (!names)
		return fail_nomem();
	names->epoll = -1;
	names->files = (struct live_files){ object->config->probes, is_watched, object };
	err = follow(names, object->config->tasks, needs);
	if (err)
		stack_names_destroy(names);
	else
		*result = names;
	return err;
}

void stack_names_destroy(struct stack_names *names)
{
	if (!names)
		return;
	processes_destroy(names->processes);
	live_files_clear(&names->files);
	kernel_names_destroy(names->kernel);
	close_fd(&names->epoll);
	free(names);
}

int stack_names_fd(const struct stack_names *names)
{
	return names->epoll;
}

int stack_names_poll(struct stack_names *names)
{
	int err;

	names->polled_ns = clock_now_ns();
	err = names->kernel ? kernel_names_update(names->kernel) : 0;
	if (err)
		return err;
	return processes_update(names->processes);
}

static int catch_up(struct stack_names *names, uint64_t time_ns)
{
	return time_ns < names->polled_ns ? 0 : stack_names_poll(names);
}

/* BPF programs and trampolines are not callers. */
static bool is_probe_frame(const struct symbol *symbol)
{
	return !symbol || (symbol->module && strcmp(symbol->module, "bpf") == 0) ||
	       text_starts_with(symbol->name, "bpf_get_stack") ||
	       text_starts_with(symbol->name, "bpf_trace_run") ||
	       text_starts_with(symbol->name, "__bpf_trace_") ||
	       strstr(symbol->name, "rethook_trampoline") ||
	       strcmp(symbol->name, "return_to_handler") == 0;
}

int stack_names_kernel(struct stack_names *names, const __u64 *addresses, size_t count,
		       uint64_t time_ns, frame_list *frames)
{
	const struct symbol *inner = NULL;
	int err = catch_up(names, time_ns);

	if (count && !names->tried_kernel && follow_kernel(names))
		log_note("%s; stacks lack their part in the kernel", error_message());
	for (size_t i = 0; !err && names->kernel && i < count; i++) {
		const struct symbol *symbol;

		/* A return address can be the first byte past its function. */
		err = kernel_names_find(names->kernel, addresses[i] - 1, time_ns, &symbol);
		if (err || is_probe_frame(symbol))
			continue;
		/* A trampoline calls the rest of the function that called it. */
		if (symbol != inner || addresses[i] - symbol->address > PATCH_SITE_END)
			err = frames_add(frames, symbol->name);
		inner = symbol;
	}
	return err;
}

static bool locate(void *context, struct unwind_frame *frame)
{
	struct stack_names *names = context;
	const struct user_stack *stack = &names->stack;
	struct mapping mapping;

	if (!processes_find(names->processes, stack->pid, stack->time_ns, frame->address, &mapping))
		return false;
	frame->owner = mapping.binary;
	frame->offset = frame->address - mapping.start + mapping.offset;
	if (mapping.binary->identity.kind == BINARY_FILE) {
		frame->file = live_files_open(&names->files, stack->pid, &mapping);
	} else {
		binary_open_live(mapping.binary);
		frame->file = mapping.binary->elf;
	}
	return true;
}

static int name_frame(struct stack_names *names, const struct unwind_frame *frame,
		      frame_list *frames)
{
	struct binary *binary = frame->owner;
	struct location location;
	int err;

	if (!binary)
		return frames_add(frames, UNKNOWN_FRAME);
	if (binary->identity.kind == BINARY_FILE)
		return live_files_name(&names->files, binary, frame->file, frame->offset, frames);
	err = binary_locate(binary, frame->offset, &location);
	if (err)
		return err;
	return frames_add(frames, location.sym ?: location.dso);
}

static int name_user_stack(struct stack_names *names, const struct user_stack *stack,
			   bool only_callers, frame_list *frames)
{
	struct unwind_thread thread = { .at_function_edge = only_callers };
	size_t size = MIN(stack->size, sizeof(stack->bytes)), count;
	struct unwind_frame found[UNWIND_FRAMES_MAX] = {};
	int err;

	if (!size)
		return 0;
	err = catch_up(names, stack->time_ns);
	if (err)
		return err;
	memcpy(&names->stack, stack, offsetof(struct user_stack, bytes) + size);
	names->stack.size = size;
	user_thread_read(&names->stack, &thread);
	count = unwind(&thread, locate, names, found);
	for (size_t i = only_callers ? 1 : 0; !err && i < count; i++)
		err = name_frame(names, &found[i], frames);
	return err;
}

int stack_names_user(struct stack_names *names, const struct user_stack *stack, frame_list *frames)
{
	return name_user_stack(names, stack, false, frames);
}

int stack_names_user_callers(struct stack_names *names, const struct user_stack *stack,
			     frame_list *frames)
{
	return name_user_stack(names, stack, true, frames);
}

char *stack_names_user_address(struct stack_names *names, pid_t pid, uint64_t time_ns,
			       uint64_t address)
{
	scoped(frames_clear) frame_list frames = {};
	struct unwind_frame frame = { address };

	if (catch_up(names, time_ns))
		return NULL;
	names->stack.pid = pid;
	names->stack.time_ns = time_ns;
	locate(names, &frame);
	if (name_frame(names, &frame, &frames) || !frames.count)
		return NULL;
	return take_ptr(frames.items[frames.count - 1]);
}
