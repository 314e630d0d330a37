#include "util/state/guardian.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "util/base/error.h"
#include "util/base/scope.h"
#include "util/state/journal.h"
#include "util/state/rundir.h"
#include "util/sys/sys.h"

/* An instance stays busy until the dying ptool, and any other reader, has closed its files. */
#define BUSY_WAIT_MS 60000

static _Noreturn void guard(const char *name, int journal, int lock, int channel)
{
	int kept[] = { journal, lock, channel };
	char byte;

	helper_detach("ptool-guardian", kept, ARRAY_SIZE(kept));
	send(channel, "", 1, MSG_NOSIGNAL);
	TEMP_FAILURE_RETRY(recv(channel, &byte, 1, 0));
	if (journal_undo(journal, BUSY_WAIT_MS, NULL) == 0)
		rundir_remove(name);
	_exit(0);
}

int guardian_start(struct guardian *guardian, const char *name, int journal, int lock)
{
	pid_t pid = helper_fork(&guardian->channel);
	char ready;

	if (pid < 0)
		return fail(-pid, "cannot start the guardian process: %m");
	if (pid == 0)
		guard(name, journal, lock, guardian->channel);
	guardian->pid = pid;
	if (TEMP_FAILURE_RETRY(recv(guardian->channel, &ready, 1, 0)) != 1)
		return fail(ECHILD, "the guardian process died as it started");
	return 0;
}

void guardian_release(struct guardian *guardian, bool done)
{
	if (guardian->pid && done) {
		kill(guardian->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(guardian->pid, NULL, 0));
	}
	close_fd(&guardian->channel);
	guardian->pid = 0;
}
