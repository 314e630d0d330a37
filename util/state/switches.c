#include "util/state/switches.h"

#include <fcntl.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/log.h"
#include "util/base/text.h"
#include "util/state/tracefs.h"
#include "util/sys/proc.h"
#include "util/sys/sys.h"

#define KPROBES_ENABLED "kprobes/enabled"
#define KPROBES_ENABLED_PATH "/sys/kernel/debug/" KPROBES_ENABLED

/* Two writes that are seen within this time may have had another value between them. */
#define TOGGLE_NS NS_PER_SEC

struct watched_switch {
	enum switch_kind kind;
	char *name; /* for the user */
	char *path;
	int pin; /* /proc and tracefs' events make a new inode for a file that nobody holds */
	int watch; /* inotify's number for it; or -1 */
	char *value; /* of a setting */
	uint64_t written_ns; /* when its last write was seen; or 0 */
	bool written; /* since it was last compared */
};

struct switches {
	struct engine *engine;
	int inotify; /* or -1 */
	bool said_unwatched;
	VEC(struct watched_switch) list;
};

static void say_unwatched(struct switches *switches)
{
	if (!switches->said_unwatched)
		log_note(
			"cannot watch the kernel's tracing switches: %m; raise the limits in fs.inotify, or a change to one may go unnoticed");
	switches->said_unwatched = true;
}

int switches_open(struct engine *engine, struct switches **opened)
{
	struct switches *switches = calloc(1, sizeof(*switches));

	if (!switches)
		return fail_nomem();
	switches->engine = engine;
	switches->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (switches->inotify < 0)
		say_unwatched(switches);
	engine->alarm_fd = switches->inotify;
	*opened = switches;
	return 0;
}

void switches_forget(struct switches *switches)
{
	if (!switches)
		return;
	switches->engine->alarm_fd = -1;
	vec_for_each(one, &switches->list) {
		if (one->watch >= 0)
			inotify_rm_watch(switches->inotify, one->watch);
		close(one->pin);
		free(one->name);
		free(one->path);
		free(one->value);
	}
	vec_free(&switches->list);
}

void switches_close(struct switches *switches)
{
	if (!switches)
		return;
	switches_forget(switches);
	close_fd(&switches->inotify);
	free(switches);
}

/* Takes over pin, an open descriptor of the file. */
static int add_pinned(struct switches *switches, enum switch_kind kind, const char *name,
		      const char *path, int pin)
{
	struct watched_switch *one = vec_add(&switches->list);

	if (!one) {
		close(pin);
		return -ENOMEM;
	}
	*one = (struct watched_switch){ kind, strdup(name), strdup(path), pin, .watch = -1 };
	if (!one->name || !one->path)
		return fail_nomem();
	if (kind != SWITCH_MODULE && switches->inotify >= 0) {
		one->watch = inotify_add_watch(switches->inotify, path, IN_MODIFY | IN_CLOSE_WRITE);
		if (one->watch < 0)
			say_unwatched(switches);
	}
	return kind == SWITCH_SETTING ? file_read(path, &one->value, NULL) : 0;
}

static int add(struct switches *switches, enum switch_kind kind, const char *name, const char *path)
{
	int pin = open(path, O_PATH | O_CLOEXEC);

	if (pin < 0)
		return errno == ENOENT ? 0 : fail(errno, "cannot open %s: %m", path);
	return add_pinned(switches, kind, name, path, pin);
}

int switches_add_tracefs(struct switches *switches, enum switch_kind kind, const char *folder,
			 const char *file)
{
	autofree char *path = text_format("%s%s", tracefs_path(folder).text, file);

	return path ? add(switches, kind, path, path) : fail_nomem();
}

int switches_add_ftrace_enabled(struct switches *switches)
{
	return add(switches, SWITCH_SETTING, "kernel.ftrace_enabled", FTRACE_ENABLED_PATH);
}

/* debugfs need not be mounted, so the file is reached through its descriptor. */
int switches_add_kprobes_enabled(struct switches *switches)
{
	int pin = debugfs_open(KPROBES_ENABLED);

	if (pin < 0)
		return 0;
	return add_pinned(switches, SWITCH_SETTING, KPROBES_ENABLED_PATH, fd_path(pin).text, pin);
}

