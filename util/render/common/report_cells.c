/* The titles and cells of "report", in any format. */
#include <stdio.h>

#include "util/render/common/labels.h"

const char *report_column_title(enum sort_key key)
{
	static const char *const titles[SORT_KEYS] = {
		"Command", "    Pid:Command", "Shared Object", "Symbol", "Symbol Offset",
		"CPU",	   "Socket",
	};

	return titles[key];
}

const char *report_cell(const struct row *row, enum sort_key key, struct cell_buffer *buffer)
{
	switch (key) {
	case SORT_COMM:
		return row->key.comm;
	case SORT_DSO:
		return row->key.dso;
	case SORT_SYM:
	case SORT_SYMOFF:
		if (!row->key.sym)
			snprintf(buffer->text, sizeof(buffer->text), "0x%016lx", row->key.address);
		else if (key == SORT_SYMOFF)
			snprintf(buffer->text, sizeof(buffer->text), "%.1000s+0x%lx", row->key.sym,
				 row->key.within);
		else
			return row->key.sym;
		break;
	case SORT_PID:
		snprintf(buffer->text, sizeof(buffer->text), "%7d:%s", row->key.tid,
			 row->task_name);
		break;
	default:
		snprintf(buffer->text, sizeof(buffer->text), "%03d",
			 key == SORT_CPU ? row->key.cpu : row->key.socket);
	}
	return buffer->text;
}

const char *report_event_remark(const struct report_event *event)
{
	return event->synthesised ? " (synthesised from Intel PT)" : "";
}

double report_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * part / whole : 0;
}
