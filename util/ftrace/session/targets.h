/*
 * Which functions, CPUs and tasks the kernel traces. The decoder narrows further what these filters
 * let through.
 */
#pragma once

#include "util/ftrace/decode/decoder.h"
#include "util/ftrace/session/session.h"

/* -G, which acts on every instance. */
int filters_set_roots(const struct session *session);

/* -T and -N. */
int filters_set_functions(const struct session *session);

int filters_set_cpus(const struct session *session);

/* Says so if a run without a command hooks every function, which slows the whole machine. */
void filters_note_cost(const struct ftrace_config *config);

/* Finds what a run under -T must also trace to see where its command begins; maybe nothing. */
int filters_find_execve(const struct ftrace_config *config, struct probe_set *execve);

/* Whether the entry of the execve system call gets through. */
bool filters_pass_execve(const struct ftrace_config *config);

/* ftrace knows tasks only by their global ids, which a pid namespace hides. */
struct global_ids {
	struct own_tids own;
	uint32_t command; /* or 0 */
};

static inline void global_ids_clear(struct global_ids *ids)
{
	vec_free(&ids->own.readers);
}

/* In a pid namespace this records for a moment, so call it before a tracer is selected. */
int identity_find(struct session *session, const pid_list *readers, struct global_ids *ids);

/* Fills in the pid and the name of the task with that tid, as far as they can still be found. */
void identity_describe(struct task *task);

/* Enables the events that show when ptool is woken and when it runs. The task filter must be set.
 */
int filters_record_own_work(struct session *session, const struct global_ids *ids);

/* -EOPNOTSUPP if ftrace cannot pick these tasks out. */
int task_filter_check(const struct tasks *tasks);

/* The malloc'ed path by which the kernel's records name the tasks' cgroup; NULL without one. */
int task_filter_find_cgroup(const struct tasks *tasks, char **path);

/* Sets the kernel's filter on tasks, which follows new threads and children from then on. */
int task_filter_set(const struct session *session, const struct global_ids *ids);

/* Lets the events of ptool's own threads through the filter on the tasks' events. */
int task_filter_add_own_events(const struct session *session, const struct global_ids *ids);

/* Tells the decoder who is in scope. Recording must be on, so that it sees who starts later. */
int task_filter_start(const struct session *session, const struct global_ids *ids,
		      struct decoder *decoder);
