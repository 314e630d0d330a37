#include "util/run/workload.h"

#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/log.h"
#include "util/base/scope.h"
#include "util/run/signals.h"
#include "util/sys/sys.h"
#include "util/sys/tasks.h"

#define GRACE_SECONDS 5

/* As ptool started with it: an engine may have raised it in an earlier run of --repeat. */
static struct rlimit open_files;

/*
 * Whatever the child does after its release is traced, so it does nothing but the execve. It waits
 * in poll, since a read would itself be counted, and has taken its page faults beforehand.
 */
static _Noreturn void hold_then_exec(const struct workload *workload, char **argv, int gate)
{
	struct pollfd release = { .fd = gate, .events = POLLIN };

	/* Else its execve would show as a call of ptool's own. */
	prctl(PR_SET_NAME, basename(workload->path));
	signals_restore();
	setrlimit(RLIMIT_NOFILE, &open_files);
	/* This fails, but faults the code of execvp in. The store does so for the shared page. */
	execvp("/", argv);
	*workload->exec_error = 0;
	send(gate, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(poll(&release, 1, -1)) != 1 || release.revents != POLLIN)
		_exit(STATUS_FAILURE);
	execvp(workload->path, argv);
	*workload->exec_error = errno;
	_exit(errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

int workload_hold(struct workload *workload, char **argv)
{
	int err = program_find(argv[0], &workload->path), pair[2];
	autoclose int child_end = -1;
	void *shared;
	char ready;
	pid_t pid;

	if (err) {
		workload->status = err == -ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
		return err;
	}
	shared = mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		return fail_nomem();
	workload->exec_error = shared;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair))
		return fail(errno, "cannot start '%s': %m", argv[0]);
	workload->gate = pair[0];
	child_end = pair[1];
	if (!open_files.rlim_max)
		getrlimit(RLIMIT_NOFILE, &open_files);
	pid = fork();
	if (pid < 0)
		return fail(errno, "cannot start '%s': %m", argv[0]);
	if (pid == 0) {
		close(workload->gate);
		hold_then_exec(workload, argv, child_end);
	}
	workload->pid = pid;
	close_fd(&child_end);
	/* If a signal has killed the child, the run loop finds that out. */
	TEMP_FAILURE_RETRY(recv(workload->gate, &ready, 1, 0));
	return 0;
}

int workload_release(struct workload *workload)
{
	if (send(workload->gate, "", 1, MSG_NOSIGNAL) < 0 && errno != EPIPE)
		return fail(errno, "cannot start '%s': %m", workload->path);
	return 0;
}

static bool reap(struct workload *workload, int flags)
{
	int status;

	if (workload->pid && TEMP_FAILURE_RETRY(waitpid(workload->pid, &status, flags)) > 0) {
		workload->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
		workload->pid = 0;
	}
	return !workload->pid;
}

bool workload_reap(struct workload *workload)
{
	return reap(workload, WNOHANG);
}

static void signal_process(pid_t pid, int signal, pid_t spared_group)
{
	if (spared_group == NO_GROUP || getpgid(pid) != spared_group)
		kill(pid, signal);
	kill(pid, SIGCONT);
}

void workload_signal(const struct workload *workload, int signal, pid_t spared_group)
{
	pid_list family = {};

	if (!workload->pid)
		return;
	/* Listed first: once their parent is gone they can't be found. */
	tasks_descendants_of(workload->pid, &family);
	signal_process(workload->pid, signal, spared_group);
	vec_for_each(pid, &family)
		signal_process(*pid, signal, spared_group);
	vec_free(&family);
}

/* It takes SIGKILL, since the child may have inherited the given signal as ignored or blocked. */
void workload_cancel(struct workload *workload, int signal)
{
	if (!workload->pid)
		return;
	kill(workload->pid, SIGKILL);
	reap(workload, 0);
	workload->status = 128 + signal;
}

void workload_wait(struct workload *workload)
{
	uint64_t deadline = clock_now_ns() + GRACE_SECONDS * NS_PER_SEC, now;
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	while (!workload_reap(workload) && (now = clock_now_ns()) < deadline) {
		struct timespec left = clock_timespec(deadline - now);

		sigtimedwait(&child, NULL, &left);
	}
	if (!workload->pid)
		return;
	log_note("killing '%s', which still runs %d s after it was told to end", workload->path,
		 GRACE_SECONDS);
	workload_signal(workload, SIGKILL, NO_GROUP);
	reap(workload, 0);
}

int workload_check_exec(const struct workload *workload)
{
	if (workload->exec_error && *workload->exec_error)
		return fail(*workload->exec_error, "cannot run '%s': %m", workload->path);
	return 0;
}

void workload_clear(struct workload *workload)
{
	workload_cancel(workload, SIGKILL);
	close_fd(&workload->gate);
	if (workload->exec_error)
		munmap(workload->exec_error, sizeof(int));
	free(workload->path);
	*workload = WORKLOAD_NONE;
}
