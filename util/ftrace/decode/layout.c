#include "util/ftrace/decode/layout.h"

#include <endian.h>
#include <event-parse.h>
#include <stddef.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/probe/event_format.h"

DEFINE_GUARD(tep_free, struct tep_handle *)

enum event_field_type {
	BYTES,
	INTEGER, /* of 32 bits or more */
	WORD, /* of 64 bits */
};

struct format_field {
	const char *name;
	size_t member; /* of struct ftrace_layout */
	enum event_field_type type;
	bool optional;
};

#define AT(member) offsetof(struct ftrace_layout, member)
#define OPTIONAL true
#define FIELDS_MAX 6

static const struct format_field common_fields[FIELDS_MAX] = {
	{ "common_flags", AT(flags), BYTES },
	{ "common_preempt_count", AT(preempt_count), BYTES },
	{ "common_pid", AT(tid), INTEGER },
};

/* clang-format off */
static const struct {
	const char *event;
	struct format_field fields[FIELDS_MAX];
} records[RECORD_KINDS] = {
	[RECORD_ENTRY] = { "ftrace/funcgraph_entry", {
		{ "func", AT(entry.func), WORD },
		{ "depth", AT(entry.depth), INTEGER },
		{ "args", AT(entry.args), BYTES, OPTIONAL } } },
	[RECORD_ENTRY_FROM] = { "ftrace/fgraph_retaddr_entry", {
		{ "func", AT(entry_from.func), WORD },
		{ "depth", AT(entry_from.depth), INTEGER },
		{ "retaddr", AT(entry_from.caller), WORD },
		{ "args", AT(entry_from.args), BYTES, OPTIONAL } } },
	[RECORD_EXIT] = { "ftrace/funcgraph_exit", {
		{ "func", AT(exit.func), WORD },
		{ "depth", AT(exit.depth), INTEGER },
		{ "overrun", AT(exit.overrun), INTEGER },
		{ "calltime", AT(exit.calltime), WORD },
		{ "rettime", AT(exit.rettime), WORD },
		{ "retval", AT(exit.retval), WORD, OPTIONAL } } },
	[RECORD_FUNCTION] = { "ftrace/function", {
		{ "ip", AT(function.ip), WORD },
		{ "parent_ip", AT(function.parent_ip), WORD } } },
	[RECORD_STACK] = { "ftrace/kernel_stack", {
		{ "size", AT(stack.size), INTEGER },
		{ "caller", AT(stack.callers), BYTES } } },
	[RECORD_MARKER] = { "ftrace/print", {
		{ "buf", AT(marker.text), BYTES } } },
	[RECORD_NEW_TASK] = { "task/task_newtask", {
		{ "pid", AT(new_task.tid), INTEGER },
		{ "comm", AT(new_task.comm), BYTES },
		{ "clone_flags", AT(new_task.clone_flags), WORD } } },
	[RECORD_RENAME] = { "task/task_rename", {
		{ "pid", AT(rename.tid), INTEGER, OPTIONAL },
		{ "newcomm", AT(rename.comm), BYTES } } },
	[RECORD_EXEC] = { "sched/sched_process_exec", {
		{ "old_pid", AT(exec.old_tid), INTEGER } } },
	[RECORD_FREE_TASK] = { "sched/sched_process_free", {
		{ "pid", AT(free_task.tid), INTEGER } } },
	[RECORD_SWITCH] = { "sched/sched_switch", {
		{ "prev_pid", AT(sched_switch.prev_tid), INTEGER },
		{ "prev_state", AT(sched_switch.prev_state), INTEGER },
		{ "next_pid", AT(sched_switch.next_tid), INTEGER } } },
	[RECORD_WAKING] = { "sched/sched_waking", {
		{ "pid", AT(waking.tid), INTEGER } } },
	[RECORD_WAIT] = { "sched/sched_process_wait", {
		{ "pid", AT(wait.tid), INTEGER } } },
	[RECORD_CGROUP_MOVE] = { "cgroup/cgroup_attach_task", {
		{ "dst_root", AT(cgroup_move.hierarchy), INTEGER },
		{ "pid", AT(cgroup_move.tid), INTEGER },
		{ "dst_path", AT(cgroup_move.path), INTEGER } } },
};
/* clang-format on */

const char *layout_event(enum record_kind kind)
{
	return records[kind].event;
}

static bool fits(const struct tep_format_field *found, enum event_field_type type)
{
	return type == BYTES || found->size == 8 || (type == INTEGER && found->size == 4);
}

static int find_fields(struct ftrace_layout *layout, struct tep_event *event,
		       const struct format_field *fields)
{
	for (const struct format_field *field = fields; field < fields + FIELDS_MAX && field->name;
	     field++) {
		const struct tep_format_field *found = tep_find_any_field(event, field->name);
		uint16_t offset;

		if (!found && field->optional)
			continue;
		if (!found || !fits(found, field->type))
			return fail(
				EOPNOTSUPP,
				"this kernel's %s record lacks the field '%s' in a known size; ptool needs a 64-bit kernel",
				event->name, field->name);
		offset = found->offset;
		if (BYTE_ORDER == BIG_ENDIAN && field->type == INTEGER)
			offset += found->size - 4;
		memcpy((char *)layout + field->member, &offset, sizeof(offset));
	}
	return 0;
}

int layout_parse(struct ftrace_layout *layout, enum record_kind kind, const char *format)
{
	scoped(event_format_clear) struct event_format parsed = {};
	int err = event_format_parse(&parsed, records[kind].event, format);
	struct tep_event *event = parsed.event;

	if (err)
		return err;
	layout->kinds[(uint16_t)event->id] = kind;
	err = find_fields(layout, event, common_fields);
	if (err)
		return err;
	return find_fields(layout, event, records[kind].fields);
}

int layout_parse_page(struct ftrace_layout *layout, char *format)
{
	guarded(tep_free) struct tep_handle *parser = tep_alloc();

	if (!parser)
		return fail_nomem();
	if (tep_parse_header_page(parser, format, strlen(format), sizeof(uint64_t)) ||
	    tep_get_header_page_size(parser) != sizeof(uint64_t))
		return fail(
			EOPNOTSUPP,
			"cannot use the pages that events/header_page describes; ptool needs a 64-bit kernel");
	layout->page_data =
		tep_get_header_timestamp_size(parser) + tep_get_header_page_size(parser);
	layout->page_size = tep_get_sub_buffer_size(parser);
	return 0;
}
