/* Reads the binary pages of every CPU's buffer, and hands their records over in time order. */
#pragma once

#include "util/base/scope.h"
#include "util/ftrace/decode/page.h"

struct buffers;

/* While they are open, the kernel lets nobody change the tracer or remove the instance. */
int buffers_open(const char *folder, const struct ftrace_layout *layout, struct buffers **buffers);
void buffers_close(struct buffers *buffers);
DEFINE_GUARD(buffers_close, struct buffers *)

/* Readable when a buffer has filled to buffer_percent. */
int buffers_wake_fd(const struct buffers *buffers);

/* Makes that descriptor readable whenever fd is, too. Does nothing for -1. */
int buffers_wake_also(struct buffers *buffers, int fd);

/* Whether the kernel has found that its CPUs' local clocks disagree. */
bool buffers_local_clock_is_skewed(void);

/* Whether a CPU could still come online. It wakes nobody until a drain has found it. */
bool buffers_await_cpus(const struct buffers *buffers);

/* The time on the records' clock, rounded down to a microsecond. */
int buffers_now(const struct buffers *buffers, uint64_t *ns);

/*
 * Hands over the records up to until_ns, which is a time from buffers_now(), or UINT64_MAX once
 * tracing is off. A later record waits, since another CPU may yet write an earlier one.
 */
int buffers_drain(struct buffers *buffers, uint64_t until_ns, const struct page_reader *ops,
		  void *context);

/* How many records the buffers have dropped so far. */
int buffers_count_lost(const struct buffers *buffers, uint64_t *lost);

/* Whether the kernel has given out just the records that were read here, and none to others. */
int buffers_read_alone(const struct buffers *buffers, bool *alone);
