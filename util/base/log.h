/* Lines for the user on stderr: "ptool: ...", with control characters made harmless. */
#pragma once

#include <stdbool.h>

#include "util/base/macros.h"

void log_note(const char *fmt, ...) printf_like(1, 2);

/* Printed only under -v. */
void log_verbose(const char *fmt, ...) printf_like(1, 2);
void log_set_verbose(bool on);
bool log_is_verbose(void);

/* Rewrites a one-line live counter if stderr is a terminal. Any other line erases it. */
void log_status(const char *fmt, ...) printf_like(1, 2);
void log_status_clear(void);
