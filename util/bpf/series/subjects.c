#include "util/bpf/series/subjects.h"

#include <string.h>

#include "bpf_skel/pairs/shared.h"
#include "util/base/error.h"
#include "util/base/map.h"
#include "util/base/text.h"
#include "util/bpf/load/support.h"
#include "util/bpf/object/stack_names.h"
#include "util/bpf/series/lock_names.h"
#include "util/pairs/syscall_names.h"

struct named_subject {
	char *name;
	enum probe_kind kind;
	uint16_t number; /* of the first subject that had the name */
};

struct subjects {
	const struct object *object;
	struct mapped_array descriptions;
	VEC(struct named_subject *) named;
	struct map by_subject; /* see key_of() */
	struct lock_names locks;
	struct stack_names *stacks;
};

static uint64_t key_of(enum probe_kind kind, uint16_t number)
{
	return (uint64_t)number << 8 | kind;
}

int subjects_create(const struct object *object, struct subjects **subjects)
{
	*subjects = calloc(1, sizeof(**subjects));
	if (!*subjects)
		return fail_nomem();
	(*subjects)->object = object;
	if (map_array(object->skeleton->maps.subjects, &(*subjects)->descriptions))
		return support_fail(-errno, "map the names of the series");
	return 0;
}

void subjects_destroy(struct subjects *subjects)
{
	if (!subjects)
		return;
	vec_for_each(named, &subjects->named) {
		free((*named)->name);
		free(*named);
	}
	vec_free(&subjects->named);
	map_clear(&subjects->by_subject, NULL);
	unmap_array(&subjects->descriptions);
	lock_names_clear(&subjects->locks);
	free(subjects);
}

void subjects_use_stacks(struct subjects *subjects, struct stack_names *stacks)
{
	subjects->stacks = stacks;
}

static int name_lock(struct subjects *subjects, const struct subject *subject, char **name)
{
	scoped(frames_clear) frame_list stack = {};
	size_t frames = 0;
	int err;

	while (frames < LOCK_FRAMES && subject->stack[frames])
		frames++;
	err = stack_names_kernel(subjects->stacks, subject->stack, frames, subject->time_ns,
				 &stack);
	if (err)
		return err;
	return lock_name(&subjects->locks, subject->lock, &stack, name);
}

static int find_name(struct subjects *subjects, const struct probe *probe, uint16_t number,
		     char **name)
{
	bool is_disk = probe->kind == PROBE_BLOCK;
	const struct subject *subject;

	if (probe->kind == PROBE_SYSCALLS) {
		*name = syscall_name(number);
	} else if (number == SUBJECT_OTHER) {
		*name = strdup(is_disk ? "(other disks)" : "(other locks)");
	} else {
		subject = mapped_item(&subjects->descriptions, number - 1);
		if (!is_disk)
			return name_lock(subjects, subject, name);
		*name = strndup(subject->disk, sizeof(subject->disk));
	}
	return *name ? 0 : fail_nomem();
}

/* Takes the name, if it is a new one. NULL if memory ran out. */
static struct named_subject *find_or_add(struct subjects *subjects, enum probe_kind kind,
					 uint16_t number, char **name)
{
	autofree struct named_subject *added = NULL;

	vec_for_each(named, &subjects->named) {
		if ((*named)->kind == kind && strcmp((*named)->name, *name) == 0)
			return *named;
	}
	added = malloc(sizeof(*added));
	if (!added || vec_push(&subjects->named, added))
		return NULL;
	*added = (struct named_subject){ take_ptr(*name), kind, number };
	return take_ptr(added);
}

/* Names the subject if it is new. NULL with the error recorded. */
static const struct named_subject *find_named(struct subjects *subjects, const struct probe *probe,
					      uint16_t number)
{
	struct named_subject *named = map_get(&subjects->by_subject, key_of(probe->kind, number));
	autofree char *name = NULL;

	if (named)
		return named;
	if (find_name(subjects, probe, number, &name))
		return NULL;
	named = find_or_add(subjects, probe->kind, number, &name);
	if (named && map_put(&subjects->by_subject, key_of(probe->kind, number), named) == 0)
		return named;
	fail_nomem();
	return NULL;
}

int subjects_unify(struct subjects *subjects, const struct probe *probe, uint16_t *subject)
{
	const struct named_subject *named = find_named(subjects, probe, *subject);

	if (!named)
		return -ENOMEM;
	*subject = named->number;
	return 0;
}

/* Series are matched by name, and a few kernel functions are named like a system call. */
static bool is_taken(const struct probe_set *probes, const char *name)
{
	vec_for_each(probe, &probes->probes) {
		if (strcmp(probe->name, name) == 0)
			return true;
	}
	return false;
}

char *subject_name(struct subjects *subjects, const struct probe *probe, uint16_t subject)
{
	const struct named_subject *named = find_named(subjects, probe, subject);

	if (!named)
		return NULL;
	if (is_taken(subjects->object->config->probes, named->name))
		return text_format("%s:%s", probe->name, named->name);
	return strdup(named->name);
}
