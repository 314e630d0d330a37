/* The names of pairs: the fields of two events, or those that a ready-made pair fills in. */
#include <stddef.h>

#include "util/expr/scope.h"
#include "util/model/pair_records.h"
#include "util/pairs/syscall_names.h"

#define MEMBER_SIZE(record, member) sizeof(((struct record *)0)->member)

/* A member of a record, as an unsigned number unless more is said. */
#define NUMBER(record, member)                                    \
	.type = type_integer(MEMBER_SIZE(record, member), false), \
	.location = { LOCATION_SOURCE, offsetof(struct record, member) }

#define TASK_NAME(record, member)                                  \
	.type = type_array(type_integer_ref(1, false), COMM_SIZE), \
	.location = { LOCATION_SOURCE, offsetof(struct record, member) }

#define TASK_POINTER .declaration = "struct task_struct *"

static int add_all(struct scope *scope, const struct variable *variables, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (scope_add(scope, variables[i]))
			return -ENOMEM;
	}
	return 0;
}

static int add_result(struct scope *scope)
{
	return scope_add(scope, (struct variable){ "ret", type_integer(sizeof(int64_t), true),
						   .location = { LOCATION_SOURCE },
						   .style = STYLE_RESULT, .at_end = true });
}

static bool is_signed_anywhere(const struct pair_event *event, unsigned int argument)
{
	vec_for_each(location, &event->locations) {
		if (location->arguments.items[argument].is_signed)
			return true;
	}
	return false;
}

/* The program has made each argument a whole word. */
static int add_usdt_arguments(struct scope *scope, const struct pair_event *event, bool at_end)
{
	for (unsigned int i = 0; i < pair_event_arguments(event); i++) {
		bool is_signed = is_signed_anywhere(event, i);
		const struct variable argument = {
			.type = type_integer(sizeof(uint64_t), is_signed),
			.location = { LOCATION_SOURCE,
				      offsetof(struct usdt_values, arguments) +
					      i * sizeof(uint64_t),
				      .failed_offset = offsetof(struct usdt_values, unreadable),
				      .failed_mask = 1U << i },
			.space = SPACE_USER,
			.at_end = at_end,
		};

		if (scope_add_argument(scope, i + 1, argument))
			return -ENOMEM;
	}
	return 0;
}

static int add_event(struct scope *scope, const struct pair_event *event, bool at_end)
{
	if (!pair_event_is_usdt(event))
		return scope_add_event(scope, event->name, at_end);
	scope->unknown_names = "the arguments of USDT probes have only numbers";
	return add_usdt_arguments(scope, event, at_end);
}

int scope_of_event_pair(struct scope *scope)
{
	int err = add_event(scope, &scope->probe->begin, false);

	if (err)
		return err;
	return add_event(scope, &scope->probe->end, true);
}

/* The built-ins, for a call whose task is not the current one. Its record begins with its owner. */
static int add_owner(struct scope *scope)
{
	const struct variable builtins[] = {
		{ "pid", NUMBER(call_owner, pid), .is_builtin = true },
		{ "tid", NUMBER(call_owner, tid), .is_builtin = true },
		{ "comm", TASK_NAME(call_owner, comm), .is_builtin = true },
		{ "cpu", NUMBER(call_owner, cpu), .is_builtin = true },
		{ "cgroup", NUMBER(call_owner, cgroup), .style = STYLE_CGROUP, .is_builtin = true },
		{ "current", NUMBER(call_owner, task), TASK_POINTER, .is_builtin = true },
	};

	return add_all(scope, builtins, ARRAY_SIZE(builtins));
}

int scope_of_block(struct scope *scope)
{
	const struct variable variables[] = {
		{ "op", NUMBER(block_issue, op), .declaration = "enum req_op" },
		{ "bytes", NUMBER(block_issue, bytes) },
		{ "sector", NUMBER(block_issue, sector) },
		{ "disk", type_array(type_integer_ref(1, false), DISK_NAME_SIZE),
		  .location = { LOCATION_INDIRECT, offsetof(struct block_issue, disk_name) } },
		{ "rq", NUMBER(block_issue, request), .declaration = "struct request *" },
		{ "status", NUMBER(pair_result, result), .at_end = true },
	};

	if (add_all(scope, variables, ARRAY_SIZE(variables)))
		return -ENOMEM;
	return add_owner(scope);
}

int scope_of_runqueue(struct scope *scope)
{
	const struct variable variables[] = {
		{ "preempted", NUMBER(runqueue_entry, preempted) },
		{ "prev_comm", TASK_NAME(other_task, comm), .at_end = true },
		{ "prev_pid", NUMBER(other_task, pid), .at_end = true },
		{ "prev_tid", NUMBER(other_task, tid), .at_end = true },
		{ "prev", NUMBER(other_task, task), TASK_POINTER, .at_end = true },
	};

	if (add_all(scope, variables, ARRAY_SIZE(variables)))
		return -ENOMEM;
	return add_owner(scope);
}

static char *name_syscall(void *context __attribute__((unused)), uint64_t id)
{
	return syscall_name(id);
}

int scope_of_syscalls(struct scope *scope)
{
	const struct variable syscall = { "syscall", NUMBER(syscall_entry, id),
					  .namer = name_syscall };

	for (unsigned int i = 0; i < SYSCALL_ARGUMENTS; i++) {
		struct variable argument = { NUMBER(syscall_entry, arguments[0]),
					     .space = SPACE_USER, .is_register = true };

		argument.type = type_integer(sizeof(uint64_t), true);
		argument.location.offset += i * sizeof(uint64_t);
		if (scope_add_argument(scope, i + 1, argument))
			return -ENOMEM;
	}
	scope->unknown_names = "each system call has its own";
	if (scope_add(scope, syscall))
		return -ENOMEM;
	return add_result(scope);
}

int scope_of_locks(struct scope *scope)
{
	const struct variable own[] = {
		{ "lock", NUMBER(lock_wait, lock), .declaration = "void *" },
		{ "flags", NUMBER(lock_wait, flags) },
	};
	struct variable holder[] = {
		{ "holder_comm", TASK_NAME(lock_wait, holder.comm) },
		{ "holder_pid", NUMBER(lock_wait, holder.pid) },
		{ "holder_tid", NUMBER(lock_wait, holder.tid) },
		{ "holder", NUMBER(lock_wait, holder.task), TASK_POINTER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(holder); i++) {
		holder[i].location.failed_offset = offsetof(struct lock_wait, has_no_holder);
		holder[i].location.failed_mask = 1;
	}
	if (add_all(scope, own, ARRAY_SIZE(own)) || add_all(scope, holder, ARRAY_SIZE(holder)))
		return -ENOMEM;
	return add_result(scope);
}
