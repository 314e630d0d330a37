#include "util/state/tracefs.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <tracefs.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/sys/sys.h"

const char *tracefs_root(void)
{
	return tracefs_tracing_dir() ?: "/sys/kernel/tracing";
}

struct tracefs_path tracefs_path(const char *file)
{
	struct tracefs_path path;

	snprintf(path.text, sizeof(path.text), "%s/%s", tracefs_root(), file);
	return path;
}

int tracefs_check_access(void)
{
	int err = lockdown_check();

	if (err)
		return err;
	if (geteuid() != 0)
		return fail(EPERM, "tracing the kernel needs root; run ptool with sudo");
	if (eaccess(tracefs_path("tracing_on").text, W_OK) == 0)
		return 0;
	if (errno == ENOENT)
		return fail(
			EOPNOTSUPP,
			"tracefs is not mounted, and mounting it needs CAP_SYS_ADMIN and CONFIG_FTRACE; run 'mount -t tracefs nodev %s'",
			tracefs_root());
	return fail(errno, "cannot write to %s: %m; run ptool on the host, with sudo",
		    tracefs_root());
}

int tracefs_open(const char *file, int flags)
{
	int fd = open(tracefs_path(file).text, flags | O_CLOEXEC);

	if (fd < 0 && errno == EPERM)
		return fail(EPERM, "cannot open %s: %m; is the kernel in lockdown?",
			    tracefs_path(file).text);
	return fd < 0 ? fail(errno, "cannot open %s: %m", tracefs_path(file).text) : fd;
}

bool tracefs_has(const char *file)
{
	return tracefs_file_exists(NULL, file);
}

int tracefs_read(const char *file, char **text)
{
	autofree char *raw = NULL;
	int err = file_read(tracefs_path(file).text, &raw, NULL);
	char *kept;

	if (err)
		return err;
	kept = raw;
	for (const char *line = raw, *next; *line; line = next) {
		next = strchrnul(line, '\n');
		next += *next == '\n';
		if (*line != '#')
			kept = (char *)memmove(kept, line, next - line) + (next - line);
	}
	*kept = '\0';
	*text = strdup(text_trim(raw));
	return *text ? 0 : fail_nomem();
}

/* Keeps just what lies between the two marks, if the first is there. */
static void keep_between(char *text, const char *opening, const char *closing)
{
	const char *start = strstr(text, opening);
	size_t length;

	if (!start)
		return;
	start += strlen(opening);
	length = strcspn(start, closing);
	memmove(text, start, length);
	text[length] = '\0';
}

int tracefs_read_setting(const char *file, char **value)
{
	int err = tracefs_read(file, value);

	if (err)
		return err;
	/* An unexpanded buffer can't be brought back, and its 7 KB would stay for good. */
	if (text_ends_with(file, "buffer_size_kb"))
		keep_between(*value, "(expanded: ", ")");
	else if (text_ends_with(file, "trace_clock"))
		keep_between(*value, "[", "]");
	else if (strcmp(*value, "no pid") == 0)
		**value = '\0';
	return 0;
}

bool tracefs_lists_functions(const char *file)
{
	return text_ends_with(file, "set_graph_function") ||
	       text_ends_with(file, "set_ftrace_filter") ||
	       text_ends_with(file, "set_ftrace_notrace");
}

/* A module's function is "NAME [MODULE]", and an address once the module has gone. */
static const char *skip_module_lines(const char *list)
{
	for (;;) {
		size_t length = strcspn(list, "\n");

		if (!*list || (length && list[length - 1] != ']' && !text_starts_with(list, "0x")))
			return list;
		list += length + (list[length] == '\n');
	}
}

bool tracefs_same_setting(const char *file, const char *first, const char *second)
{
	size_t length;

	if (!tracefs_lists_functions(file))
		return strcmp(first, second) == 0;
	do {
		first = skip_module_lines(first);
		second = skip_module_lines(second);
		length = strcspn(first, "\n");
		if (length != strcspn(second, "\n") || memcmp(first, second, length) != 0)
			return false;
		first += length;
		second += length;
	} while (length);
	return true;
}

int tracefs_event_id(const char *system, const char *name, uint32_t *id)
{
	char file[PATH_MAX / 4];
	int64_t number;
	int err;

	snprintf(file, sizeof(file), "events/%s/%s/id", system, name);
	err = file_read_number(tracefs_path(file).text, &number);
	if (!err)
		*id = number;
	return err;
}

int tracefs_check_ftrace_enabled(void)
{
	int64_t enabled;

	/* A kernel without the function tracer has no such sysctl. */
	if (file_read_number(FTRACE_ENABLED_PATH, &enabled) || enabled)
		return 0;
	return fail(
		ENODEV,
		"kernel.ftrace_enabled is 0, so probes on kernel functions see nothing; run 'sysctl kernel.ftrace_enabled=1'");
}
