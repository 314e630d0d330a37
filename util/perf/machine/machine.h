/*
 * The recorded machine: its tasks, their names and what they had mapped, at each moment. Lookups
 * through a const machine change nothing, so any number of threads may make them while no record
 * is being applied.
 */
#pragma once

#include "util/perf/machine/binary.h"
#include "util/perf/machine/space.h"

/* Zeroed but for binaries.recording is empty. */
struct machine {
	struct binaries binaries;
	struct map tasks; /* by thread id, the latest task that had it */
	struct space kernel;
	bool only_user_code; /* is looked up, so a task is not needed after its exit */
	uint64_t now; /* the time of the latest record */
	size_t mappings; /* the sizes of all spaces */
	size_t changes; /* since the past was last dropped */
};

/* A task at one moment. Valid until the machine changes. */
struct task_view {
	const char *comm; /* interned; ":TID" if the recording never names it */
	const struct space *space;
};

/* Whether machine_apply has a use for records of this type. */
bool machine_follows(uint32_t type);

/* Records come in the order of their times. One with no time has held all along. */
int machine_apply(struct machine *machine, const struct record *record);

/* Promises that no lookup will be for a time before this one. */
void machine_forget(struct machine *machine, uint64_t time);
void machine_clear(struct machine *machine);

/* The sample's task, which is added if it is new. */
int machine_view(struct machine *machine, const struct sample *sample, struct task_view *view);

/* If the kernel's sample needs the running kernel's symbols, starts to read them, and says so. */
bool machine_read_kallsyms_ahead(struct machine *machine, const struct sample *sample);

/* The process of a thread, or -1. */
int32_t machine_pid_of(const struct machine *machine, int32_t tid, uint64_t time);

/* What the task (tid may be -1) had at a user address; false if nothing. */
bool machine_find_user(const struct machine *machine, int32_t pid, int32_t tid, uint64_t time,
		       uint64_t address, struct mapping *mapping);
bool machine_find_kernel(const struct machine *machine, uint64_t time, uint64_t address,
			 struct mapping *mapping);
