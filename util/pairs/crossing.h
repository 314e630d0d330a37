/* Pairs of tracepoints that are known to fire in different tasks, so that a thread can't pair them.
 */
#pragma once

/* Fails, with the ready-made pair or the key to use, for such a pair of "SYSTEM:NAME". */
int crossing_check(const char *begin, const char *end);
