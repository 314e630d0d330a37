/* The candidates for the filters of "report": the names that its file has samples for. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "cmd/complete.h"
#include "cmd/report.h"
#include "util/base/error.h"

static const struct filter {
	const char *option;
	enum sort_key key;
} filters[] = {
	{ "comm", SORT_COMM },	 { "tid", SORT_PID },	 { "dsos", SORT_DSO },
	{ "symbols", SORT_SYM }, { "event", SORT_KEYS },
};

static int offer_row(struct completion *completion, const struct row_key *row, enum sort_key key)
{
	const char *name = key == SORT_COMM ? row->comm : key == SORT_DSO ? row->dso : row->sym;
	char tid[16];

	if (key == SORT_PID) {
		snprintf(tid, sizeof(tid), "%d", row->tid);
		name = tid;
	}
	return name ? offer(completion, name, " ", NULL) : 0;
}

static int offer_event(struct completion *completion, const struct report_event *event,
		       enum sort_key key)
{
	if (key == SORT_KEYS)
		return event->name ? offer(completion, event->name, " ", NULL) : 0;
	vec_for_each(row, &event->rows) {
		if (offer_row(completion, &(*row)->key, key))
			return -ENOMEM;
	}
	return 0;
}

/* A pipe is left alone: what is read from it here would be missing from the report. */
static int open_file(const struct completion *completion, struct reader *reader)
{
	autofree char *path = expand_home(given_value(completion, "input") ?: REPORT_DEFAULT_INPUT);
	struct stat status;
	int fd;

	if (!path)
		return fail_nomem();
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return fail(ENOENT, "%s is not a file", path);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return fail(errno, "cannot open %s: %m", path);
	return reader_open(reader, fd);
}

static int offer_keys(struct completion *completion, enum sort_key key)
{
	const struct report_options options = { 1, { key == SORT_KEYS ? SORT_CPU : key } };
	scoped(reader_clear) struct reader reader = READER_NONE;
	scoped(report_clear) struct report report = { options };
	guarded(replay_destroy) struct replay *replay = NULL;
	int err = open_file(completion, &reader);

	if (err)
		return err;
	err = replay_create(&reader, NULL, &report, &replay);
	if (err)
		return err;
	err = replay_run(replay);
	for (size_t i = 0; !err && i < report.events.count; i++)
		err = offer_event(completion, &report.events.items[i], key);
	return err;
}

int complete_from_recording(struct completion *completion, const char *option)
{
	skip_earlier_items(completion);
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		if (strcmp(filters[i].option, option) == 0)
			return offer_keys(completion, filters[i].key);
	}
	return 0;
}
