/*
 * A run's uprobes, of any kind of call, and the way in which the kernel is given them. The kernel
 * waits for RCU whenever a link goes, so they are attached in as few batches as can be.
 */
#pragma once

#include "util/bpf/object/object.h"
#include "util/state/state.h"

/* BPF_TRACE_UPROBE_MULTI, which Debian 12's headers lack. */
#define ATTACH_UPROBE_MULTI 48

struct uprobe {
	const char *function; /* for messages */
	const char *path; /* that of one of the probe set's files */
	uint64_t offset;
	uint64_t cookie; /* for uprobe_cookie(); without COOKIE_OF_BATCH */
	uint64_t semaphore_offset; /* of a USDT probe; or 0 */
	int program; /* loaded for uprobes_target() */
	uint32_t rank; /* among those of its place and program; uprobes_prepare() sets it */
};

typedef VEC(struct uprobe) uprobe_list;

/* From the best to the last resort. Only the first spares other processes the traps. */
enum uprobe_method {
	UPROBES_UNDECIDED,
	UPROBES_IN_TASKS, /* a trace event that the watched tasks inherit; Linux 6.12 */
	UPROBES_MULTI, /* a uprobe.multi link; Linux 6.6 */
	UPROBES_SINGLY, /* a perf event for each */
};

/* Uprobes of one file and one program, which one link attaches. */
struct uprobe_batch {
	const struct uprobe *first;
	size_t count;
	uint32_t event; /* the id of their trace event, if the method has one */
	uint64_t cookie; /* of that event's link */
};

/* Zeroed is empty. */
struct uprobes {
	uprobe_list list; /* each kind of call appends its own */
	enum uprobe_method method;
	VEC(struct uprobe_batch) batches;
	struct state *state; /* owns the trace events */
};

/* Before the object is loaded. */
void uprobes_configure(const struct object *object);

/* What to load a uprobe's program as. The first call decides on the method. */
struct program_target uprobes_target(struct uprobes *uprobes, const struct object *object);

/* Once the list is complete: forms the batches, and defines their events. It attaches nothing. */
int uprobes_prepare(struct uprobes *uprobes, const struct object *object);

/* Once the keeper has attached them. */
void uprobes_attached(const struct uprobes *uprobes, const struct object *object);

/* At the end of a run: says so if a watched process has lost its uprobes. */
void uprobes_note_unfollowed(const struct object *object);

/* After the links are closed. */
void uprobes_clear(struct uprobes *uprobes);

/* Whether a uprobe's program can change the task's registers, and so skip the instruction. */
bool uprobes_can_set_registers(void);
