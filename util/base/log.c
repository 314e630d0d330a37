#include "util/base/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "util/base/scope.h"
#include "util/base/text.h"

static bool verbose;
static bool status_shown;

printf_like(2, 0) static void print_line(const char *end, const char *fmt, va_list args)
{
	autofree char *line = NULL;

	log_status_clear();
	if (vasprintf(&line, fmt, args) < 0) {
		line = NULL;
		return;
	}
	fprintf(stderr, "ptool: %s%s", text_make_printable(line), end);
}

void log_note(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	print_line("\n", fmt, args);
	va_end(args);
}

void log_verbose(const char *fmt, ...)
{
	va_list args;

	if (!verbose)
		return;
	va_start(args, fmt);
	print_line("\n", fmt, args);
	va_end(args);
}

void log_set_verbose(bool on)
{
	verbose = on;
}

bool log_is_verbose(void)
{
	return verbose;
}

void log_status(const char *fmt, ...)
{
	va_list args;

	if (!text_wants_colour(STDERR_FILENO))
		return;
	va_start(args, fmt);
	print_line("", fmt, args);
	va_end(args);
	status_shown = true;
}

void log_status_clear(void)
{
	if (status_shown)
		fputs("\r\033[K", stderr);
	status_shown = false;
}
