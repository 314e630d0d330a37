/* Names the series of the probes that have one for each disk, system call or lock. */
#pragma once

#include "util/bpf/object/object.h"

struct stack_names;
struct subjects;

int subjects_create(const struct object *object, struct subjects **subjects);
void subjects_destroy(struct subjects *subjects);

/* Locks need the names of kernel stacks, which must outlive the subjects' use. */
void subjects_use_stacks(struct subjects *subjects, struct stack_names *stacks);

/*
 * Several subjects can have one name, as a system call has in two ABIs. This changes a subject to
 * the first that had its name, so that they share a series.
 */
int subjects_unify(struct subjects *subjects, const struct probe *probe, uint16_t *subject);

/* The malloc'ed name of a subject's series; or NULL. */
char *subject_name(struct subjects *subjects, const struct probe *probe, uint16_t subject);
