#include "util/sys/thread.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "util/base/file.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/sys/tasks.h"

/* In the stat file, counted from the task's name. */
#define STAT_CPU_FIELD 37

/* Under /proc/TID, stat would add up the whole process. */
char *thread_read_file(pid_t tid, const char *name)
{
	char path[64], *text;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", tid, tid, name);
	return file_read(path, &text, NULL) ? NULL : text;
}

static uint64_t number_after(const char *text, const char *label)
{
	const char *field = strstr(text, label);

	return field ? strtoull(field + strlen(label), NULL, 10) : 0;
}

bool thread_status_read(pid_t tid, struct thread_status *status)
{
	autofree char *stat = thread_read_file(tid, "stat");
	autofree char *lines = thread_read_file(tid, "status");
	const char *name = stat ? strchr(stat, '(') : NULL;
	const char *field = stat ? strrchr(stat, ')') : NULL;

	if (!lines || !name || !field || strlen(field) < sizeof(") S") || strchr("ZX", field[2]))
		return false;
	*status = (struct thread_status){
		.pid = number_after(lines, "\nTgid:"),
		.tid = tid,
		.runs = field[2] == 'R',
		.switches = number_after(lines, "\nvoluntary_ctxt_switches:") +
			    number_after(lines, "\nnonvoluntary_ctxt_switches:"),
	};
	memcpy(status->comm, name + 1, MIN(field - name - 1, COMM_SIZE - 1));
	for (int i = 0; field && i < STAT_CPU_FIELD; i++)
		field = strchr(field + 1, ' ');
	status->cpu = field ? strtoul(field, NULL, 10) : 0;
	return true;
}

/* A line is "[<0>] NAME+0xOFFSET/0xSIZE". */
int thread_kernel_stack(pid_t tid, frame_list *frames)
{
	autofree char *text = thread_read_file(tid, "stack");
	int err = 0;

	for (char *rest = text; !err && rest;) {
		char *name = strchr(strsep(&rest, "\n"), ' ');

		if (!name)
			continue;
		*strchrnul(name, '+') = '\0';
		err = frames_add(frames, name + 1);
	}
	return err;
}

/* The file has "running" or -1 in place of a number. */
int thread_syscall(pid_t tid)
{
	autofree char *text = thread_read_file(tid, "syscall");

	return text && isdigit(*text) ? (int)strtol(text, NULL, 10) : -1;
}

char *thread_cgroup(pid_t tid)
{
	autofree char *text = thread_read_file(tid, "cgroup");

	for (char *rest = text; rest;) {
		const char *line = strsep(&rest, "\n");

		if (text_starts_with(line, CGROUP_UNIFIED_PREFIX))
			return strdup(line + strlen(CGROUP_UNIFIED_PREFIX));
	}
	return NULL;
}
