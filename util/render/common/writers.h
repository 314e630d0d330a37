/*
 * The writers: one function for each kind of result in each format. The table in
 * util/render/renderers.c chooses among them. Write errors stay in the stream.
 */
#pragma once

#include <stdio.h>

#include "util/model/figure.h"
#include "util/model/result.h"

struct check_result;
struct comparison;
struct gate;
struct heatmaps;
struct report;

/* The options that only text has. */
struct text_style {
	bool nanoseconds;
	bool hide_empty;
	bool colour;
	bool terminal;
	size_t top; /* latency: how many of several series are shown in full, if top_chosen */
	bool top_chosen;
	enum figure sorted_by; /* profile: gets a column if it has none; FIGURE_END for the name */
};

/* What a writer writes. Only the members of its kind are set. */
struct document {
	const struct result *result; /* latency and profile */
	const struct heatmaps *heat; /* latency, if the result is a sum of intervals; else NULL */
	const struct report *report;
	const struct comparison *comparison; /* diff */
	const struct gate *gate; /* diff */
	const struct check_result *check;
	struct text_style style;
};

/* text/: for a terminal. */
int latency_text_write(FILE *out, const struct document *document);
int profile_text_write(FILE *out, const struct document *document);
int prog_text_write(FILE *out, const struct document *document);
int report_text_write(FILE *out, const struct document *document);
int diff_text_write(FILE *out, const struct document *document);
int check_text_write(FILE *out, const struct document *document);

/* json/: as Documentation/json.md describes it. */
int result_json_write(FILE *out, const struct document *document);
int report_json_write(FILE *out, const struct document *document);
int diff_json_write(FILE *out, const struct document *document);
int check_json_write(FILE *out, const struct document *document);

/* html/: self-contained pages. */
int latency_page_write(FILE *out, const struct document *document);
int profile_page_write(FILE *out, const struct document *document);
int report_page_write(FILE *out, const struct document *document);

/* Adds an interval to the heat maps that latency_page_write() will get. */
int latency_page_add_heat(struct heatmaps *heat, const struct result *interval);

/* export/: the formats of other tools. */
int prometheus_write(FILE *out, const struct document *document);
int latency_folded_write(FILE *out, const struct document *document);
int profile_folded_write(FILE *out, const struct document *document);
int report_folded_write(FILE *out, const struct document *document);
int latency_pprof_write(FILE *out, const struct document *document);
int profile_pprof_write(FILE *out, const struct document *document);
int report_pprof_write(FILE *out, const struct document *document);

/* Any call tree as folded stacks. In names, ';' becomes ':' and control characters '?'. */
int folded_write(FILE *out, const struct calltree *tree);
