/*
 * The one decoder of ftrace records: it turns them, in time order, into a sink's events. It reads
 * nothing from the kernel itself, though it asks for names. Task ids are the kernel's global ones.
 */
#pragma once

#include "util/base/scope.h"
#include "util/ftrace/decode/config.h"
#include "util/ftrace/decode/page.h"
#include "util/model/sink.h"
#include "util/probe/prototypes.h"
#include "util/symbols/kernel_names.h"

struct decoder;

/* What it points to must outlive the decoder. */
struct decoder_config {
	const struct ftrace_config *ftrace;
	const struct ftrace_layout *layout;
	struct kernel_names *names; /* NULL if -T names every function that records can hold */
	struct sink *sink;
	const struct own_tids *own; /* or NULL */
	/* Optional. Fills in the pid and the name of a task that was there before the run. */
	void (*describe)(struct task *task);
	const struct prototypes *prototypes; /* with args; else NULL */
	/* Optional. The malloc'ed path of a task's cgroup, or NULL if the task is gone. */
	char *(*cgroup_of)(pid_t tid);
};

int decoder_create(const struct decoder_config *config, struct decoder **decoder);

/* Sends EVENT_TASK_END for the tasks that are left, and nothing else. */
void decoder_destroy(struct decoder *decoder);
DEFINE_GUARD(decoder_destroy, struct decoder *)

enum follow {
	FOLLOW_FAMILY, /* and what it starts */
	FOLLOW_ALONE,
	FOLLOW_FROM_EXEC, /* as FOLLOW_FAMILY, once it has entered execve */
};

/* Outside TASKS_ALL, says which tasks are in scope at the start. The last call for a task holds. */
int decoder_follow(struct decoder *decoder, uint32_t tid, enum follow how);

/* Under --cgroup, after that: says which threads are in the cgroup at the start. */
int decoder_set_members(struct decoder *decoder, const pid_list *tids);

/* Those tasks were listed by this time, while recording was on. */
void decoder_listed(struct decoder *decoder, uint64_t now_ns);

/* A call that began before this time is none of the run's. */
void decoder_start(struct decoder *decoder, uint64_t now_ns);

/* Call it before each drain, once the names are updated, with one moment on both clocks. */
void decoder_sync(struct decoder *decoder, uint64_t now_ns, uint64_t monotonic_ns);

/* Its context is the decoder. */
extern const struct page_reader decoder_reader;

/* Call it after each drain. */
int decoder_sweep(struct decoder *decoder, uint64_t now_ns);

/* After the last record: closes every open call, and ends every task. */
int decoder_finish(struct decoder *decoder, uint64_t now_ns);

/* Calls that the kernel did not trace because the task's return stack was full. */
uint64_t decoder_too_deep(const struct decoder *decoder);

/* How often a thread that the run follows has changed its id, by calling execve. */
uint64_t decoder_changed_ids(const struct decoder *decoder);
