/* The keeper, as ptool sees it. */
#include "util/bpf/uprobes/keeper.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "util/base/error.h"
#include "util/base/progress.h"
#include "util/sys/sys.h"
#include "util/uprobe/file_guard.h"

struct keeper {
	const struct probe_set *probes;
	pid_t pid; /* 0 once it has exited */
	int channel;
	struct progress *progress; /* of its attaching, and then of its removing */
	struct keeper_report report; /* the last one */
};

DEFINE_GUARD(keeper_destroy, struct keeper *)

/* Waits for its exit. If it was killed, its leases have outlasted its uprobes, and end here. */
static void finish(struct keeper *keeper)
{
	PROGRESS_STEP(keeper->progress, "removing uprobes");

	close_fd(&keeper->channel);
	if (keeper->pid <= 0)
		return;
	TEMP_FAILURE_RETRY(waitpid(keeper->pid, NULL, 0));
	keeper->pid = 0;
	vec_for_each(file, &keeper->probes->files)
		file_guard_end_lease(file);
}

static void receive(struct keeper *keeper, int flags)
{
	static const struct keeper_report killed = {
		-ECHILD, "ptool-uprobes, the process that held the uprobes, was killed"
	};
	ssize_t size = TEMP_FAILURE_RETRY(
		recv(keeper->channel, &keeper->report, sizeof(keeper->report), flags));

	if (size > 0 || (size < 0 && errno == EAGAIN))
		return;
	keeper->report = killed;
	finish(keeper);
}

static void await_attaching(struct keeper *keeper)
{
	PROGRESS_STEP(keeper->progress, "attaching uprobes");

	receive(keeper, 0);
}

int keeper_create(const struct object *object, const struct uprobes *uprobes,
		  struct keeper **result)
{
	guarded(keeper_destroy) struct keeper *keeper = malloc(sizeof(*keeper));
	void *shared;

	if (!keeper)
		return fail_nomem();
	*keeper = (struct keeper){ object->config->probes, .channel = -1 };
	shared = mmap(NULL, sizeof(*keeper->progress), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		return fail_nomem();
	keeper->progress = shared;
	keeper->pid = helper_fork(&keeper->channel);
	if (keeper->pid < 0)
		return fail(-keeper->pid, "cannot start the process that holds the uprobes: %m");
	if (keeper->pid == 0)
		keeper_run(object, uprobes, keeper->channel, keeper->progress);
	await_attaching(keeper);
	if (keeper->report.error)
		return fail(-keeper->report.error, "%s", keeper->report.text);
	*result = take_ptr(keeper);
	return 0;
}

const char *keeper_end_cause(struct keeper *keeper)
{
	if (!keeper->report.error)
		receive(keeper, MSG_DONTWAIT);
	return keeper->report.error ? keeper->report.text : NULL;
}

void keeper_destroy(struct keeper *keeper)
{
	if (!keeper)
		return;
	finish(keeper);
	if (keeper->progress)
		munmap(keeper->progress, sizeof(*keeper->progress));
	free(keeper);
}
