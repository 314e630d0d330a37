#include "util/state/journal.h"

#include <string.h>
#include <sys/stat.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/base/vec.h"

#define RETRY_US 20000

struct journal {
	char *data;
	VEC(struct tracefs_change) changes; /* they point into data */
};

static void journal_clear(struct journal *journal)
{
	free(journal->data);
	vec_free(&journal->changes);
}

int journal_append(int fd, enum change_kind kind, const char *name, const char *value)
{
	autofree char *entry = text_format("%c%s%c%s", kind, name, '\0', value);
	off_t end = lseek(fd, 0, SEEK_END);
	int err;

	if (!entry)
		return fail_nomem();
	err = file_write_all(fd, entry, strlen(name) + strlen(value) + 3);
	if (err && ftruncate(fd, end))
		err = -errno;
	return err ? fail(-err, JOURNAL_UNWRITABLE) : 0;
}

static int load(int fd, struct journal *journal)
{
	struct stat file;
	const char *end;

	if (fstat(fd, &file))
		return fail(errno, "cannot read a journal: %m");
	journal->data = calloc(file.st_size + 2, 1);
	if (!journal->data)
		return fail_nomem();
	if (pread(fd, journal->data, file.st_size, 0) != file.st_size)
		return fail(EIO, "cannot read a journal to its end");
	end = journal->data + file.st_size;
	for (const char *at = journal->data; at < end;) {
		struct tracefs_change change = { .kind = *at, .name = at + 1 };

		change.value = change.name + strlen(change.name) + 1;
		at = change.value + strlen(change.value) + 1;
		if (at > end || strstr(change.name, ".."))
			break;
		if (vec_push(&journal->changes, change))
			return -ENOMEM;
	}
	return 0;
}

static int add_to_summary(char **summary, const struct tracefs_change *change)
{
	char *longer;

	if (*summary && strstr(*summary, change->name))
		return 0;
	longer = text_format("%s%s%s%s", *summary ?: "", *summary ? ", " : "",
			     change->kind == CHANGE_EVENTS ? "events/" : "", change->name);
	free(*summary);
	*summary = longer;
	return longer ? 0 : fail_nomem();
}

int journal_undo(int fd, unsigned int busy_wait_ms, char **summary)
{
	scoped(journal_clear) struct journal journal = {};
	uint64_t deadline = clock_now_ns() + busy_wait_ms * NS_PER_MS;
	const char *written = NULL;
	int err = load(fd, &journal);

	for (size_t i = journal.changes.count; !err && i-- > 0;) {
		const struct tracefs_change *change = &journal.changes.items[i];

		if (change->kind == CHANGE_WRITTEN) {
			written = change->value;
			continue;
		}
		while ((err = change_undo(change, written)) == -EBUSY && clock_now_ns() < deadline)
			usleep(RETRY_US);
		written = NULL;
		if (!err && ftruncate(fd, change->name - 1 - journal.data))
			err = fail(errno, "cannot shorten a journal: %m");
		if (!err && summary)
			err = add_to_summary(summary, change);
	}
	return err;
}
