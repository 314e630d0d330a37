#include "util/render/format.h"

#include <stdio.h>
#include <string.h>

#include "util/base/error.h"

/* In the order of enum format. Where two share an extension, the first that is allowed has it. */
static const struct {
	const char *name;
	const char *extension;
} formats[] = {
	{ "text", "txt" },	{ "json", "json" },   { "html", "html" },
	{ "folded", "folded" }, { "chrome", "json" }, { "prometheus", "prom" },
};

static int refuse(const char *option, const char *value, unsigned int allowed)
{
	char names[64] = "";
	size_t used = 0;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (allowed & FORMAT_BIT(i))
			used += snprintf(names + used, sizeof(names) - used, "%s%s",
					 used ? ", " : "", formats[i].name);
	}
	return fail(EINVAL, "%s '%s': not a format of this command; --format takes %s", option,
		    value, names);
}

int format_choose(const char *name, const char *path, unsigned int allowed, enum format *format)
{
	const char *dot = path ? strrchr(path, '.') : NULL, *word = name ?: dot ? dot + 1 : "";
	int known = 0;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (strcasecmp(word, formats[i].extension) != 0 &&
		    !(name && strcasecmp(word, formats[i].name) == 0))
			continue;
		known = 1;
		if (allowed & FORMAT_BIT(i)) {
			*format = i;
			return 0;
		}
	}
	if (name || known)
		return refuse(name ? "--format" : "-o", name ?: path, allowed);
	*format = FORMAT_TEXT;
	return 0;
}
