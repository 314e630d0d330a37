#include "util/state/change.h"

#include <fcntl.h>
#include <string.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/state/tracefs.h"

#define VALUE_SHOWN 60

int change_write(const char *file, int mode, const char *value)
{
	/* Without the line end, a list's last word is parsed on close, which drops the error. */
	autofree char *line = text_format("%s%s", value, *value ? "\n" : "");
	autoclose int fd = -1;
	int err, shown = strcspn(value, "\n");

	if (!line)
		return fail_nomem();
	fd = tracefs_open(file, O_WRONLY | mode);
	if (fd < 0)
		return fd;
	err = file_write_all(fd, line, strlen(line));
	if (!err)
		return 0;
	shown = shown < VALUE_SHOWN ? shown : VALUE_SHOWN;
	return fail(-err, "cannot write '%.*s%s' to %s: %m", shown, value,
		    value[shown] ? " ..." : "", tracefs_path(file).text);
}

static int remove_instance(const char *folder)
{
	autofree char *recording = text_format("%stracing_on", folder);
	int errnum = rmdir(tracefs_path(folder).text) ? errno : 0;

	if (!errnum || errnum == ENOENT)
		return 0;
	/* The instance cannot go yet, so at least stop it recording. */
	if (recording)
		change_write(recording, O_TRUNC, "0");
	return fail(errnum, "cannot remove %s: %m", tracefs_path(folder).text);
}

static int remove_events(const char *group)
{
	autofree char *mark = text_format(":%s/", group), *list = NULL;
	int err = mark ? tracefs_read("dynamic_events", &list) : fail_nomem();
	const char *last = NULL;

	for (const char *at = list; !err && (at = strstr(at, mark)); at++) {
		int length = strcspn(at, " \n");
		autofree char *command = NULL;

		/* An event has a line for each of its targets, and goes as a whole. */
		if (last && strncmp(at, last, length + 1) == 0)
			continue;
		last = at;
		command = text_format("-%.*s", length, at);
		err = command ? change_write("dynamic_events", O_APPEND, command) : fail_nomem();
	}
	return err == -ENOENT ? 0 : err;
}

static bool needs_restoring(const struct tracefs_change *change, const char *written,
			    const char *now)
{
	/* The kernel edits a list of pids as tasks come and go, and filters on an emptied one. */
	if (text_ends_with(change->name, "_pid"))
		return true;
	if (written && !tracefs_same_setting(change->name, now, written))
		return false;
	/* It also filters on a list of functions whose modules have gone, which reads as empty. */
	return strcmp(now, change->value) != 0 ||
	       (written && tracefs_lists_functions(change->name));
}

static int restore_setting(const struct tracefs_change *change, const char *written)
{
	autofree char *now = NULL;
	int err = tracefs_read_setting(change->name, &now);

	if (err)
		return err == -ENOENT ? 0 : err;
	if (!needs_restoring(change, written, now))
		return 0;
	/* An event without a filter shows "none", but takes "0". */
	if (text_ends_with(change->name, "/filter") && strcmp(change->value, "none") == 0)
		return change_write(change->name, O_TRUNC, "0");
	return change_write(change->name, O_TRUNC, change->value);
}

int change_undo(const struct tracefs_change *change, const char *written)
{
	switch (change->kind) {
	case CHANGE_INSTANCE:
		return remove_instance(change->name);
	case CHANGE_EVENTS:
		return remove_events(change->name);
	case CHANGE_SETTING:
		return restore_setting(change, written);
	default:
		return 0;
	}
}
