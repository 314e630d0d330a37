/* The small modules of this folder, each under the name of its file. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* helper.c: processes that act for ptool while it is stopped, or after it has been killed. */

/*
 * As fork(), but a failure is a negative errno with no message recorded. In each of the two
 * processes, channel becomes its end of a pair of sockets that keep messages apart.
 */
pid_t helper_fork(int *channel);

/*
 * In the new process: takes this name and a session of its own, blocks all signals, and closes all
 * descriptors but those in kept, which it sorts.
 */
void helper_detach(const char *name, int *kept, size_t count);

/* inode.c: which file is which, where an overlay keeps stat from telling. */

/* Whether path leads to the file that the kernel reports, in a mapping, with these numbers. */
bool path_is_inode(const char *path, dev_t device, uint64_t inode);

/* Whether two regular files are one in memory. False if this user may not see that. */
bool files_share_pages(const char *path, const char *other_path);

/* perf_event.c */

struct perf_event_attr;

/* A close-on-exec descriptor, or a negative errno with no message recorded. */
int sys_perf_event_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd);

/* preemption.c: whether the running kernel can preempt a task that is in kernel code. */

enum preemption {
	PREEMPTION_NONE, /* none, or voluntary: only where the code asks for it */
	PREEMPTION_LAZY,
	PREEMPTION_FULL,
	PREEMPTION_REAL_TIME,
	PREEMPTION_UNKNOWN, /* it is chosen at run time, and this user can't see how */
};

/* As it is now. Root can switch the mode of a PREEMPT_DYNAMIC kernel at any time. */
enum preemption preemption_mode(void);

/* privilege.c: what the kernel lets this process do and see. */

/* Whether a capability, such as CAP_BPF, is in effect. */
bool capability_held(int capability);

/* Fails, with -EOPNOTSUPP, if lockdown forbids tracing. Its integrity level does not. */
int lockdown_check(void);

/* Opens a file of debugfs for reading, mounted or not. -1 if there is none that we may read. */
int debugfs_open(const char *file);

/* program.c */

/* Finds a program as execvp would. -ENOENT if there is none, -EACCES if it can't be run. */
int program_find(const char *name, char **path);

/* wake_set.c: a descriptor that is readable while any of several is. The empty set is -1. */

/* Adds fd, unless that is -1. */
int wake_set_add(int *set, int fd);
bool wake_set_is_ready(int set);
