/* The writes to tracefs, and their reverses. Private to util/state, which journals them first. */
#pragma once

enum change_kind {
	CHANGE_INSTANCE = 'i', /* name is the instance's folder */
	CHANGE_EVENTS = 'e', /* name is a group of dynamic events */
	CHANGE_SETTING = 's', /* name is a file, and value what it held before */
	CHANGE_WRITTEN = 'o', /* follows a CHANGE_SETTING; value is what the file held after */
};

struct tracefs_change {
	enum change_kind kind;
	const char *name;
	const char *value;
};

/* mode is O_TRUNC or O_APPEND. Fails with the kernel's errno. */
int change_write(const char *file, int mode, const char *value);

/*
 * Reverses a change, also one that was never made. written is what ptool left in a setting, or
 * NULL if that is not known. A setting that holds something else is another user's now, and stays.
 */
int change_undo(const struct tracefs_change *change, const char *written);
