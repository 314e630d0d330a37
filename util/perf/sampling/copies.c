#include "util/perf/sampling/copies.h"

typedef VEC(const struct descriptor *) descriptor_list;

static void free_list(void *value)
{
	descriptor_list *list = value;

	if (list)
		vec_free(list);
	free(list);
}

int copies_init(struct copies *copies, const struct attachment *attachment)
{
	vec_for_each(descriptor, &attachment->descriptors) {
		int err = map_put(&copies->descriptors, descriptor->id, descriptor);

		if (err)
			return err;
	}
	return 0;
}

/* If memory runs out the sample is kept, since most threads have only one copy. */
bool copies_keep(struct copies *copies, uint32_t tid, uint64_t id)
{
	const struct descriptor *source = map_get(&copies->descriptors, id);
	descriptor_list *chosen;

	if (!source)
		return true;
	chosen = map_get_or_add(&copies->threads, tid, sizeof(*chosen));
	if (!chosen)
		return true;
	vec_for_each(kept, chosen) {
		if ((*kept)->event == source->event && (*kept)->cpu == source->cpu)
			return *kept == source;
	}
	vec_push(chosen, source);
	return true;
}

void copies_forget(struct copies *copies, uint32_t tid)
{
	free_list(map_remove(&copies->threads, tid));
}

void copies_clear(struct copies *copies)
{
	map_clear(&copies->descriptors, NULL);
	map_clear(&copies->threads, free_list);
}
