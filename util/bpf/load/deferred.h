/*
 * Programs that are loaded after their object: once for each target, as fentry needs, and only if
 * a run turns out to need them. libbpf relocates them with the rest, and they keep their BTF.
 * Their section is "deferred". Their type is given when they are loaded.
 */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "util/bpf/load/linker.h"
#include "util/probe/probe.h"

struct deferred_program;

/* Zeroed is empty. */
typedef VEC(struct deferred_program) deferred_list;

/* Teaches libbpf the section. Call it before opening an object. */
int deferred_register(void);

/* Loads an object, and keeps in the list those of its deferred programs that are set to load. */
int deferred_load_object(struct bpf_object_skeleton *skeleton, deferred_list *list);

/* What a program is loaded as, and for. */
struct program_target {
	enum bpf_prog_type type;
	uint32_t attach_type; /* an enum bpf_attach_type, perhaps one newer than the headers */
	uint32_t btf_id; /* of the function, for fentry and fexit */
	int owner_fd; /* the BTF of its module, or its BPF program; else 0 */
	/* Whose expressions it evaluates: one probe's, or if that is NULL all those of a kind. */
	const struct probe *probe;
	enum probe_kind kind;
	const uint64_t *constants; /* for the program's loaded_constant() */
	size_t constant_count;
};

/* The functions that were generated for a program, and the program that has what they call. */
struct generated_code {
	const struct bpf_program *library;
	const struct btf *btf; /* the object's */
	const struct code *stages; /* for each enum stage; empty if the run does not have it */
};

/*
 * A descriptor, or a negative errno with no message recorded. -v shows the verifier's log.
 * generated is NULL for a program that is not the tracker's.
 */
int deferred_load(const deferred_list *list, const struct bpf_program *program,
		  const struct program_target *target, const struct generated_code *generated);

void deferred_clear(deferred_list *list);
