#include "util/state/guardian.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/scope.h"
#include "util/state/journal.h"
#include "util/state/rundir.h"

/* An instance stays busy until the dying ptool, and any other reader, has closed its files. */
#define BUSY_WAIT_MS 60000

static int ascending(const void *a, const void *b)
{
	return COMPARE(*(const int *)a, *(const int *)b);
}

static void close_all_but(int *kept, size_t count)
{
	int next = 0;

	qsort(kept, count, sizeof(*kept), ascending);
	for (size_t i = 0; i < count; i++) {
		while (next < kept[i])
			close(next++);
		next++;
	}
	closefrom(next);
}

/* The OOM killer would otherwise pick the guardian, which shares ptool's memory, along with it. */
static void avoid_oom_killer(void)
{
	autoclose int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	if (fd >= 0)
		file_write_all(fd, "-1000", 5);
}

static _Noreturn void guard(const char *name, int journal, int lock, int channel)
{
	int kept[] = { journal, lock, channel };
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "ptool-guardian");
	close_all_but(kept, ARRAY_SIZE(kept));
	avoid_oom_killer();
	send(channel, "", 1, MSG_NOSIGNAL);
	TEMP_FAILURE_RETRY(recv(channel, &byte, 1, 0));
	if (journal_undo(journal, BUSY_WAIT_MS, NULL) == 0)
		rundir_remove(name);
	_exit(0);
}

int guardian_start(struct guardian *guardian, const char *name, int journal, int lock)
{
	int pair[2];
	char ready;
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
		return fail(errno, "cannot start the guardian process: %m");
	guardian->channel = pair[0];
	pid = fork();
	if (pid == 0)
		guard(name, journal, lock, pair[1]);
	close(pair[1]);
	if (pid < 0)
		return fail(errno, "cannot start the guardian process: %m");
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
