/* What the pages are built from. A page is one file: a style, scripts, and its data as JSON. */
#pragma once

#include "util/base/macros.h"
#include "util/model/calltree.h"
#include "util/model/json.h"
#include "util/model/result.h"

/* Defines a string that holds a file of util/render/html/web. */
#define PAGE_ASSET(name, file)                                                                  \
	__asm__(".pushsection .rodata\n" #name ":\n.incbin \"util/render/html/web/" file "\"\n" \
		".byte 0\n.popsection");                                                        \
	extern const char name[] __attribute__((visibility("hidden")))

/*
 * The scripts, which end with NULL, draw the page from data. That is an object, which is taken over
 * and given a "title".
 */
int page_write(FILE *out, const char *title, const char *const *scripts, json_t *data);

/* For the pages of latency: adds to a series' object what the scripts need to show its causes. */
int why_page_add(json_t *object, const struct result *result, const struct series *series);

/* [key, words] of each cause, in their order. */
json_t *why_page_causes(void);

/*
 * The flame page has one or more views (one per event, say), each of which is a zoomable,
 * searchable flame graph over a sortable table. All arguments are copied. The adders return
 * nothing: if memory runs out, flame_write() fails.
 */

enum flame_unit {
	FLAME_TEXT,
	FLAME_NAME, /* text that names a frame, so that a click finds it in the graph */
	FLAME_COUNT,
	FLAME_NS,
	FLAME_PERCENT, /* 0 to 100 */
	FLAME_RATIO,
};

struct flame_column {
	const char *title; /* NULL ends the list */
	enum flame_unit unit;
};

/* text for FLAME_TEXT and FLAME_NAME, number for the others. */
struct flame_cell {
	const char *text;
	double number;
};

/* The script that draws a flame graph, and a tree as that script takes it; NULL without memory. */
const char *flame_graph_script(void);
json_t *flame_stacks(const struct calltree *tree, enum flame_unit weight);

/* Zeroed is empty. */
struct flame {
	json_t *facts;
	json_t *views;
	bool failed;
};

/* A figure for the page's head, such as "Samples" and "1234". */
void flame_add_fact(struct flame *flame, const char *label, const char *fmt, ...) printf_like(3, 4);

/* weight is FLAME_NS or FLAME_COUNT. */
void flame_add_view(struct flame *flame, const char *title, const struct calltree *tree,
		    enum flame_unit weight, const struct flame_column *columns);

/* Adds a row to the last view: one cell per column. Rows keep their order until a user sorts. */
void flame_add_row(struct flame *flame, const struct flame_cell *cells);

/* Write errors stay in the stream. */
int flame_write(FILE *out, const struct flame *flame, const char *title);
void flame_clear(struct flame *flame);
