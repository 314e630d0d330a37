/*
 * Errors. A function that fails records one message for its thread and returns a negative errno;
 * its callers pass the code up, and cmd/ prints the message once. Messages are lower case and say
 * what failed, on what, then after a semicolon the remedy.
 */
#pragma once

#include <errno.h>

#include "util/base/macros.h"

void error_record(int errnum, const char *fmt, ...) printf_like(2, 3);

/* Records the message, in which %m describes errnum, and evaluates to -errnum. */
#define fail(errnum, ...)                          \
	({                                         \
		int code_ = -(errnum);             \
		error_record(-code_, __VA_ARGS__); \
		code_ < 0 ? code_ : -EIO;          \
	})

#define fail_nomem() fail(ENOMEM, "out of memory")

/* Puts "CONTEXT: " before the recorded message, and evaluates to err. */
#define fail_context(err, fmt, ...) \
	(error_record(0, fmt ": %s", ##__VA_ARGS__, error_message()), (err))

/* Adds lines that show where in the input the recorded error is. They are printable already. */
void error_add_excerpt(const char *fmt, ...) printf_like(1, 2);

/* Those lines; or "". */
const char *error_excerpt(void);

/* The last message that this thread recorded. */
const char *error_message(void);

/* The length of a message without its remedy, for "%.*s". */
int error_cause_length(const char *text);
