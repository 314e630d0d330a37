/* Says in a line or two where a task spent its time, and who was to blame. */
#include <string.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/base/text.h"
#include "util/render/common/key_frames.h"
#include "util/render/common/places.h"

const char *cause_words(enum cause cause)
{
	static const char *const words[CAUSES] = {
		[CAUSE_RUNNING] = "running",
		[CAUSE_IRQ] = "interrupted",
		[CAUSE_RUNQUEUE] = "waiting for a CPU",
		[CAUSE_THROTTLED] = "throttled",
		[CAUSE_IO] = "blocked on I/O",
		[CAUSE_LOCK] = "waiting for a kernel lock",
		[CAUSE_FUTEX] = "waiting on a futex",
		[CAUSE_SLEEP] = "asleep",
	};

	return words[cause];
}

/* Writes part of a sentence. ids follows the name of a task, as " (311)" does. */
typedef void phrase_writer(FILE *out, const struct place *place, const char *ids);

static char *make_phrase(phrase_writer *write, const struct place *place, const char *ids)
{
	autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (out)
		write(out, place, ids);
	if (!out || fclose(out) || !text) {
		fail_nomem();
		return NULL;
	}
	return text_make_printable(take_ptr(text));
}

static void write_key_frames(FILE *out, struct key_frames frames)
{
	if (frames.function)
		fprintf(out, " in %s", frames.function);
	if (frames.caller)
		fprintf(out, " < %s", frames.caller);
	if (frames.program)
		fprintf(out, ", called from %s", frames.program);
}

/* Such a culprit is the whole story: it does not matter where the task was at the time. */
static bool culprit_took_the_time(const struct place *place)
{
	return place->by.kind == BY_RUNNER || place->by.kind == BY_CGROUP ||
	       (place->by.kind == BY_INTERRUPT && place->cause == CAUSE_IRQ);
}

/* A task outside ptool's pid namespace has the pid 0 too. */
static bool is_idle_cpu(const struct culprit *by)
{
	return !by->pid && text_starts_with(by->name, "swapper");
}

static void write_who_took_the_time(FILE *out, const struct place *place, const char *ids)
{
	const struct culprit *by = &place->by;

	fputs(cause_words(place->cause), out);
	if (by->kind == BY_CGROUP)
		fprintf(out, " by the CPU limit of cgroup %s", by->name);
	else if (by->kind == BY_INTERRUPT)
		fprintf(out, " by %s", by->name);
	else if (!is_idle_cpu(by))
		fprintf(out, " that %s%s had", by->name, ids);
	else
		fputs(" that was idle", out);
}

/* A lock without a name of its own is called "mutex in pipe_read", and the line goes on so too. */
static void write_lock(FILE *out, const char *lock, const char *function)
{
	const char *in = strstr(lock, " in ");
	bool repeats = in && function && strcmp(in + strlen(" in "), function) == 0;

	fprintf(out, " (%.*s)", (int)(repeats ? (size_t)(in - lock) : strlen(lock)), lock);
}

static void write_place(FILE *out, const struct place *place, const char *ids)
{
	struct key_frames frames;

	if (culprit_took_the_time(place)) {
		write_who_took_the_time(out, place, ids);
		return;
	}
	if (place->cause == CAUSE_RUNNING)
		frames = key_frames_of_sample(&place->stack, &place->user_stack);
	else
		frames = key_frames_of_wait(&place->stack, &place->user_stack);
	fputs(cause_words(place->cause), out);
	if (place->lock)
		write_lock(out, place->lock, frames.function);
	write_key_frames(out, frames);
	if (place_is_bare(place))
		fputs(", place unknown", out);
}

static void write_who_ended_the_wait(FILE *out, const struct place *place, const char *ids)
{
	const struct culprit *by = &place->by;
	struct key_frames frames;

	if (by->kind == BY_NOBODY || culprit_took_the_time(place))
		return;
	if (by->kind == BY_INTERRUPT)
		fprintf(out, "woken by an interrupt (%s)", by->name);
	else
		fprintf(out, "%s by %s%s", by->kind == BY_HOLDER ? "held" : "woken", by->name, ids);
	frames = key_frames_of_wait(&by->stack, &by->user_stack);
	frames.caller = NULL;
	if (by->kind == BY_INTERRUPT && frames.function && is_wait_machinery(frames.function))
		return;
	write_key_frames(out, frames);
}

/* A narrow frame of a flame graph shows only the start of this, so the name comes early. */
static void write_blame(FILE *out, const struct place *place, const char *ids)
{
	const struct culprit *by = &place->by;

	if (!culprit_took_the_time(place))
		write_who_ended_the_wait(out, place, ids);
	else if (by->kind == BY_CGROUP)
		fprintf(out, "cgroup %s", by->name);
	else if (by->kind == BY_INTERRUPT)
		fputs(by->name, out);
	else if (!is_idle_cpu(by))
		fprintf(out, "%s had the CPU", by->name);
	else
		fputs("idle CPU", out);
}

