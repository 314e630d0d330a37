/* The frame of a self-contained HTML page: shared style and script, and the data as JSON. */
#pragma once

#include "util/model/result_json.h"

/* Defines a string that holds a file of util/render/html/web. */
#define PAGE_ASSET(name, file)                                                                  \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"util/render/html/web/" file "\"\n" \
		".byte 0\n.popsection");                                                        \
	extern const char name[] __attribute__((visibility("hidden")))

/* script draws the page from data, an object that is taken over and given a "title". */
int page_write(FILE *out, const char *title, const char *script, json_t *data);
