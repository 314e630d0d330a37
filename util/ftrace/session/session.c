#include "util/ftrace/session/session.h"

#include "util/base/error.h"
#include "util/ftrace/session/neighbours.h"
#include "util/state/tracefs.h"

struct session_file session_file(const struct session *session, const char *file)
{
	struct session_file path;

	snprintf(path.name, sizeof(path.name), "%s%s", session->folder, file);
	return path;
}

int session_set(const struct session *session, const char *file, const char *value)
{
	return state_set(session->state, session_file(session, file).name, value);
}

struct session_file session_event_file(const char *folder, enum record_kind kind, const char *file)
{
	struct session_file path;

	snprintf(path.name, sizeof(path.name), "%sevents/%s/%s", folder, layout_event(kind), file);
	return path;
}

int session_load_page_layout(struct session *session)
{
	autofree char *format = NULL;
	int err = tracefs_read(session_file(session, "events/header_page").name, &format);

	if (err)
		return err;
	return layout_parse_page(&session->layout, format);
}

int session_load_layout(struct session *session, enum record_kind kind)
{
	autofree char *format = NULL;
	int err = tracefs_read(session_event_file("", kind, "format").name, &format);

	if (err)
		return err;
	return layout_parse(&session->layout, kind, format);
}

int session_set_event(struct session *session, enum record_kind kind, bool on)
{
	const struct session_file enable = session_event_file(session->folder, kind, "enable");
	int err;

	session->event_is_on[kind] = on;
	if (!on)
		return state_set(session->state, enable.name, "0");
	err = session_load_layout(session, kind);
	if (err)
		return err;
	err = neighbours_check_default(session_event_file(session->folder, kind, "filter").name,
				       "none");
	if (err)
		return err;
	return state_set(session->state, enable.name, "1");
}
