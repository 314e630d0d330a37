#include "util/bpf/slow/slow_record.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/bpf/object/values.h"

struct slow_record *slow_record_copy(const struct object *object, const struct slow_record *record)
{
	size_t size = slow_record_bytes(object->values.settings.kept_size);
	struct slow_record *copy = malloc(size);

	if (copy)
		return memcpy(copy, record, size);
	fail_nomem();
	return NULL;
}

static int name_kernel_stack(struct stack_names *names, const struct kernel_stack *stack,
			     uint64_t function, uint64_t time_ns, frame_list *frames)
{
	__u64 callers[SLOW_STACK_MAX];
	size_t count = 0;

	for (size_t i = 0; i < MIN(stack->count, SLOW_STACK_MAX); i++) {
		if (stack->addresses[i] - function > PATCH_SITE_END)
			callers[count++] = stack->addresses[i];
	}
	return stack_names_kernel(names, callers, count, time_ns, frames);
}

int slow_call_name_snapshot(struct stack_names *names, const struct task_snapshot *snapshot,
			    struct slow_call *call)
{
	const struct user_stack *user = &snapshot->user;
	int err = name_kernel_stack(names, &snapshot->kernel, 0, user->time_ns, &call->stack);

	if (err)
		return err;
	return stack_names_user(names, user, &call->user_stack);
}

/* A call whose message found the ring full has no copy of the stack, but its caller is known. */
static int name_user_callers(struct stack_names *names, const struct recorded_call *recorded,
			     frame_list *frames)
{
	const struct slow_message *message = recorded->message;
	const struct slow_record *record = recorded->record;
	autofree char *caller = NULL;
	int err = 0;

	if (message && message->is_in_caller)
		err = stack_names_user(names, &message->user, frames);
	else if (message)
		err = stack_names_user_callers(names, &message->user, frames);
	if (err || frames->count || !record->return_address)
		return err;
	caller = stack_names_user_address(names, record->task.pid,
					  record->time_ns + record->duration_ns,
					  record->return_address - 1);
	return caller ? frames_add(frames, caller) : fail_nomem();
}

static int name_stacks(const struct record_reader *reader, const struct site *site,
		       const struct recorded_call *recorded, struct slow_call *call)
{
	const struct slow_record *record = recorded->record;
	int err;

	if (recorded->snapshot)
		return slow_call_name_snapshot(reader->names, recorded->snapshot, call);
	if (site_probe(reader->object, site)->kind == PROBE_USER)
		return name_user_callers(reader->names, recorded, &call->user_stack);
	err = name_kernel_stack(reader->names, &record->kernel,
				site->kernel ? site->kernel->address : 0,
				record->time_ns + record->duration_ns, &call->stack);
	if (err || !recorded->message)
		return err;
	return stack_names_user(reader->names, &recorded->message->user, &call->user_stack);
}

/* The task ran on while its clocks were read, so no cause gets more than is left of the age. */
static void complete_open_account(struct account *account, uint64_t age_ns)
{
	for (int cause = CAUSES - 1; cause > CAUSE_RUNNING; cause--) {
		account->ns[cause] = MIN(account->ns[cause], age_ns);
		age_ns -= account->ns[cause];
	}
	account->ns[CAUSE_RUNNING] = age_ns;
}

static int explain_open_call(struct why_places *places, const struct slow_record *record,
			     struct slow_call *call)
{
	int err;

	complete_open_account(&call->why.account, record->duration_ns);
	err = why_places_of_open_call(places, record->task_address, record->time_ns,
				      record->wait.seen_ns, &call->why);
	if (err)
		return err;
	return why_places_of_wait(places, &record->wait, call);
}

static int explain(const struct record_reader *reader, const struct recorded_call *recorded,
		   struct slow_call *call)
{
	const struct slow_record *record = recorded->record;

	if (!reader->places || (recorded->unfinished && !record->task_address))
		return 0;
	call->why.account = record->account;
	if (recorded->unfinished)
		return explain_open_call(reader->places, record, call);
	return why_places_of_call(reader->places,
				  (struct call_identity){ record->site, record->time_ns },
				  &call->why);
}

int slow_record_read(const struct record_reader *reader, const struct recorded_call *recorded,
		     struct slow_call *call)
{
	const struct slow_record *record = recorded->record;
	const struct site *site = &reader->object->sites.items[record->site];
	int err;

	call->duration_ns = record->duration_ns;
	call->pid = record->task.pid;
	call->tid = record->task.tid;
	call->cpu = record->cpu;
	call->unfinished = recorded->unfinished;
	memcpy(call->comm, record->task.comm, COMM_SIZE - 1);
	slow_call_set_time(call, record->time_ns);
	err = values_show(reader->object, site->probe, slow_record_values(record), record->time_ns,
			  &call->values);
	if (err)
		return err;
	err = name_stacks(reader, site, recorded, call);
	if (err)
		return err;
	err = explain(reader, recorded, call);
	if (err || site_probe(reader->object, site)->kind != PROBE_USER)
		return err;
	return frames_copy(&call->stack, &call->user_stack);
}
