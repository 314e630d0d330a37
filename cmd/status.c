/* How a subcommand ends: the one place that prints an error. */
#include "cmd/commands.h"
#include "util/base/error.h"
#include "util/base/log.h"

int stdout_flush(void)
{
	if (fflush(stdout) || ferror(stdout))
		return fail(errno, "cannot write to stdout: %m");
	return 0;
}

int exit_status(int err)
{
	if (!err || err == -EPIPE)
		return 0;
	log_note("%s", error_message());
	log_verbatim("%s", error_excerpt());
	return STATUS_FAILURE;
}

int run_exit_status(const struct run *run, int err)
{
	if (*run->cut_short.text) {
		log_note("the run was cut short: %s", run->cut_short.text);
		exit_status(err);
		return STATUS_FAILURE;
	}
	if (!exit_status(err))
		return run->status;
	/* Only a command that could not be started keeps its status through an error. */
	return run->command_failed ? run->status : STATUS_FAILURE;
}
