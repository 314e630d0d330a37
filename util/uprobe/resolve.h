/* Functions of programs and libraries: "./server:handle", "libc:malloc". */
#pragma once

#include "util/probe/probe.h"
#include "util/sys/tasks.h"

#define USER_FUNCTIONS_MAX 4096 /* that one glob may match */

/* Whether spec is BINARY:FUNCTION, and not a kernel NAME or NAME:mod:MODULE. */
bool is_user_function(const char *spec);

/*
 * Appends a PROBE_USER for each function that spec matches, unless the set has it already. The
 * binary is the one that the tasks' command or processes use. A function that cannot be timed
 * safely is refused, or under a glob added to set->skipped.
 */
int resolve_user_function(const char *spec, const struct tasks *tasks, struct probe_set *set);

struct image;

/* The set's entry for the image, which is added if there is none. NULL if memory ran out. */
const struct probed_file *probed_file_of(struct probe_set *set, const struct image *image);

/* At the end of a run: says which of the set's files are no longer where they were. */
void note_replaced_files(const struct probe_set *set);

/* Passes visit a spec for each function that spec matches; fails if there is none. */
int list_user_functions(const char *spec, int (*visit)(void *context, const char *spec),
			void *context);
