#include "util/bpf/why/visits.h"

#include <string.h>

#include "util/base/error.h"
#include "util/bpf/why/culprit.h"

#define TASK_VISITS_MAX 4096
#define TABLE_SIZE_MAX 262144

/* A task is quiet if it had none of so many records. The table can pass its size by as many. */
#define QUIET_RECORDS (TABLE_SIZE_MAX / 4)

static void task_destroy(void *entry)
{
	struct task_visits *task = entry;

	vec_for_each(visit, &task->visits)
		place_release(visit->place);
	vec_free(&task->visits);
	culprit_clear(&task->waker);
	culprit_clear(&task->limit);
	free(task);
}

void visits_forget(struct visit_table *table, struct task_visits *task)
{
	table->size -= 1 + task->visits.count;
	task_destroy(map_remove(&table->by_task, task->task));
}

/* Nothing tells when a task has exited, or when its call was not timed. */
static int forget_quiet_tasks(struct visit_table *table)
{
	VEC(struct task_visits *) quiet = {};
	int err = 0;

	table->records = 0;
	map_for_each(entry, &table->by_task) {
		struct task_visits *task = entry->value;

		if (!err && !task->is_recent)
			err = vec_push(&quiet, task);
		task->is_recent = false;
	}
	vec_for_each(task, &quiet)
		visits_forget(table, *task);
	vec_free(&quiet);
	return err;
}

struct task_visits *visits_of(struct visit_table *table, uint64_t address)
{
	struct task_visits *task;

	table->records++;
	if (table->size >= TABLE_SIZE_MAX && table->records >= QUIET_RECORDS &&
	    forget_quiet_tasks(table))
		return NULL;
	task = visits_find(table, address);
	if (!task) {
		task = calloc(1, sizeof(*task));
		if (!task || map_put(&table->by_task, address, task)) {
			free(task);
			fail_nomem();
			return NULL;
		}
		task->task = address;
		table->size++;
	}
	task->is_recent = true;
	return task;
}

/* One of two visits, chosen by chance in proportion to its time, stands for both. */
static struct visit either_of(struct visit first, struct visit second)
{
	bool keeps_first = drand48() * (double)(first.ns + second.ns) < (double)first.ns;
	struct visit kept = keeps_first ? first : second;

	place_release(keeps_first ? second.place : first.place);
	kept.ns = first.ns + second.ns;
	kept.sampled = true;
	return kept;
}

/* A call that lasts for minutes keeps a sample of its older visits. */
static void thin_older_half(struct visit_table *table, struct task_visits *task)
{
	struct visit *visits = task->visits.items;
	size_t pairs = task->visits.count / 4;

	for (size_t i = 0; i < pairs; i++)
		visits[i] = either_of(visits[2 * i], visits[2 * i + 1]);
	memmove(visits + pairs, visits + 2 * pairs,
		(task->visits.count - 2 * pairs) * sizeof(*visits));
	task->visits.count -= pairs;
	table->size -= pairs;
}

int visits_add(struct visit_table *table, struct task_visits *task, struct visit visit)
{
	if (places_are_full())
		return 0;
	if (task->visits.count >= TASK_VISITS_MAX)
		thin_older_half(table, task);
	visit.place = place_keep(visit.place);
	if (!visit.place)
		return -ENOMEM;
	if (vec_push(&task->visits, visit)) {
		place_release(visit.place);
		return -ENOMEM;
	}
	table->size++;
	return 0;
}

static bool is_at(const struct visit *visit, struct user_position position)
{
	return visit->position.ip == position.ip && visit->position.sp == position.sp;
}

/* The stack is sent before the task goes on in user code, so they can only be the latest visits. */
static size_t first_without_stack(const struct task_visits *task, struct user_position position)
{
	size_t first = task->visits.count;

	for (size_t i = first; i > 0; i--) {
		const struct visit *visit = &task->visits.items[i - 1];

		if (is_at(visit, position))
			first = i - 1;
		else if (visit->place->cause != CAUSE_IRQ)
			break;
	}
	return first;
}

bool visits_await_stack(const struct task_visits *task, struct user_position position)
{
	return first_without_stack(task, position) < task->visits.count;
}

int visits_set_stack(struct task_visits *task, struct user_position position,
		     const frame_list *user_stack)
{
	for (size_t i = first_without_stack(task, position); i < task->visits.count; i++) {
		struct visit *visit = &task->visits.items[i];
		struct place whole = *visit->place;
		const struct place *kept;

		if (!is_at(visit, position))
			continue;
		whole.user_stack = *user_stack;
		kept = place_keep(&whole);
		if (!kept)
			return -ENOMEM;
		place_release(visit->place);
		visit->place = kept;
		visit->position = (struct user_position){};
	}
	return 0;
}

size_t visits_after(const struct task_visits *task, uint64_t time_ns)
{
	size_t first = task->visits.count;

	while (first > 0 && task->visits.items[first - 1].time_ns > time_ns)
		first--;
	return first;
}

int visits_describe_call(const struct task_visits *task, uint64_t start_ns, uint64_t end_ns,
			 struct call_why *why)
{
	size_t end = visits_after(task, end_ns);

	for (size_t i = visits_after(task, start_ns); i < end; i++) {
		const struct visit *visit = &task->visits.items[i];
		struct place place = visit_place(visit);
		int err = call_why_add_place(why, &place, visit->ns);

		if (err)
			return err;
	}
	return 0;
}

void visits_drop_before(struct visit_table *table, struct task_visits *task, uint64_t time_ns)
{
	struct visit *visits = task->visits.items;
	size_t old = 0;

	while (old < task->visits.count && visits[old].time_ns < time_ns)
		place_release(visits[old++].place);
	if (!old)
		return;
	task->visits.count -= old;
	table->size -= old;
	memmove(visits, visits + old, task->visits.count * sizeof(*visits));
}

void visit_table_clear(struct visit_table *table)
{
	map_clear(&table->by_task, task_destroy);
	table->size = 0;
}
