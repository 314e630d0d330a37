#include "util/base/log.h"

#include <stdio.h>

#include "util/base/clock.h"
#include "util/base/scope.h"
#include "util/base/text.h"

#define PROGRESS_PERIOD_NS (NS_PER_SEC / 4)

static bool verbose;
static bool status_shown;

static void print_note(enum note_kind kind, const char *text)
{
	if (status_shown)
		fputs("\r\033[K", stderr);
	status_shown = false;
	switch (kind) {
	case NOTE_LINE:
		fprintf(stderr, "ptool: %s\n", text);
		break;
	case NOTE_STATUS:
		status_shown = *text && text_wants_colour(STDERR_FILENO);
		if (status_shown)
			fprintf(stderr, "ptool: %s", text);
		break;
	case NOTE_VERBATIM:
		fputs(text, stderr);
		break;
	}
}

static note_handler *current_handler = print_note;

printf_like(2, 0) static void send_note(enum note_kind kind, const char *fmt, va_list args)
{
	char *text;

	if (vasprintf(&text, fmt, args) < 0)
		return;
	if (kind != NOTE_VERBATIM)
		text_make_printable(text);
	current_handler(kind, text);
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
	current_handler(NOTE_STATUS, "");
}

void log_progress(const char *what, size_t done, size_t total)
{
	static uint64_t due_ns;
	uint64_t now_ns = clock_now_ns();

	if (done && now_ns < due_ns)
		return;
	if (done)
		log_status("%s: %zu of %zu", what, done, total);
	due_ns = now_ns + PROGRESS_PERIOD_NS;
}

void log_set_handler(note_handler *handler)
{
	log_status_clear();
	current_handler = handler ?: print_note;
}
