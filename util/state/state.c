#include "util/state/state.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/progress.h"
#include "util/base/text.h"
#include "util/state/guardian.h"
#include "util/state/journal.h"
#include "util/state/rundir.h"
#include "util/state/tracefs.h"

#define NAME_PREFIX "ptool_"
#define BUSY_WAIT_MS 2000

struct state {
	char name[32]; /* of the journal, the instance and the group of events */
	char folder[48]; /* the instance's, once it exists */
	int journal;
	int lock;
	struct guardian guardian;
	unsigned int events;
};

/* 1 if the journal was a dead run's, and held changes. */
static int recover_journal(int folder, const char *name)
{
	autoclose int journal = rundir_open(folder, name, 0);
	autofree char *summary = NULL;
	int err;

	if (journal < 0)
		return journal == -ENOENT ? 0 : journal;
	if (flock(journal, LOCK_EX | LOCK_NB))
		return 0;
	err = tracefs_check_access();
	if (!err)
		err = journal_undo(journal, BUSY_WAIT_MS, &summary);
	if (err)
		return fail_context(err, "cannot clear what a killed run left");
	rundir_remove(name);
	if (summary)
		log_note("cleared what a killed run left in %s: %s", tracefs_root(), summary);
	return summary != NULL;
}

static int recover_all(int folder)
{
	PROGRESS_STEP(NULL, "clearing what killed runs left");
	autoclosedir DIR *list = opendir(RUNDIR);
	const struct dirent *entry;
	int runs = 0;

	if (!list)
		return fail(errno, "cannot list " RUNDIR ": %m");
	while ((entry = readdir(list))) {
		int recovered;

		if (!text_starts_with(entry->d_name, NAME_PREFIX))
			continue;
		recovered = recover_journal(folder, entry->d_name);
		/* Go on: if what stays is in this run's way, a later check refuses and names it. */
		if (recovered < 0)
			log_note("%s", error_message());
		runs += recovered > 0;
	}
	return runs;
}

int state_recover(void)
{
	autoclose int folder = geteuid() == 0 ? rundir_enter(false) : -ENOENT;

	if (folder < 0)
		return folder == -ENOENT ? 0 : folder;
	return recover_all(folder);
}

/* The name is random, since runs in other pid and mount namespaces share tracefs. */
static int open_files(struct state *state)
{
	autoclose int folder = rundir_enter(true);
	uint32_t salt;
	int err;

	if (folder < 0)
		return folder;
	err = recover_all(folder);
	if (err < 0)
		return err;
	if (getrandom(&salt, sizeof(salt), GRND_INSECURE) != sizeof(salt))
		return fail(errno, "cannot name the run: %m");
	snprintf(state->name, sizeof(state->name), NAME_PREFIX "%d_%08" PRIx32, getpid(), salt);
	state->lock = rundir_open(folder, "lock", O_CREAT);
	if (state->lock < 0)
		return state->lock;
	state->journal = rundir_open(folder, state->name, O_CREAT | O_EXCL);
	if (state->journal < 0)
		return state->journal;
	if (flock(state->journal, LOCK_EX | LOCK_NB))
		return fail(errno, "cannot lock a journal: %m");
	return 0;
}

int state_check(void)
{
	autoclose int folder = -1, lock = -1;
	struct statvfs space;
	int err = tracefs_check_access();

	if (err)
		return err;
	folder = rundir_enter(true);
	if (folder < 0)
		return folder;
	lock = rundir_open(folder, "lock", O_CREAT);
	if (lock < 0)
		return lock;
	if (fstatvfs(folder, &space) == 0 && space.f_blocks && !space.f_bfree)
		return fail(ENOSPC, JOURNAL_UNWRITABLE);
	return 0;
}

int state_open(struct state **opened)
{
	guarded(state_close) struct state *state = malloc(sizeof(*state));
	int err;

	if (!state)
		return fail_nomem();
	*state = (struct state){ .journal = -1, .lock = -1, .guardian = GUARDIAN_NONE };
	err = tracefs_check_access();
	if (err)
		return err;
	err = open_files(state);
	if (err)
		return err;
	err = guardian_start(&state->guardian, state->name, state->journal, state->lock);
	if (err)
		return err;
	*opened = take_ptr(state);
	return 0;
}

static int undo_changes(const struct state *state)
{
	PROGRESS_STEP(NULL, "undoing the changes to tracefs");

	return journal_undo(state->journal, BUSY_WAIT_MS, NULL);
}

