#include "util/render/renderers.h"

#include "util/base/macros.h"

static int create_trace_text(struct outfile *file, const struct trace_style *style,
			     struct sink **sink)
{
	if (style->flat)
		return function_text_create(file, &style->function, sink);
	return graph_text_create(file, &style->graph, style->threshold_ns, sink);
}

static int create_trace_chrome(struct outfile *file, const struct trace_style *style,
			       struct sink **sink)
{
	return chrome_create(file, style->threshold_ns, sink);
}

/* A subcommand offers exactly the formats that have a row here. */
static const struct renderer renderers[] = {
	{ RESULT_LATENCY, FORMAT_TEXT, latency_text_write, INTERVALS_APPENDED },
	{ RESULT_LATENCY, FORMAT_JSON, result_json_write, INTERVALS_APPENDED },
	{ RESULT_LATENCY, FORMAT_HTML, latency_page_write, INTERVALS_MAPPED },
	{ RESULT_LATENCY, FORMAT_FOLDED, latency_folded_write, INTERVALS_SUMMED,
	  .needs_why = true },
	{ RESULT_LATENCY, FORMAT_PPROF, latency_pprof_write, INTERVALS_SUMMED, .needs_why = true,
	  .is_binary = true },
	{ RESULT_LATENCY, FORMAT_PROMETHEUS, prometheus_write, INTERVALS_SUMMED },

	{ RESULT_PROFILE, FORMAT_TEXT, profile_text_write },
	{ RESULT_PROFILE, FORMAT_JSON, result_json_write },
	{ RESULT_PROFILE, FORMAT_HTML, profile_page_write, .needs_stacks = true },
	{ RESULT_PROFILE, FORMAT_FOLDED, profile_folded_write, .needs_stacks = true },
	{ RESULT_PROFILE, FORMAT_PPROF, profile_pprof_write, .needs_stacks = true,
	  .is_binary = true },

	{ RESULT_PROG_PROFILE, FORMAT_TEXT, prog_text_write },
	{ RESULT_PROG_PROFILE, FORMAT_JSON, result_json_write },

	{ RESULT_TRACE, FORMAT_TEXT, .create_sink = create_trace_text, .readable_in_part = true,
	  .take_tree = graph_text_take_tree },
	{ RESULT_TRACE, FORMAT_CHROME, .create_sink = create_trace_chrome },

	{ RESULT_REPORT, FORMAT_TEXT, report_text_write },
	{ RESULT_REPORT, FORMAT_JSON, report_json_write },
	{ RESULT_REPORT, FORMAT_HTML, report_page_write, .needs_stacks = true },
	{ RESULT_REPORT, FORMAT_FOLDED, report_folded_write, .needs_stacks = true },
	{ RESULT_REPORT, FORMAT_PPROF, report_pprof_write, .needs_stacks = true,
	  .is_binary = true },

	{ RESULT_DIFF, FORMAT_TEXT, diff_text_write },
	{ RESULT_DIFF, FORMAT_JSON, diff_json_write },

	{ RESULT_CHECK, FORMAT_TEXT, check_text_write },
	{ RESULT_CHECK, FORMAT_JSON, check_json_write },
};

unsigned int renderer_formats(enum result_kind kind)
{
	unsigned int formats = 0;

	for (size_t i = 0; i < ARRAY_SIZE(renderers); i++) {
		if (renderers[i].kind == kind)
			formats |= FORMAT_BIT(renderers[i].format);
	}
	return formats;
}

const struct renderer *renderer_find(enum result_kind kind, enum format format)
{
	for (size_t i = 0; i < ARRAY_SIZE(renderers); i++) {
		if (renderers[i].kind == kind && renderers[i].format == format)
			return &renderers[i];
	}
	return NULL;
}
