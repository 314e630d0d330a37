/*
 * The kernel's reports of the processes that begin, call execve, map code and end, on all CPUs and
 * in the order of time. Times are CLOCK_MONOTONIC.
 */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

struct changes;

int changes_open(struct changes **changes);
void changes_close(struct changes *changes);

/* Readable when there is something to read. */
int changes_fd(const struct changes *changes);

/* The visitor may change the record. PERF_RECORD_LOST says that some are missing. */
typedef int change_visitor(void *context, struct perf_event_header *record, uint64_t time_ns);

/* Visits what happened up to now_ns, which the caller has just read from the clock. */
int changes_read(struct changes *changes, uint64_t now_ns, change_visitor *visit, void *context);
