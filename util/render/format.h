/* The formats that results are written in. */
#pragma once

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_HTML,
	FORMAT_FOLDED,
	FORMAT_PPROF,
	FORMAT_CHROME,
	FORMAT_PROMETHEUS,
};

#define FORMAT_BIT(format) (1U << (format))

struct format_names {
	char text[128];
};

/* Such as "text, json". Use as format_names(allowed).text within one expression. */
struct format_names format_names(unsigned int allowed);

/*
 * The format called name; if that is NULL, the one of path's extension; else text. Fails unless it
 * is among the FORMAT_BITs of allowed.
 */
int format_choose(const char *name, const char *path, unsigned int allowed, enum format *format);
