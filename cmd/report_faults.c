/*
 * A recording with copies of stacks is mapped, and so are its binaries. Reading a page that has
 * been cut off such a file raises SIGBUS, from which no reader could go on.
 */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "cmd/report.h"
#include "util/run/workload.h"

#define MESSAGE(what) \
	"ptool: " what " was cut short or became unreadable during the report; report again\n"

static const struct input *watched;

/* The draft of an output file has no name yet, so it goes with the process. */
static void end_with_error(int signal, siginfo_t *info, void *context __attribute__((unused)))
{
	const char *message = MESSAGE("a binary or its debug file");

	if (info->si_code != BUS_ADRERR) {
		raise(signal);
		return;
	}
	if (input_maps(watched, info->si_addr))
		message = MESSAGE("the recording");
	(void)!write(STDERR_FILENO, message, strlen(message));
	_exit(STATUS_FAILURE);
}

void report_catch_faults(const struct input *input)
{
	struct sigaction action = { .sa_sigaction = end_with_error,
				    .sa_flags = SA_SIGINFO | SA_RESETHAND };

	watched = input;
	sigaction(SIGBUS, &action, NULL);
}
