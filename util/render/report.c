#include "util/render/report_parts.h"

#include "util/base/text.h"
#include "util/render/folded.h"

const char *report_column_title(enum sort_key key)
{
	static const char *const titles[SORT_KEYS] = {
		"Command", "    Pid:Command", "Shared Object", "Symbol", "Symbol Offset",
		"CPU",	   "Socket",
	};

	return titles[key];
}

const char *report_cell(const struct row *row, enum sort_key key, struct cell_room *room)
{
	switch (key) {
	case SORT_COMM:
		return row->key.comm;
	case SORT_DSO:
		return row->key.dso;
	case SORT_SYM:
	case SORT_SYMOFF:
		if (!row->key.sym)
			snprintf(room->text, sizeof(room->text), "0x%016lx", row->key.address);
		else if (key == SORT_SYMOFF)
			snprintf(room->text, sizeof(room->text), "%.1000s+0x%lx", row->key.sym,
				 row->key.within);
		else
			return row->key.sym;
		break;
	case SORT_PID:
		snprintf(room->text, sizeof(room->text), "%7d:%s", row->key.tid, row->task_name);
		break;
	default:
		snprintf(room->text, sizeof(room->text), "%03d",
			 key == SORT_CPU ? row->key.cpu : row->key.socket);
	}
	return room->text;
}

const char *report_event_remark(const struct report_event *event)
{
	return event->synthesised ? " (synthesised from Intel PT)" : "";
}

double report_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * part / whole : 0;
}

/* What makes the figures less than they seem stays with them, wherever the text is sent. */
static void write_head(FILE *out, const struct report *report)
{
	fprintf(out, "# Total Lost Samples: %lu\n", report->lost);
	if (report->damage)
		fprintf(out, "# Damaged at byte %lu: %s\n", report->damage_position,
			report->damage);
	vec_for_each(binary, &report->unresolved) {
		if (!binary->changed)
			continue;
		fputs("# No symbols for ", out);
		text_print(out, 0, binary->path);
		fprintf(out, ": %s\n", binary->problem);
	}
}

static int write_text(FILE *out, const struct report *report)
{
	int err;

	write_head(out, report);
	err = report->options.interval_ns ? report_write_intervals(out, report)
					  : report_write_tables(out, report);
	return err ?: report_write_counters(out, report);
}

int report_write(FILE *out, const struct report *report, enum format format)
{
	switch (format) {
	case FORMAT_JSON:
		return report_write_json(out, report);
	case FORMAT_HTML:
		return report_write_page(out, report);
	case FORMAT_FOLDED:
		return report->main ? folded_write(out, &report->main->stacks) : 0;
	default:
		return write_text(out, report);
	}
}
