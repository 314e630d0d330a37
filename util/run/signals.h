/* The signals that steer a run, which arrive through a descriptor. */
#pragma once

#include <stdbool.h>

/*
 * Blocks SIGCHLD and the signals that end a run for the rest of ptool's life, and ignores SIGPIPE
 * and SIGXFSZ so that writes fail instead. Returns a new signalfd.
 */
int signals_open(void);

struct taken_signal {
	int number; /* 0 if none was pending */
	bool typed; /* on a terminal, which gave it to all of ptool's process group */
};

struct taken_signal signals_next(int fd);

/* In a child: brings back what ptool inherited. */
void signals_restore(void);
