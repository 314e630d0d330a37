#include "util/render/format.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "util/base/error.h"

/* Where two share an extension, the first that is allowed has it. */
static const struct {
	const char *name;
	const char *extension;
	const char *other_extension; /* or NULL */
} formats[] = {
	[FORMAT_TEXT] = { "text", "txt" },
	[FORMAT_JSON] = { "json", "json" },
	[FORMAT_HTML] = { "html", "html" },
	[FORMAT_FOLDED] = { "folded", "folded" },
	[FORMAT_CHROME] = { "chrome", "json" },
	[FORMAT_PROMETHEUS] = { "prometheus", "prom" },
	[FORMAT_PPROF] = { "pprof", "pb.gz", "pprof" },
};

struct format_names format_names(unsigned int allowed)
{
	struct format_names names = {};
	size_t used = 0;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (allowed & FORMAT_BIT(i))
			used += snprintf(names.text + used, sizeof(names.text) - used, "%s%s",
					 used ? ", " : "", formats[i].name);
	}
	return names;
}

static int refuse(const char *option, const char *value, unsigned int allowed)
{
	return fail(EINVAL, "%s '%s': not a format of this command; --format takes %s", option,
		    value, format_names(allowed).text);
}

/* The FORMAT_BITs of the formats that have word as their extension or, if asked, as their name. */
static unsigned int formats_called(const char *word, bool names_too)
{
	unsigned int matches = 0;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		const char *other = formats[i].other_extension;

		if (strcasecmp(word, formats[i].extension) == 0 ||
		    (other && strcasecmp(word, other) == 0) ||
		    (names_too && strcasecmp(word, formats[i].name) == 0))
			matches |= FORMAT_BIT(i);
	}
	return matches;
}

/* An extension may hold a dot itself. */
static unsigned int formats_of_path(const char *path)
{
	unsigned int matches = 0;

	for (const char *dot = strchr(path, '.'); dot && !matches; dot = strchr(dot + 1, '.'))
		matches = formats_called(dot + 1, false);
	return matches;
}

int format_choose(const char *name, const char *path, unsigned int allowed, enum format *format)
{
	unsigned int matches = 0;

	if (name)
		matches = formats_called(name, true);
	else if (path)
		matches = formats_of_path(path);

	if (matches & allowed) {
		*format = __builtin_ctz(matches & allowed);
		return 0;
	}
	if (name)
		return refuse("--format", name, allowed);
	if (matches)
		return refuse("-o", path, allowed);
	*format = FORMAT_TEXT;
	return 0;
}
