#include "util/target/user.h"

#include <string.h>

bool is_user_function(const char *spec)
{
	const char *colon = strchr(spec, ':');

	/* The second test leaves out a set such as [[:digit:]] in a kernel glob. */
	return colon && !strstr(spec, ":mod:") && (colon == spec || colon[-1] != '[');
}
