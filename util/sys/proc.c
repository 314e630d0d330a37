#include "util/sys/proc.h"

#include <string.h>
#include <sys/mman.h>

#include "util/base/error.h"
#include "util/base/scope.h"

/* START-END MODE OFFSET MAJOR:MINOR INODE NAME */
static struct proc_mapping parse_mapping(char *line)
{
	struct proc_mapping mapping = {};
	const char *mode;

	mapping.start = strtoull(line, &line, 16);
	mapping.end = strtoull(line + 1, &line, 16);
	mode = line + 1;
	mapping.prot = (mode[0] == 'r' ? PROT_READ : 0) | (mode[1] == 'w' ? PROT_WRITE : 0) |
		       (mode[2] == 'x' ? PROT_EXEC : 0);
	mapping.shared = mode[3] == 's';
	mapping.offset = strtoull(mode + 4, &line, 16);
	mapping.major = strtoul(line, &line, 16);
	mapping.minor = strtoul(line + 1, &line, 16);
	mapping.inode = strtoull(line, &line, 10);
	line += strspn(line, " ");
	line[strcspn(line, "\n")] = '\0';
	mapping.name = line;
	return mapping;
}

int proc_scan_maps(pid_t tid, proc_mapping_visitor *visit, void *context)
{
	autofclose FILE *maps = NULL;
	autofree char *line = NULL;
	size_t capacity = 0;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", tid);
	maps = fopen(path, "re");
	if (!maps)
		return fail(errno, "cannot open %s: %m%s", path,
			    errno == EACCES ? "; run ptool with sudo" : "");
	while (getline(&line, &capacity, maps) > 0) {
		struct proc_mapping mapping = parse_mapping(line);
		int err = visit(context, &mapping);

		if (err)
			return err;
	}
	return 0;
}

/* NAME SIZE USES USERS STATE ADDRESS */
static bool parse_module(char *line, struct proc_module *module)
{
	const char *name = strsep(&line, " ");
	const char *address = line ? strstr(line, " 0x") : NULL;

	if (!address)
		return false;
	*module = (struct proc_module){ .name = name,
					.address = strtoull(address, NULL, 16),
					.size = strtoull(line, NULL, 10) };
	return true;
}

int proc_scan_modules(proc_module_visitor *visit, void *context)
{
	autofclose FILE *modules = fopen("/proc/modules", "re");
	autofree char *line = NULL;
	size_t capacity = 0;

	if (!modules)
		return errno == ENOENT ? 0 : fail(errno, "cannot open /proc/modules: %m");
	while (getline(&line, &capacity, modules) > 0) {
		struct proc_module module;
		int err;

		if (!parse_module(line, &module))
			continue;
		err = visit(context, &module);
		if (err)
			return err;
	}
	return 0;
}

struct fd_path fd_path(int fd)
{
	struct fd_path path;

	snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
	return path;
}
