#include "util/uprobe/file_guard.h"

#include <fcntl.h>
#include <sys/fanotify.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/file.h"

static int descriptor_of(const struct file_guard *guard)
{
	return elf_file_descriptor(guard->file->elf);
}

static bool open_gate(struct file_guard *guard)
{
	autoclose int group =
		fanotify_init(FAN_CLASS_CONTENT | FAN_CLOEXEC | FAN_NONBLOCK, O_RDONLY | O_CLOEXEC);

	if (group < 0 || fanotify_mark(group, FAN_MARK_ADD, FAN_OPEN_PERM | FAN_MODIFY,
				       descriptor_of(guard), NULL))
		return false;
	guard->gate = take_fd(&group);
	return true;
}

static int refuse(const char *name, int lease_error)
{
	if (lease_error == EAGAIN)
		return fail(
			ETXTBSY,
			"%s is open for writing, and uprobes would break its new code; wait for the writer, or run ptool with sudo",
			name);
	if (lease_error == EACCES)
		return fail(
			EACCES,
			"cannot guard %s against being rewritten under its uprobes: that needs CAP_LEASE, or to own the file; run ptool with sudo",
			name);
	return fail(
		ENOLCK,
		"cannot guard %s against being rewritten under its uprobes: it can have neither a lease nor fanotify; run ptool with sudo, or time a copy on a local file system",
		name);
}

int file_guard_open(struct file_guard *guard, const struct probed_file *file)
{
	int lease_error;

	*guard = (struct file_guard){ file, .gate = -1 };
	guard->leased = fcntl(descriptor_of(guard), F_SETLEASE, F_RDLCK) == 0;
	lease_error = errno;
	if (!guard->leased && !open_gate(guard))
		return refuse(file->name, lease_error);
	if (elf_file_has_changed(file->elf))
		return fail(ESTALE, "%s changed while ptool was reading its code; run ptool again",
			    file->name);
	return 0;
}

/* The kernel lets a writer go on after this time, whether or not the lease has ended. */
static uint64_t lease_break_ns(void)
{
	int64_t seconds = 0;

	file_read_number("/proc/sys/fs/lease-break-time", &seconds);
	return seconds > 0 ? seconds * NS_PER_SEC : 0;
}

/* Removing many uprobes one by one takes longer than a lease holds, so the gate takes over. */
static void check_lease(struct file_guard *guard)
{
	if (!guard->changing && fcntl(descriptor_of(guard), F_GETLEASE) != F_RDLCK) {
		guard->changing = true;
		guard->gate_at_ns = clock_now_ns() + lease_break_ns() / 2;
	}
	if (guard->gate_at_ns && clock_now_ns() >= guard->gate_at_ns) {
		guard->gate_at_ns = 0;
		open_gate(guard);
	}
}

/* An open that gets no answer waits until the gate is closed. */
static void serve_gate(struct file_guard *guard)
{
	struct fanotify_event_metadata event;

	while (!guard->changing && read(guard->gate, &event, sizeof(event)) == sizeof(event)) {
		struct fanotify_response answer = { .fd = event.fd, .response = FAN_ALLOW };

		/* A write by another machine, or through a mapping, makes no event. */
		if (!(event.mask & FAN_OPEN_PERM) || elf_file_has_changed(guard->file->elf))
			guard->changing = true;
		else
			file_write_all(guard->gate, &answer, sizeof(answer));
		close_fd(&event.fd);
	}
}

void file_guard_update(struct file_guard *guard)
{
	if (!guard->file)
		return;
	if (guard->leased)
		check_lease(guard);
	else
		serve_gate(guard);
}

void file_guard_end_lease(const struct probed_file *file)
{
	fcntl(elf_file_descriptor(file->elf), F_SETLEASE, F_UNLCK);
}

void file_guard_close(struct file_guard *guard)
{
	if (!guard->file)
		return;
	file_guard_end_lease(guard->file);
	close_fd(&guard->gate);
	guard->file = NULL;
}
