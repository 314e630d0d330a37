/*
 * A thread for each CPU, which moves that CPU's pages out of the kernel when its buffer fills. It
 * runs on that CPU at the lowest real-time priority, so ordinary tasks can't write records faster
 * than it fetches them, however many CPUs are busy and however far the decoder is behind.
 *
 * The decoder's thread watches the buffers too. That covers a CPU whose reader is kept waiting by a
 * real-time task, and one that came online too late to have a reader.
 */
#pragma once

#include "util/ftrace/session/page_queue.h"
#include "util/sys/tasks.h"

/* ptool's threads must get a CPU even when they share one with hundreds of busy threads. */
#define READER_NICE (-20)

struct readers;

/* Starts the threads, so that they have ids to leave out of the trace. They have no work yet. */
int readers_start(struct readers **readers);

/* Ends the threads, and frees them. */
void readers_stop(struct readers *readers);
DEFINE_GUARD(readers_stop, struct readers *)

/* Their ids in ptool's pid namespace. */
const pid_list *readers_tids(const struct readers *readers);

/* Puts the CPU's reader to work, if it has one. The queue must outlive the readers. */
void readers_assign(struct readers *readers, uint32_t cpu, struct page_queue *queue);

/* Readable from when a reader has fetched pages until readers_acknowledge(). */
int readers_wake_fd(const struct readers *readers);
void readers_acknowledge(const struct readers *readers);
