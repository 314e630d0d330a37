#include "util/sys/preemption.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/utsname.h>

#include "util/base/scope.h"

#define MODE_FILE "sched/preempt"

/* Where debugfs is not mounted, this takes a mount that is in no tree and goes with its descriptor.
 */
static int open_mode_file(void)
{
	int file = open("/sys/kernel/debug/" MODE_FILE, O_RDONLY | O_CLOEXEC);
	autoclose int context = file < 0 ? fsopen("debugfs", FSOPEN_CLOEXEC) : -1;
	autoclose int root = -1;

	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return file;
	root = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	return root < 0 ? -1 : openat(root, MODE_FILE, O_RDONLY | O_CLOEXEC);
}

/* The file lists the modes, with the present one in brackets. */
static enum preemption dynamic_mode(void)
{
	autoclose int file = open_mode_file();
	char modes[128] = "";

	if (file < 0 || read(file, modes, sizeof(modes) - 1) < 0)
		return PREEMPTION_UNKNOWN;
	if (strstr(modes, "(none)") || strstr(modes, "(voluntary)"))
		return PREEMPTION_NONE;
	if (strstr(modes, "(lazy)"))
		return PREEMPTION_LAZY;
	return strstr(modes, "(full)") ? PREEMPTION_FULL : PREEMPTION_UNKNOWN;
}

enum preemption preemption_mode(void)
{
	struct utsname system;

	uname(&system);
	if (strstr(system.version, "PREEMPT_RT"))
		return PREEMPTION_REAL_TIME;
	if (strstr(system.version, "PREEMPT_DYNAMIC"))
		return dynamic_mode();
	return strstr(system.version, "PREEMPT") ? PREEMPTION_FULL : PREEMPTION_NONE;
}
