/* The fields of a tracepoint's record, as libtraceevent reads them from its format file. */
#pragma once

#include <event-parse.h>

/* Zeroed is empty. */
struct event_format {
	struct tep_handle *parser;
	struct tep_event *event;
};

/* From the contents of a format file. name is for the message. */
int event_format_parse(struct event_format *format, const char *name, const char *text);

/* Of the running kernel's event, given as SYSTEM:NAME. */
int event_format_read(struct event_format *format, const char *event);

void event_format_clear(struct event_format *format);
