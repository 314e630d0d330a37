/* The signals that steer a run, which arrive through a descriptor. */
#pragma once

/*
 * Blocks SIGCHLD and the signals that end a run for the rest of ptool's life, and ignores SIGPIPE
 * and SIGXFSZ so that writes fail instead. Returns a new signalfd.
 */
int signals_open(void);

/* The next pending signal, or 0. */
int signals_next(int fd);

/* In a child: brings back what ptool inherited. */
void signals_restore(void);
