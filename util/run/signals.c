#include "util/run/signals.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "util/base/error.h"
#include "util/base/interrupt.h"

/* An inherited SIG_IGN for SIGCHLD would throw the command's status away. */
static struct {
	const int number;
	const sighandler_t ours;
	sighandler_t inherited;
} dispositions[] = { { SIGPIPE, SIG_IGN }, { SIGXFSZ, SIG_IGN }, { SIGCHLD, SIG_DFL } };

static sigset_t inherited_mask;
static bool taken_over;

int signals_open(void)
{
	struct sigaction hangup;
	sigset_t set = interrupt_signals();
	int fd;

	sigaddset(&set, SIGCHLD);
	/* A blocked signal is queued even if it is ignored, which would defeat nohup. */
	if (sigaction(SIGHUP, NULL, &hangup) != 0 || hangup.sa_handler == SIG_IGN)
		sigdelset(&set, SIGHUP);
	if (!taken_over) {
		sigprocmask(SIG_BLOCK, &set, &inherited_mask);
		for (size_t i = 0; i < ARRAY_SIZE(dispositions); i++)
			dispositions[i].inherited =
				signal(dispositions[i].number, dispositions[i].ours);
		taken_over = true;
	}
	fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return fd < 0 ? fail(errno, "cannot watch for signals: %m") : fd;
}

struct taken_signal signals_next(int fd)
{
	struct signalfd_siginfo info;

	if (read(fd, &info, sizeof(info)) != sizeof(info))
		return (struct taken_signal){};
	return (struct taken_signal){ info.ssi_signo,
				      info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP };
}

void signals_restore(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(dispositions); i++)
		signal(dispositions[i].number, dispositions[i].inherited);
	sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
}
