/* The readers of /proc/PID/maps and /proc/modules, and the paths of ptool's own descriptors. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* One line of /proc/PID/maps. */
struct proc_mapping {
	uint64_t start, end;
	uint64_t offset; /* in the file */
	int prot; /* PROT_READ, PROT_WRITE and PROT_EXEC */
	bool shared;
	uint32_t major, minor;
	uint64_t inode;
	const char *name; /* as the kernel shows it: a path, such as "[vdso]", or "" */
};

/* One line of /proc/modules. */
struct proc_module {
	const char *name;
	uint64_t address; /* 0 if the kernel hides it */
	uint64_t size; /* of its code and data, which need not be adjacent */
};

/* The strings last until the visitor returns. A result other than 0 ends the scan with it. */
typedef int proc_mapping_visitor(void *context, const struct proc_mapping *mapping);
typedef int proc_module_visitor(void *context, const struct proc_module *module);

/* Visits the mappings of a process or thread. A kernel thread and a zombie have none. */
int proc_scan_maps(pid_t tid, proc_mapping_visitor *visit, void *context);

/* Visits the loaded modules. A kernel that is built without modules has none. */
int proc_scan_modules(proc_module_visitor *visit, void *context);

struct fd_path {
	char text[32];
};

/* A path that leads to the open file. Use as fd_path(fd).text within one expression. */
struct fd_path fd_path(int fd);