void state_close(struct state *state)
{
	autofree char *pending = NULL;
	bool done;

	if (!state)
		return;
	/* The caller may be on its way out with an error that is still to be printed. */
	pending = strdup(error_message());
	done = state->journal < 0 || undo_changes(state) == 0;
	if (!done)
		log_note("%s; a guardian process keeps trying, and so will 'ptool check'",
			 error_message());
	else if (state->journal >= 0)
		rundir_remove(state->name);
	guardian_release(&state->guardian, done);
	close_fd(&state->journal);
	close_fd(&state->lock);
	free(state);
	if (pending)
		error_record(0, "%s", pending);
}

int state_lock(struct state *state, bool exclusive)
{
	if (flock(state->lock, (exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0)
		return 0;
	if (errno != EWOULDBLOCK)
		return fail(errno, "cannot lock " RUNDIR "/lock: %m");
	return fail(EBUSY, "ftrace is in use by another ptool run; wait for it to end");
}

/*
 * The top level's buffer has 7 KB until its first use. A kernel such as 6.1 has one mark of that
 * use for all instances, so sizing a new one would leave the top level that small for good.
 */
static int expand_top_level(const char *instance)
{
	autofree char *file = text_format("%sbuffer_size_kb", instance);
	autofree char *shown = NULL, *size = NULL;
	int err = file ? tracefs_read(file, &shown) : fail_nomem();

	if (err || !strstr(shown, "(expanded: "))
		return err;
	err = tracefs_read_setting("buffer_size_kb", &size);
	if (err)
		return err;
	return change_write("buffer_size_kb", O_TRUNC, size);
}

int state_add_instance(struct state *state, const char **folder)
{
	char path[sizeof(state->folder)];
	int err;

	snprintf(path, sizeof(path), "instances/%s/", state->name);
	err = journal_append(state->journal, CHANGE_INSTANCE, path, "");
	if (err)
		return err;
	if (mkdir(tracefs_path(path).text, S_IRWXU))
		return fail(errno, "cannot create %s: %m", tracefs_path(path).text);
	*folder = memcpy(state->folder, path, sizeof(path));
	return expand_top_level(path);
}

int state_set(struct state *state, const char *file, const char *value)
{
	autofree char *before = NULL, *after = NULL;
	int err = tracefs_read_setting(file, &before);

	if (err || strcmp(before, value) == 0)
		return err;
	if (state->folder[0] && text_starts_with(file, state->folder))
		return change_write(file, O_TRUNC, value);
	err = journal_append(state->journal, CHANGE_SETTING, file, before);
	if (err)
		return err;
	err = change_write(file, O_TRUNC, value);
	if (err)
		return err;
	err = tracefs_read_setting(file, &after);
	if (err)
		return err;
	return journal_append(state->journal, CHANGE_WRITTEN, file, after);
}

int state_extend(const char *file, const char *value)
{
	return change_write(file, O_APPEND, value);
}

/* kprobe_profile shows no groups, so the name says whose it is. */
static char *event_name(const struct state *state, const struct dynamic_event *event)
{
	return text_format("%s_%u", state->name, event->number);
}

int state_extend_event(const struct state *state, const char *kind, const char *target,
		       const struct dynamic_event *event)
{
	autofree char *name = event_name(state, event);
	autofree char *command =
		name ? text_format("%s:%s/%s %s", kind, state->name, name, target) : NULL;

	return command ? change_write("dynamic_events", O_APPEND, command) : fail_nomem();
}

int state_add_event(struct state *state, const char *kind, const char *target,
		    struct dynamic_event *event)
{
	autofree char *name = NULL;
	int err =
		state->events ? 0 : journal_append(state->journal, CHANGE_EVENTS, state->name, "");

	if (err)
		return err;
	event->number = state->events++;
	err = state_extend_event(state, kind, target, event);
	if (err)
		return err;
	name = event_name(state, event);
	return name ? tracefs_event_id(state->name, name, &event->id) : fail_nomem();
}

int state_read_event_misses(const struct state *state, uint64_t **misses)
{
	autofree uint64_t *counts = calloc(state->events + 1, sizeof(*counts));
	autofree char *profile = NULL;
	int err = counts ? tracefs_read("kprobe_profile", &profile) : fail_nomem();

	if (err)
		return err;
	/* A line is "NAME HITS MISSES". */
	for (char *rest = profile; (rest = strstr(rest, state->name));) {
		unsigned long number = strtoul(rest + strlen(state->name) + 1, &rest, 10);

		rest += strspn(rest, " ");
		rest += strcspn(rest, " ");
		if (number < state->events)
			counts[number] = strtoull(rest, &rest, 10);
	}
	*misses = take_ptr(counts);
	return 0;
}