char *place_blame(const struct place *place)
{
	return make_phrase(write_blame, place, "");
}

/* A place, and how it reads without ids. A task that is started anew each time is one culprit. */
struct wording {
	const struct place *place;
	uint64_t ns;
	char *where;
	char *ended_by;
};

typedef VEC(struct wording) wording_list;

static void wordings_clear(wording_list *wordings)
{
	vec_for_each(wording, wordings) {
		free(wording->where);
		free(wording->ended_by);
	}
	vec_free(wordings);
}

static int by_words(const struct wording *a, const struct wording *b)
{
	return strcmp(a->where, b->where) ?: strcmp(a->ended_by, b->ended_by);
}

static int by_words_then_task(const void *left, const void *right)
{
	const struct wording *a = left, *b = right;
	const struct culprit *one = &a->place->by, *other = &b->place->by;
	int order = by_words(a, b);

	if (order)
		return order;
	if (one->pid != other->pid)
		return COMPARE(one->pid, other->pid);
	return COMPARE(one->tid, other->tid);
}

static int word_places(const struct band *band, wording_list *wordings)
{
	vec_for_each(time, &band->places) {
		struct wording *wording = vec_add(wordings);

		if (!wording)
			return -ENOMEM;
		*wording =
			(struct wording){ time->place, time->ns,
					  make_phrase(write_place, time->place, ""),
					  make_phrase(write_who_ended_the_wait, time->place, "") };
		if (!wording->where || !wording->ended_by)
			return -ENOMEM;
	}
	vec_sort(wordings, by_words_then_task);
	return 0;
}

struct ids {
	char text[48];
};

static struct ids ids_of(const struct wording *first, const struct wording *end)
{
	const struct culprit *by = &first->place->by;
	size_t processes = 1, threads = 1;
	struct ids ids;

	for (const struct wording *at = first + 1; at < end; at++) {
		processes += at->place->by.pid != at[-1].place->by.pid;
		threads += at->place->by.tid != at[-1].place->by.tid;
	}
	if (processes > 1)
		snprintf(ids.text, sizeof(ids.text), " (%zu processes)", processes);
	else if (threads > 1)
		snprintf(ids.text, sizeof(ids.text), " (%u, %zu threads)", by->pid, threads);
	else if (by->tid != by->pid)
		snprintf(ids.text, sizeof(ids.text), " (%u, thread %u)", by->pid, by->tid);
	else
		snprintf(ids.text, sizeof(ids.text), " (%u)", by->pid);
	return ids;
}

/* Adds wordings that are all alike to the line of their place. */
static int add_to_line(struct place_line *line, const struct wording *first,
		       const struct wording *end)
{
	struct ids ids = ids_of(first, end);
	struct culprit_line *culprit;
	uint64_t ns = 0;

	for (const struct wording *at = first; at < end; at++)
		ns += at->ns;
	line->cause = first->place->cause;
	line->ns += ns;
	if (!line->text)
		line->text = make_phrase(write_place, first->place, ids.text);
	if (!line->text)
		return -ENOMEM;
	if (!*first->ended_by)
		return 0;
	culprit = vec_add(&line->culprits);
	if (!culprit)
		return -ENOMEM;
	*culprit = (struct culprit_line){
		make_phrase(write_who_ended_the_wait, first->place, ids.text), ns
	};
	return culprit->text ? 0 : -ENOMEM;
}

static int longest_culprit_first(const void *left, const void *right)
{
	const struct culprit_line *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: strcmp(a->text, b->text);
}

static int longest_line_first(const void *left, const void *right)
{
	const struct place_line *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: strcmp(a->text, b->text);
}

int place_lines_of(const struct band *band, place_line_list *lines)
{
	scoped(wordings_clear) wording_list wordings = {};
	struct place_line *line = NULL;

	if (word_places(band, &wordings))
		return -ENOMEM;
	for (size_t first = 0, end = 1; end <= wordings.count; end++) {
		const struct wording *all = wordings.items;

		if (end < wordings.count && by_words(&all[first], &all[end]) == 0)
			continue;
		if (!first || strcmp(all[first - 1].where, all[first].where) != 0)
			line = vec_add(lines);
		if (!line || add_to_line(line, &all[first], &all[end]))
			return -ENOMEM;
		first = end;
	}
	vec_for_each(each, lines)
		vec_sort(&each->culprits, longest_culprit_first);
	vec_sort(lines, longest_line_first);
	return 0;
}

void place_lines_clear(place_line_list *lines)
{
	vec_for_each(line, lines) {
		vec_for_each(culprit, &line->culprits)
			free(culprit->text);
		vec_free(&line->culprits);
		free(line->text);
	}
	vec_free(lines);
}
