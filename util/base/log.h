/*
 * The one channel for what ptool tells the user beside its result. It goes to stderr as
 * "ptool: ...", with control characters made harmless.
 */
#pragma once

#include <stdarg.h>
#include <stdbool.h>

#include "util/base/macros.h"

void log_note(const char *fmt, ...) printf_like(1, 2);

/* A note that is made only under -v. */
void log_verbose(const char *fmt, ...) printf_like(1, 2);
void log_set_verbose(bool on);
bool log_is_verbose(void);

/* What a library or the kernel has to say, such as a verifier's log. It is passed on as it is. */
void log_verbatim(const char *fmt, ...) printf_like(1, 2);
void log_verbatim_args(const char *fmt, va_list args) printf_like(1, 0);

/* Rewrites a one-line live counter if stderr is a terminal. Any other line erases it. */
void log_status(const char *fmt, ...) printf_like(1, 2);
void log_status_clear(void);
bool log_has_status_line(void);
