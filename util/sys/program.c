/* The file behind the name of a command. */
#include "util/sys/sys.h"

#include <paths.h>
#include <string.h>
#include <sys/stat.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"

/* A folder of PATH that is closed to this user does not make a missing program exist. */
static int check_program(const char *path, bool searching)
{
	struct stat file;

	if (stat(path, &file))
		return errno == EACCES && !searching ? -EACCES : -ENOENT;
	return S_ISREG(file.st_mode) && eaccess(path, X_OK) == 0 ? 0 : -EACCES;
}

int program_find(const char *name, char **path)
{
	const char *search_path = getenv("PATH") ?: _PATH_DEFPATH;
	autofree char *folders = strdup(strchr(name, '/') ? "" : search_path);
	bool denied = false;

	if (!folders)
		return fail_nomem();
	for (char *rest = folders; rest && *name;) {
		const char *folder = strsep(&rest, ":");
		autofree char *candidate = text_format("%s%s%s", folder, *folder ? "/" : "", name);
		int err;

		if (!candidate)
			return fail_nomem();
		err = check_program(candidate, *folder);
		if (!err) {
			*path = take_ptr(candidate);
			return 0;
		}
		denied |= err == -EACCES;
	}
	if (denied)
		return fail(EACCES, "cannot run '%s': not an executable file; check its mode",
			    name);
	return fail(ENOENT, "cannot run '%s': not found; check the name and PATH", name);
}
