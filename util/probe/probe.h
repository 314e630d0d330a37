/* What a run times: each probe becomes a series, and has one or more places to attach to. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/base/vec.h"
#include "util/model/result.h"
#include "util/model/usdt.h"
#include "util/symbols/elf_file.h"

enum probe_kind {
	PROBE_KERNEL,
	PROBE_USER,
	PROBE_EVENTS, /* from one tracepoint or USDT probe to another */
	PROBE_BLOCK,
	PROBE_RUNQUEUE,
	PROBE_SYSCALLS,
	PROBE_LOCKS,
	PROBE_PROGRAM,
};

/* One copy or clone of a kernel function. */
struct kernel_site {
	uint64_t address; /* 0 if the kernel hides it */
	uint64_t size; /* up to the next symbol */
	char *symbol; /* the name that ftrace and BTF know for this address */
	char *module; /* or NULL */
	uint32_t filter_index; /* its line in available_filter_functions, from 1 */
	bool duplicated; /* another function has this name, so only the address picks this one */
	bool clone; /* NAME.isra.0 and the like, which BTF does not describe */
	bool split; /* NAME.part.N: entered straight from another site, it continues that call */
	bool no_fentry; /* a trampoline here would crash the kernel or leak */
	bool in_trampolines; /* a trampoline on any other function calls this one */
	bool never_returns; /* so a probe on its return would only leak */
};

enum user_site_role {
	USER_ENTRY,
	USER_RETURN, /* a return instruction */
	USER_JUMP, /* a jump to an entry: the entry that follows at this SP is no new call */
	USER_CALL, /* a call of the function's split-off part: the same, in the next frame */
	USER_RESUME, /* follows a call in a caller: the next frame has returned here */
	/* In Go's runtime. All but the first matter only to --why. */
	USER_PANIC, /* the goroutine's open calls may never return */
	USER_PARK, /* the thread's goroutine leaves it, to wait */
	USER_YIELD, /* it leaves, and can run again at once */
	USER_READY, /* the goroutine in the first argument can run again */
	USER_RUN, /* that one takes this thread */
};

struct user_site {
	uint64_t offset; /* in the file */
	enum user_site_role role; /* the roles of one offset are adjacent, in the order to apply */
	char *path; /* if it is not in the probe's file; else NULL */
};

/* One of the places at which the compiler put a USDT probe. */
struct usdt_location {
	char *path; /* as ptool can open it. The target's processes can each have their own file */
	uint64_t offset; /* in the file */
	uint64_t semaphore_offset; /* likewise; 0 if the probe has none */
	struct usdt_arguments arguments;
};

/* The beginning or the end of a pair. */
struct pair_event {
	char *name; /* a tracepoint's "SYSTEM:NAME"; a USDT probe's as it was typed */
	char *key; /* the expression of --key; NULL if calls are paired by thread */
	VEC(struct usdt_location) locations; /* none for a tracepoint */
};

struct probe {
	enum probe_kind kind;
	char *name; /* of the series */
	bool from_glob; /* if it cannot be attached it is skipped, and the run goes on */
	/* PROBE_KERNEL */
	char *glob; /* the glob that matched, without :mod:; or NULL */
	VEC(struct kernel_site) kernel_sites;
	/* PROBE_USER */
	char *path; /* as ptool can open it */
	VEC(struct user_site) user_sites;
	bool is_go; /* it follows Go's calling convention */
	bool loses_arguments; /* one may be overwritten before the entry's uprobe */
	/* PROBE_EVENTS */
	struct pair_event begin;
	struct pair_event end;
	/* PROBE_PROGRAM */
	uint32_t program_id;
};

/* A file in which user probes have sites. */
struct probed_file {
	struct elf_file *elf; /* live, and the one that the sites were worked out from */
	char path[32]; /* leads through its descriptor; the probes and their sites have this one */
	char *name; /* the path by which the target knows it */
	char *location; /* where the kernel said that it was; or NULL */
};

/* Zeroed is empty. */
struct probe_set {
	VEC(struct probe) probes;
	skipped_list skipped;
	VEC(struct probed_file) files;
};

/* Whether -e names it: a pair of events, or a ready-made one. */
static inline bool probe_is_pair(const struct probe *probe)
{
	return probe->kind >= PROBE_EVENTS && probe->kind <= PROBE_LOCKS;
}

/* Whether it has a series for each of its subjects: each disk, system call or lock. */
static inline bool probe_has_subjects(const struct probe *probe)
{
	return probe->kind == PROBE_BLOCK || probe->kind == PROBE_SYSCALLS ||
	       probe->kind == PROBE_LOCKS;
}

/* Whether its calls are paired by a key, and so can end in another task. */
static inline bool probe_is_keyed(const struct probe *probe)
{
	return probe->kind == PROBE_BLOCK || probe->kind == PROBE_RUNQUEUE || probe->begin.key;
}

static inline bool pair_event_is_usdt(const struct pair_event *event)
{
	return event->locations.count > 0;
}

/* The most arguments that a USDT probe has at any of its locations. */
size_t pair_event_arguments(const struct pair_event *event);

/* Appends a probe with no sites; or returns NULL with the error recorded. */
struct probe *probe_set_add(struct probe_set *set, enum probe_kind kind, const char *name);

/* Appends a site with the symbol's address, size and names; or returns NULL likewise. */
struct kernel_site *probe_add_kernel_site(struct probe *probe, const struct symbol *symbol);

/* What follows moves up. */
void probe_drop_kernel_site(struct probe *probe, size_t index);
void probe_set_drop(struct probe_set *set, size_t index);

void probe_set_drop_last(struct probe_set *set);
void probe_set_clear(struct probe_set *set);
