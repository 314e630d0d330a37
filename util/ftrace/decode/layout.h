/* Where this kernel puts things in its trace pages and records, as its format files say. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum record_kind {
	RECORD_OTHER,
	RECORD_ENTRY, /* from here to RECORD_STACK, the tracers' records of the running task */
	RECORD_ENTRY_FROM, /* an entry with its return address */
	RECORD_EXIT,
	RECORD_FUNCTION,
	RECORD_STACK,
	RECORD_MARKER,
	RECORD_NEW_TASK,
	RECORD_RENAME,
	RECORD_EXEC,
	RECORD_FREE_TASK,
	RECORD_SWITCH,
	RECORD_WAKING,
	RECORD_WAIT,
	RECORD_CGROUP_MOVE,
	RECORD_KINDS,
};

struct entry_layout {
	uint16_t func, depth, caller, args;
};

/*
 * Offsets into a record; 0 if the kernel lacks the field. Addresses and times have 64 bits. For an
 * integer, whatever its width, the offset is that of its low 32 bits.
 */
struct ftrace_layout {
	uint32_t page_size;
	uint16_t page_data;
	uint8_t kinds[UINT16_MAX + 1]; /* enum record_kind, by the type that opens a record */
	uint16_t flags, preempt_count, tid; /* in every record */
	struct entry_layout entry, entry_from;
	struct {
		uint16_t func, depth, overrun, calltime, rettime, retval;
	} exit;
	struct {
		uint16_t ip, parent_ip;
	} function;
	struct {
		uint16_t size, callers;
	} stack;
	struct {
		uint16_t text;
	} marker;
	struct {
		uint16_t tid, comm, clone_flags;
	} new_task;
	struct {
		uint16_t tid, comm;
	} rename;
	struct {
		uint16_t old_tid;
	} exec;
	struct {
		uint16_t tid;
	} free_task, waking, wait;
	struct {
		uint16_t prev_tid, prev_state, next_tid;
	} sched_switch;
	struct {
		uint16_t hierarchy, tid, path;
	} cgroup_move;
};

/* Takes the text of events/header_page. */
int layout_parse_page(struct ftrace_layout *layout, char *format);

/* Takes the text of the format file of one kind of record. */
int layout_parse(struct ftrace_layout *layout, enum record_kind kind, const char *format);

/* "SYSTEM/NAME", as under events/. */
const char *layout_event(enum record_kind kind);

/* Records are aligned to only 4 bytes. */
static inline uint32_t field32(const void *record, unsigned int offset)
{
	uint32_t value;

	memcpy(&value, (const char *)record + offset, sizeof(value));
	return value;
}

static inline uint64_t field64(const void *record, unsigned int offset)
{
	uint64_t value;

	memcpy(&value, (const char *)record + offset, sizeof(value));
	return value;
}

static inline enum record_kind layout_kind(const struct ftrace_layout *layout, const void *record)
{
	uint16_t type;

	memcpy(&type, record, sizeof(type));
	return layout->kinds[type];
}