int switches_add_module(struct switches *switches, const char *module)
{
	char path[PATH_MAX];

	vec_for_each(one, &switches->list) {
		if (one->kind == SWITCH_MODULE && strcmp(one->name, module) == 0)
			return 0;
	}
	snprintf(path, sizeof(path), "/sys/module/%s", module);
	return add(switches, SWITCH_MODULE, module, path);
}

/* The kernel itself rewrites a list of functions when a module goes, but not by a write. */
static int compare_setting(const struct switches *switches, struct watched_switch *setting)
{
	autofree char *now = NULL;
	int err = file_read(setting->path, &now, NULL);
	bool same;

	if (err)
		return err;
	if (setting->written)
		same = strcmp(now, setting->value) == 0;
	else
		same = tracefs_same_setting(setting->path, now, setting->value);
	setting->written = false;
	if (!same)
		engine_cut_short(switches->engine, "someone changed %s during the run",
				 setting->name);
	return 0;
}

/* A module that is gone makes no calls, so none is missing until it is back. */
static void compare_module(const struct switches *switches, const struct watched_switch *module)
{
	struct stat before, now;

	if (fstat(module->pin, &before) == 0 && stat(module->path, &now) == 0 &&
	    before.st_ino != now.st_ino)
		engine_cut_short(
			switches->engine,
			"the module %s was loaded again during the run, without its probes",
			module->name);
}

static int compare_all(const struct switches *switches)
{
	int err = 0;

	vec_for_each(one, &switches->list) {
		if (one->kind == SWITCH_MODULE)
			compare_module(switches, one);
		if (one->kind == SWITCH_SETTING && !err)
			err = compare_setting(switches, one);
	}
	return err;
}

static void judge_write(struct switches *switches, struct watched_switch *one,
			const struct inotify_event *event, bool measuring)
{
	uint64_t now = clock_now_ns();

	if (one->kind == SWITCH_ACTION) {
		engine_cut_short(switches->engine, "someone wrote to %s%s during the run",
				 one->name, event->len ? event->name : "");
		return;
	}
	one->written = true;
	/* An alias is also the way to many settings that do not matter here. */
	if (!measuring || one->kind == SWITCH_ALIAS)
		return;
	/* One "echo" gives several events, of which just one is its close. */
	if (!(event->mask & IN_CLOSE_WRITE))
		return;
	if (one->written_ns && now - one->written_ns < TOGGLE_NS)
		engine_cut_short(switches->engine, "someone wrote to %s repeatedly during the run",
				 one->name);
	one->written_ns = now;
}

static void judge_event(struct switches *switches, const struct inotify_event *event,
			bool measuring)
{
	if (!(event->mask & (IN_MODIFY | IN_CLOSE_WRITE)))
		return;
	vec_for_each(one, &switches->list) {
		if (one->watch == event->wd)
			judge_write(switches, one, event, measuring);
	}
}

/* Returns whether there were any. */
static bool take_events(struct switches *switches, bool measuring)
{
	_Alignas(struct inotify_event) char events[4096];
	bool any = false;
	ssize_t size;

	while ((size = read(switches->inotify, events, sizeof(events))) > 0) {
		for (const char *at = events; at < events + size;) {
			const struct inotify_event *event = (const void *)at;

			judge_event(switches, event, measuring);
			at += sizeof(*event) + event->len;
		}
		any = true;
	}
	return any;
}

int switches_poll(struct switches *switches)
{
	return take_events(switches, true) ? compare_all(switches) : 0;
}

int switches_start(struct switches *switches)
{
	return take_events(switches, false) ? compare_all(switches) : 0;
}

int switches_verify(struct switches *switches)
{
	take_events(switches, true);
	return compare_all(switches);
}

int switches_check_kprobes_enabled(void)
{
	autoclose int fd = debugfs_open(KPROBES_ENABLED);
	char value;

	if (fd < 0 || read(fd, &value, 1) != 1 || value != '0')
		return 0;
	return fail(ENODEV, KPROBES_ENABLED_PATH " is 0, so kprobes see nothing; write 1 to it");
}
