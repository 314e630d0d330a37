/* What the kernel lets this process do and see. */
#include "util/sys/sys.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "util/base/error.h"
#include "util/base/scope.h"

bool capability_held(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {};

	syscall(SYS_capget, &header, data);
	return data[capability / 32].effective >> capability % 32 & 1;
}

/* Where it is not mounted, this takes a mount that is in no tree and goes with its descriptor. */
static int open_in_file_system(const char *type, const char *usual_folder, const char *file)
{
	autoclose int context = -1, root = -1;
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", usual_folder, file);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0)
		return fd;
	context = fsopen(type, FSOPEN_CLOEXEC);
	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	root = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	return root < 0 ? -1 : openat(root, file, O_RDONLY | O_CLOEXEC);
}

int debugfs_open(const char *file)
{
	return open_in_file_system("debugfs", "/sys/kernel/debug", file);
}

/* The file lists the levels, with the present one in brackets. */
static bool keeps_kernel_confidential(void)
{
	autoclose int fd = open_in_file_system("securityfs", "/sys/kernel/security", "lockdown");
	char levels[64] = "";

	return fd >= 0 && read(fd, levels, sizeof(levels) - 1) > 0 &&
	       strstr(levels, "[confidentiality]");
}

int lockdown_check(void)
{
	/* Asked once: it may take a mount, whose end waits for an RCU grace period. */
	static bool asked, locked;

	if (!asked)
		locked = keeps_kernel_confidential();
	asked = true;
	if (!locked)
		return 0;
	return fail(
		EOPNOTSUPP,
		"the kernel is in lockdown (confidentiality), which forbids tracing it and reading its memory; boot with lockdown=integrity");
}
