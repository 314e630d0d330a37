/*
 * The keeper is a process, ptool-uprobes, that alone holds a run's uprobes and guards their files.
 * When a file is about to change it removes them at once, even while ptool is busy or stopped. It
 * also removes them when ptool is killed, and only then lets go of the files.
 */
#pragma once

#include "util/bpf/uprobes/uprobes.h"

#include "util/base/progress.h"

struct keeper;

/* Returns once all the uprobes are attached. */
int keeper_create(const struct object *object, const struct uprobes *uprobes,
		  struct keeper **keeper);

/* Returns once they are all removed. Takes NULL. */
void keeper_destroy(struct keeper *keeper);

/*
 * Why the uprobes have ended, as a clause; NULL while they work. It does not wait. The keeper exits
 * when they are gone, so SIGCHLD says when to ask.
 */
const char *keeper_end_cause(struct keeper *keeper);

/* What the keeper sends: one once it has attached the uprobes or failed to, and one if they end. */
struct keeper_report {
	int error;
	char text[1024];
};

/*
 * The keeper's own side. It ends when the other end of the channel is closed.
 * progress is in memory that it shares with ptool.
 */
_Noreturn void keeper_run(const struct object *object, const struct uprobes *uprobes, int channel,
			  struct progress *progress);
