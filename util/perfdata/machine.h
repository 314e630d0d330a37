/*
 * The recorded machine: its tasks, their names and what they had mapped, at each moment. Lookups
 * change nothing, so any number of threads may make them while no record is being applied.
 */
#pragma once

#include "util/base/scope.h"
#include "util/perfdata/recording.h"

struct machine;
struct binary;

/* Part of a binary, as it was mapped from time born until just before time died. */
struct mapping {
	uint64_t start, end;
	uint64_t offset; /* of start, in the file */
	uint64_t born, died; /* died is TIME_LATEST if it was never replaced */
	struct binary *binary;
};

/* The process of a thread, or -1. */
int32_t machine_pid_of(const struct machine *machine, int32_t tid, uint64_t time);

/* What the task (tid may be -1) had at a user address; false if nothing. */
bool machine_find_user(const struct machine *machine, int32_t pid, int32_t tid, uint64_t time,
		       uint64_t address, struct mapping *mapping);
bool machine_find_kernel(const struct machine *machine, uint64_t time, uint64_t address,
			 struct mapping *mapping);

/* As recorded: "/usr/lib/libc.so.6", "[vdso]", "[kernel.kallsyms]". */
const char *binary_path(const struct binary *binary);

/*
 * The bytes of the file that was mapped, which last as long as the machine. NULL if they are not to
 * be had, or the build id has changed: the report then names the binary. Callers take turns.
 */
const uint8_t *binary_contents(struct binary *binary, size_t *size);
