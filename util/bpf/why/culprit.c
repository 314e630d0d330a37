#include "util/bpf/why/culprit.h"

#include <string.h>
#include <sys/param.h>

#include "util/base/error.h"
#include "util/base/text.h"

/* The kernel's numbers for soft interrupts. */
static const char *const soft_interrupts[] = {
	"hi",	    "timer",   "net_tx", "net_rx",  "block",
	"irq_poll", "tasklet", "sched",	 "hrtimer", "rcu",
};

/* x86's numbers for the interrupts that have no handler. */
static const struct {
	uint32_t number;
	const char *name;
} vectors[] = {
	{ 0xec, "timer" },	   { 0xf6, "irq work" },   { 0xfb, "function call" },
	{ 0xfc, "function call" }, { 0xfd, "reschedule" },
};

/* The functions from which the kernel runs an interrupt's own code. */
static const char *const interrupt_entries[] = {
	"handle_softirqs*",	     "__do_softirq",	   "__sysvec_*",
	"__handle_irq_event_percpu", "handle_percpu_*irq",
};

static char *soft_interrupt_name(uint32_t number)
{
	if (number < ARRAY_SIZE(soft_interrupts))
		return text_format("%s softirq", soft_interrupts[number]);
	return text_format("softirq %u", number);
}

static char *vector_name(uint32_t number)
{
	for (size_t i = 0; i < ARRAY_SIZE(vectors); i++) {
		if (vectors[i].number == number)
			return strdup(vectors[i].name);
	}
	return text_format("interrupt %u", number);
}

static char *actor_name(const struct actor *actor)
{
	if (actor->role == ACTOR_SOFT_INTERRUPT)
		return soft_interrupt_name(actor->pid);
	if (actor->role == ACTOR_HARD_INTERRUPT && !*actor->name)
		return vector_name(actor->pid);
	return strndup(actor->name, sizeof(actor->name));
}

int culprit_from_actor(struct culprit *by, const struct actor *actor)
{
	static const enum culprit_kind kinds[] = {
		[ACTOR_NONE] = BY_NOBODY,
		[ACTOR_WAKER] = BY_WAKER,
		[ACTOR_LOCK_HOLDER] = BY_HOLDER,
		[ACTOR_CPU_HOLDER] = BY_RUNNER,
		[ACTOR_HARD_INTERRUPT] = BY_INTERRUPT,
		[ACTOR_SOFT_INTERRUPT] = BY_INTERRUPT,
	};

	by->kind = kinds[actor->role];
	if (by->kind == BY_NOBODY)
		return 0;
	if (culprit_is_task(by)) {
		by->pid = actor->pid;
		by->tid = actor->tid;
	}
	by->name = actor_name(actor);
	return by->name ? 0 : fail_nomem();
}

int culprit_from_limit(struct culprit *by, const struct limit_record *limit)
{
	char path[LIMIT_LEVELS_MAX * LIMIT_NAME_SIZE + 1] = "";
	char *end = path;

	for (size_t level = MIN(limit->levels, LIMIT_LEVELS_MAX); level > 0; level--)
		end += sprintf(end, "/%.*s", LIMIT_NAME_SIZE - 1, limit->names[level - 1]);
	by->kind = BY_CGROUP;
	by->name = strdup(path);
	return by->name ? 0 : fail_nomem();
}

static bool is_interrupt_entry(const char *function)
{
	return text_matches_any(interrupt_entries, ARRAY_SIZE(interrupt_entries), function);
}

/* Some interrupts, such as Hyper-V's timer, have no event. They go by their entry's name. */
static int blame_unseen_interrupt(struct culprit *by, const char *entry)
{
	char *name = strdup(entry + strspn(entry, "_"));

	if (!name)
		return fail_nomem();
	free((char *)by->name);
	*by = (struct culprit){ .kind = BY_INTERRUPT, .name = name, .stack = by->stack };
	return 0;
}

int culprit_drop_bystander(struct culprit *by)
{
	size_t own = 0;

	while (own < by->stack.count && !is_interrupt_entry(by->stack.items[own]))
		own++;
	if (own < by->stack.count && by->kind == BY_WAKER &&
	    blame_unseen_interrupt(by, by->stack.items[own]))
		return -ENOMEM;
	while (by->stack.count > own)
		free(by->stack.items[--by->stack.count]);
	return 0;
}

void culprit_clear(struct culprit *by)
{
	free((char *)by->name);
	frames_clear(&by->stack);
	frames_clear(&by->user_stack);
	*by = (struct culprit){};
}
