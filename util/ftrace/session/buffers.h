/* Reads the binary pages of every CPU's buffer, and hands their records over in time order. */
#pragma once

#include "util/base/scope.h"
#include "util/ftrace/decode/page.h"
#include "util/ftrace/session/readers.h"
#include "util/ftrace/session/session.h"

struct buffers;

/* While they are open, the kernel lets nobody change the tracer or remove the instance. */
int buffers_open(const struct session *session, struct buffers **buffers);
void buffers_close(struct buffers *buffers);
DEFINE_GUARD(buffers_close, struct buffers *)

/* Has the readers fetch the pages from now on. They must be stopped before the buffers close. */
int buffers_employ(struct buffers *buffers, struct readers *readers);

/* Readable when a reader has fetched pages, or a buffer has filled to buffer_percent. */
int buffers_wake_fd(const struct buffers *buffers);

/* Makes that descriptor readable whenever fd is, too. Does nothing for -1. */
int buffers_wake_also(struct buffers *buffers, int fd);

/* Whether the kernel has found that its CPUs' local clocks disagree. */
bool buffers_local_clock_is_skewed(void);

/* Whether a CPU could still come online. It wakes nobody until a drain has found it. */
bool buffers_await_cpus(const struct buffers *buffers);

/* The time on the records' clock, rounded down to a microsecond. */
int buffers_now(const struct buffers *buffers, uint64_t *ns);

/* How far a drain is to go. */
struct drain_goal {
	/*
	 * A time from buffers_now(), or UINT64_MAX once tracing is off. A later record waits, since
	 * another CPU may yet write an earlier one.
	 */
	uint64_t until_ns;
	uint64_t work_ns; /* the drain ends early after about this long; 0 for never */
};

/* Hands over records. drained_ns is the goal's until_ns, or less if the drain ended early. */
int buffers_drain(struct buffers *buffers, struct drain_goal goal, const struct page_reader *ops,
		  void *context, uint64_t *drained_ns);

/*
 * Once tracing is off and the readers have stopped: fetches what the kernel still has, and closes
 * its files. Drains can go on after that. If there is no room for it, released is false.
 */
int buffers_release(struct buffers *buffers, bool *released);

/*
 * Once they are released: the records that the kernel passed over. It checks that a page has been
 * read to its end, and then that its writer has moved on. If the reading CPU stalls between the
 * two, as a virtual one can, the rest of that page is dropped, and not counted as an overrun.
 */
uint64_t buffers_count_skipped(const struct buffers *buffers);

/* The bytes of pages that have left the kernel, and wait for a drain. */
uint64_t buffers_waiting(const struct buffers *buffers);

/* How many records the kernel's buffers have dropped so far. */
int buffers_count_lost(const struct buffers *buffers, uint64_t *lost);

/* The malloc'ed reason why pages have had to stay in the kernel since the last call; or NULL. */
char *buffers_take_refusal(const struct buffers *buffers);

/*
 * Whether the kernel has given out just the records that were read here, and none to others. It
 * can't tell for a CPU whose pages wait for a drain.
 */
int buffers_read_alone(const struct buffers *buffers, bool *alone);
