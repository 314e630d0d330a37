#include "util/probe/event_format.h"

#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/state/tracefs.h"

int event_format_parse(struct event_format *format, const char *name, const char *text)
{
	const char *printing = strstr(text, "print fmt:");
	/* How the kernel prints the record is of no use here, and not always parsable. */
	autofree char *fields =
		text_format("%.*sprint fmt: \"\"\n", printing ? (int)(printing - text) : 0, text);

	format->parser = tep_alloc();
	if (!format->parser || !fields)
		return fail_nomem();
	tep_set_long_size(format->parser, sizeof(uint64_t));
	if (tep_parse_format(format->parser, &format->event, fields, strlen(fields), "ptool") ||
	    !format->event)
		return fail(EINVAL, "cannot parse the format of %s", name);
	return 0;
}

int event_format_read(struct event_format *format, const char *event)
{
	int system = strcspn(event, ":");
	autofree char *file =
		text_format("events/%.*s/%s/format", system, event, event + system + 1);
	autofree char *text = NULL;
	int err;

	if (!file)
		return fail_nomem();
	err = tracefs_read(file, &text);
	if (err)
		return err;
	return event_format_parse(format, event, text);
}

void event_format_clear(struct event_format *format)
{
	tep_free(take_ptr(format->parser));
}
