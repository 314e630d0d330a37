#include "util/base/log.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

#include "util/base/scope.h"
#include "util/base/text.h"

#define PREFIX "ptool: "
#define ERASE_LINE "\r\033[K"
#define USUAL_COLUMNS 80

enum note_kind {
	NOTE_LINE, /* printable, and without a line end */
	NOTE_STATUS, /* the same; it replaces the last one, and "" erases that */
	NOTE_VERBATIM, /* any text */
};

static bool verbose;
static bool status_shown;

bool log_has_status_line(void)
{
	return text_wants_colour(STDERR_FILENO);
}

/* A line that wraps could not be erased. No character takes more columns than bytes. */
static int bytes_that_fit(const char *status)
{
	struct winsize size = {};
	size_t columns, length = strlen(status);

	ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
	columns = size.ws_col ?: USUAL_COLUMNS;
	while (length && strlen(PREFIX) + length >= columns) {
		/* Back over one character of UTF-8. */
		while (--length && (status[length] & 0xc0) == 0x80)
			;
	}
	return (int)length;
}

static void print_note(enum note_kind kind, const char *text)
{
	const char *erase;

	flockfile(stderr);
	erase = status_shown ? ERASE_LINE : "";
	status_shown = kind == NOTE_STATUS && *text && log_has_status_line();
	if (status_shown)
		fprintf(stderr, "%s" PREFIX "%.*s", erase, bytes_that_fit(text), text);
	else if (kind == NOTE_LINE)
		fprintf(stderr, "%s" PREFIX "%s\n", erase, text);
	else if (kind == NOTE_VERBATIM)
		fprintf(stderr, "%s%s", erase, text);
	else
		fputs(erase, stderr);
	funlockfile(stderr);
}

printf_like(2, 0) static void send_note(enum note_kind kind, const char *fmt, va_list args)
{
	char *text;

	if (vasprintf(&text, fmt, args) < 0)
		return;
	if (kind != NOTE_VERBATIM)
		text_make_printable(text);
	print_note(kind, text);
	free(text);
}

void log_note(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	send_note(NOTE_LINE, fmt, args);
	va_end(args);
}

void log_verbose(const char *fmt, ...)
{
	va_list args;

	if (!verbose)
		return;
	va_start(args, fmt);
	send_note(NOTE_LINE, fmt, args);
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

void log_verbatim(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	send_note(NOTE_VERBATIM, fmt, args);
	va_end(args);
}

void log_verbatim_args(const char *fmt, va_list args)
{
	send_note(NOTE_VERBATIM, fmt, args);
}

void log_status(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	send_note(NOTE_STATUS, fmt, args);
	va_end(args);
}

void log_status_clear(void)
{
	print_note(NOTE_STATUS, "");
}
