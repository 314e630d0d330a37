#include "util/render/html/page.h"

#include "util/base/error.h"

PAGE_ASSET(page_style, "page.css");
PAGE_ASSET(page_script, "page.js");

/*
 * Names are in the page only as JSON strings. With '<' escaped, none can close the script element.
 */
static int write_escaped(const char *text, size_t size, void *out)
{
	for (size_t i = 0; i < size; i++) {
		if (text[i] == '<')
			fputs("\\u003c", out);
		else
			fputc(text[i], out);
	}
	return 0;
}

int page_write(FILE *out, const char *title, const char *const *scripts, json_t *data)
{
	guarded(json_decref) json_t *owned = data;

	json_put(&owned, "title", json_text(title));
	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
		"style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
		"<title>ptool</title>\n<style>\n%s</style>\n<body>\n"
		"<noscript>This page draws itself with JavaScript.</noscript>\n"
		"<script type=\"application/json\" id=\"data\">",
		page_style);
	if (!owned || json_dump_callback(owned, write_escaped, out, JSON_COMPACT))
		return fail_nomem();
	fprintf(out, "</script>\n<script>\n%s", page_script);
	for (; *scripts; scripts++)
		fprintf(out, "\n%s", *scripts);
	fputs("</script>\n</body>\n</html>\n", out);
	return 0;
}
