/* The call tracker's programs and maps, sized and loaded for one run. */
#pragma once

#include "bpf_skel/core/slow_shared.h"
#include "bpf_skel/core/values_shared.h"
#include "bpf_skel/user/shared.h"
#include "util/bpf/load/deferred.h"
#include "util/bpf/load/kernel.h"
#include "util/bpf/object/config.h"

#include "bpf_skel/tracker.skel.h"

/* How the names of the tracker's programs begin. */
#define TRACKER_PROGRAM_PREFIX "ptool_"

/* A place that calls are counted for. Its position is its number in the maps. */
struct site {
	size_t probe; /* the position in the config's probes */
	const struct kernel_site *kernel; /* or NULL */
	uint64_t cookie;
	bool always_returns; /* so a call that is open when its task ends has lost its return */
	/* Calls so far of which only one half was seen. */
	uint64_t without_entry;
	uint64_t without_return;
};

/* An array map, in this process's memory. */
struct mapped_array {
	char *items;
	size_t item_size;
	size_t count;
};

/* Returns a negative errno, and records no message. */
int map_array(const struct bpf_map *map, struct mapped_array *array);
void unmap_array(struct mapped_array *array);

/* What values.c keeps. */
struct object_values {
	struct value_settings settings;
	struct mapped_array groups; /* of struct group_values */
	uint64_t forgotten_ns; /* when one generation of those was last emptied */
	int cgroups; /* the hierarchy's root, if cgroups' paths are needed; else 0 */
	struct stack_names *stacks; /* if user symbols are named; else NULL */
};

struct object {
	const struct latency_config *config;
	struct kernel_traits kernel;
	struct tracker_bpf *skeleton;
	deferred_list deferred;
	VEC(int) links; /* to tracepoints */
	struct tracker_settings settings;
	VEC(struct site) sites;
	uint32_t slow_generations; /* of the slow calls: 2 if they are read while it runs */
	uint32_t dense_copies; /* of a site's dense tally: one for each CPU, or one for all */
	struct object_values values;
	struct mapped_array dense;
	struct mapped_array sparse;
	struct mapped_array slow_floors;
	struct mapped_array slow_records;
	struct mapped_array thinned_counts;
	struct mapped_array open_calls;
	struct mapped_array task_snapshot;
};

/* The run's variant of a program for kernel functions: fentry, fexit, kprobe and so on. */
#define FUNCTION_PROGRAM(object, name)                                         \
	((object)->settings.plain ? (object)->skeleton->progs.ptool_##name##_1 \
				  : (object)->skeleton->progs.ptool_##name)

/* Calls object_want_program() for what a kind of call needs beside the core's own programs. */
typedef void program_chooser(const struct object *object);

static inline void object_want_program(struct bpf_program *program)
{
	bpf_program__set_autoload(program, true);
}

bool object_has_probe(const struct object *object, enum probe_kind kind);

/* Loads, and from then on keeps track of which tasks are watched. config must be set. */
int object_load(struct object *object, program_chooser *choose_programs);
void object_clear(struct object *object);

/*
 * Loads a deferred program as tp_btf/NAME and attaches it, if the run wants it. Records no message.
 * For a program in that section libbpf would read the kernel's BTF again.
 */
int object_attach_tracepoint(struct object *object, const struct bpf_program *program,
			     const char *name);

/* Gives sites to a probe that was added to the config's since then. */
int object_add_sites(struct object *object, size_t probe);

/* A deferred program's descriptor, or a negative errno with no message recorded. */
int object_load_program(const struct object *object, const struct bpf_program *program,
			struct program_target target);

static inline const struct probe *site_probe(const struct object *object, const struct site *site)
{
	return &object->config->probes->probes.items[site->probe];
}

static inline uint32_t site_number(const struct site *site)
{
	return (uint16_t)site->cookie;
}

static inline void *mapped_item(const struct mapped_array *array, size_t index)
{
	return array->items + index * array->item_size;
}
