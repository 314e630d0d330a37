/*
 * The formats of a recording's tracepoints, which a perf.data holds in trace-cmd's layout.
 *
 * A text is a string with its NUL, and a file is a 64-bit size and that many bytes. In order:
 *
 *	the magic and the version, as one text; u8 big-endian, u8 size of a long, u32 page size
 *	the text "header_page" and that file; the same for "header_event"
 *	u32 count, and the format files of the system "ftrace"
 *	u32 count of systems; each: its name, u32 count, format files
 *	kallsyms and printk formats, each with a 32-bit size; the file saved_cmdlines
 */
#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/perf/data/parse.h"
#include "util/perf/data/write_features.h"
#include "util/state/tracefs.h"

#define MAGIC "\027\010\104tracing"
#define VERSION "0.6"

struct machine_facts {
	uint8_t big_endian, long_size;
	uint32_t page_size;
} __attribute__((packed));

static const char *next_text(struct cursor *in)
{
	return cursor_text(in, strnlen(in->at, in->left) + 1);
}

/* A format file opens with the lines "name: NAME" and "ID: NUMBER". */
static int read_format(struct recording *recording, struct cursor *in, const char *system)
{
	uint64_t size = cursor_u64(in);
	const char *bytes = cursor_take(in, 1, size);
	autofree char *format = NULL, *name = NULL;
	const char *number;
	char *rest;

	if (!bytes)
		return 0;
	rest = format = strndup(bytes, size);
	if (!format)
		return fail_nomem();
	strsep(&rest, "\n");
	number = strsep(&rest, "\n");
	if (!number || !text_starts_with(format, "name: ") || !text_starts_with(number, "ID: "))
		return 0;
	name = text_format("%s:%s", system, format + strlen("name: "));
	if (!name)
		return fail_nomem();
	return recording_name_tracepoint(recording, strtoull(number + strlen("ID: "), NULL, 10),
					 name);
}

static int read_system(struct recording *recording, struct cursor *in, const char *system)
{
	int err = 0;

	for (uint32_t count = cursor_u32(in); !err && count && !in->overrun; count--)
		err = read_format(recording, in, system);
	return err;
}

static void skip_named_file(struct cursor *in)
{
	next_text(in);
	cursor_take(in, 1, cursor_u64(in));
}

int tracing_data_read(struct recording *recording, struct cursor *in)
{
	int err;

	if (!text_starts_with(next_text(in), MAGIC))
		in->overrun = true;
	cursor_take(in, 1, sizeof(struct machine_facts));
	skip_named_file(in);
	skip_named_file(in);
	err = read_system(recording, in, "ftrace");
	for (uint32_t count = cursor_u32(in); !err && count && !in->overrun; count--)
		err = read_system(recording, in, next_text(in));
	return err;
}

static void put_text(FILE *out, const char *text, size_t length)
{
	fwrite(text, length, 1, out);
	fputc('\0', out);
}

static int put_file(FILE *out, const char *file)
{
	autofree char *bytes = NULL;
	size_t size;
	int err = file_read(tracefs_path(file).text, &bytes, &size);

	if (err)
		return err;
	put_u64(out, size);
	fwrite(bytes, size, 1, out);
	return 0;
}

static int put_named_file(FILE *out, const char *file)
{
	put_text(out, basename(file), strlen(basename(file)));
	return put_file(out, file);
}

/* Its name is SYSTEM:NAME, perhaps with modifiers, unless it was given by number to its PMU. */
static bool has_format(const struct written_event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT && strchr(event->name, ':');
}

/* A system may be listed more than once, so each event has an entry to itself. */
static int put_event(FILE *out, const char *event)
{
	int system_length = strcspn(event, ":");
	const char *name = event + system_length + 1;
	autofree char *file = text_format("events/%.*s/%.*s/format", system_length, event,
					  (int)strcspn(name, ":"), name);

	if (!file)
		return fail_nomem();
	put_text(out, event, system_length);
	put_u32(out, 1);
	return put_file(out, file);
}

static int put_start(FILE *out)
{
	const struct machine_facts machine = { BYTE_ORDER == BIG_ENDIAN, sizeof(long),
					       getpagesize() };
	int err;

	put_text(out, MAGIC VERSION, strlen(MAGIC VERSION));
	fwrite(&machine, sizeof(machine), 1, out);
	err = put_named_file(out, "events/header_page");
	if (err)
		return err;
	return put_named_file(out, "events/header_event");
}

int tracing_data_write(FILE *out, const struct written_event *events, size_t count)
{
	uint32_t tracepoints = 0;
	int err;

	for (size_t i = 0; i < count; i++)
		tracepoints += has_format(&events[i]);
	if (!tracepoints)
		return 0;
	err = put_start(out);
	put_u32(out, 0);
	put_u32(out, tracepoints);
	for (size_t i = 0; !err && i < count; i++) {
		if (has_format(&events[i]))
			err = put_event(out, events[i].name);
	}
	put_u32(out, 0);
	put_u32(out, 0);
	put_u64(out, 0);
	return err;
}
