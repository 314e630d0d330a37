/*
 * Which tasks are in the cgroup of --cgroup, at the time of each record. ftrace has no filter for
 * that, so the decoder follows the tasks that move in and out. Private to the decoder.
 */
#pragma once

#include "util/ftrace/decode/threads.h"

/* Takes the list of the cgroup's threads, from just after recording began. */
int membership_start(struct threads *threads, const pid_list *tids);

/* For a task that was there before the run, when the decoder first meets it. */
void membership_meet(const struct threads *threads, struct thread *thread);

/* After threads_fork(). */
int membership_fork(struct threads *threads, uint32_t parent_tid, uint32_t child_tid,
		    uint64_t clone_flags, uint32_t cpu);

/* A process, or one thread that is not its leader, has moved to the cgroup at path. */
int membership_move(struct threads *threads, uint32_t tid, const char *path);
