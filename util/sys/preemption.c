/* Whether the running kernel can preempt a task that is in kernel code. */
#include "util/sys/sys.h"

#include <string.h>
#include <sys/utsname.h>

#include "util/base/scope.h"

/* The file lists the modes, with the present one in brackets. */
static enum preemption dynamic_mode(void)
{
	autoclose int file = debugfs_open("sched/preempt");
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
