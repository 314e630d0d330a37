/* What the keeper does. Its memory and descriptors go when it exits. */
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "util/base/error.h"
#include "util/bpf/uprobes/keeper.h"
#include "util/bpf/uprobes/links.h"
#include "util/sys/sys.h"
#include "util/uprobe/file_guard.h"

/* A probed file, and the uprobes that are in it now. */
struct kept_file {
	struct file_guard guard;
	descriptor_list links;
};

enum {
	WAIT_PTOOL,
	WAIT_LEASES,
	WAIT_FIRST_GATE
};

struct keeping {
	const struct object *object;
	const struct uprobes *uprobes;
	struct progress *progress;
	VEC(struct kept_file) files;
	struct pollfd *waits; /* in the order above */
};

static int detach(const struct keeping *keeping, int channel)
{
	const struct probe_set *probes = keeping->object->config->probes;
	const int own[] = { STDERR_FILENO, channel };
	size_t count = ARRAY_SIZE(own);
	autofree int *kept = calloc(count + probes->files.count + keeping->uprobes->batches.count,
				    sizeof(*kept));

	if (!kept)
		return fail_nomem();
	memcpy(kept, own, sizeof(own));
	vec_for_each(file, &probes->files)
		kept[count++] = elf_file_descriptor(file->elf);
	vec_for_each(batch, &keeping->uprobes->batches)
		kept[count++] = batch->first->program;
	helper_detach("ptool-uprobes", kept, count);
	return 0;
}

static int guard_files(struct keeping *keeping, int channel)
{
	const struct probe_set *probes = keeping->object->config->probes;
	struct pollfd *wait = calloc(WAIT_FIRST_GATE + probes->files.count, sizeof(*wait));
	sigset_t lease_signal;

	keeping->waits = wait;
	if (!wait)
		return fail_nomem();
	sigemptyset(&lease_signal);
	sigaddset(&lease_signal, SIGIO);
	wait[WAIT_PTOOL] = (struct pollfd){ channel, POLLIN };
	wait[WAIT_LEASES] = (struct pollfd){ signalfd(-1, &lease_signal, 0), POLLIN };
	if (wait[WAIT_LEASES].fd < 0)
		return fail(errno, "cannot watch for signals: %m");
	wait += WAIT_FIRST_GATE;
	vec_for_each(file, &probes->files) {
		struct kept_file *kept = vec_add(&keeping->files);
		int err = kept ? file_guard_open(&kept->guard, file) : -ENOMEM;

		if (err)
			return err;
		*wait++ = (struct pollfd){ kept->guard.gate, POLLIN };
	}
	return 0;
}

/* Updates every guard, and returns the first file that is changing and still guarded; or NULL. */
static struct kept_file *find_changing(struct keeping *keeping)
{
	struct kept_file *changing = NULL;

	vec_for_each(file, &keeping->files) {
		file_guard_update(&file->guard);
		if (!changing && file->guard.file && file->guard.changing)
			changing = file;
	}
	return changing;
}

/* Waits for news, for as long as poll would. Fails if the uprobes must go. */
static int watch(struct keeping *keeping, int timeout_ms)
{
	struct pollfd *waits = keeping->waits;
	struct signalfd_siginfo signal;
	const struct kept_file *changing;

	if (TEMP_FAILURE_RETRY(poll(waits, WAIT_FIRST_GATE + keeping->files.count, timeout_ms)) < 0)
		return fail(errno, "cannot watch the probed files: %m");
	if (waits[WAIT_PTOOL].revents)
		return fail(EPIPE, "the run has ended");
	if (waits[WAIT_LEASES].revents && read(waits[WAIT_LEASES].fd, &signal, sizeof(signal)) < 0)
		return fail(errno, "cannot watch the probed files: %m");
	changing = find_changing(keeping);
	if (changing)
		return fail(ESTALE, "%s was %s, so ptool removed its uprobes",
			    changing->guard.file->name,
			    changing->guard.leased ? "opened for writing" : "changed");
	return 0;
}

/* The guards are served between two batches, each of which can take the kernel a while. */
static int attach_to_file(struct keeping *keeping, struct kept_file *file)
{
	const struct uprobes *uprobes = keeping->uprobes;

	vec_for_each(batch, &uprobes->batches) {
		int err;

		if (strcmp(batch->first->path, file->guard.file->path) != 0)
			continue;
		err = watch(keeping, 0);
		if (err)
			return err;
		err = uprobe_batch_attach(keeping->object, uprobes->method, batch, &file->links);
		if (err)
			return err;
		keeping->progress->done += batch->count;
	}
	return 0;
}

static int set_up(struct keeping *keeping, int channel)
{
	int err = detach(keeping, channel);

	if (err)
		return err;
	err = guard_files(keeping, channel);
	if (err)
		return err;
	keeping->progress->total = keeping->uprobes->list.count;
	for (size_t i = 0; !err && i < keeping->files.count; i++)
		err = attach_to_file(keeping, &keeping->files.items[i]);
	return err;
}

static size_t count_links(const struct keeping *keeping)
{
	size_t count = 0;

	vec_for_each(file, &keeping->files)
		count += file->links.count;
	return count;
}

/* Those descriptors go first in the list, so that they are closed last. */
static void widen_batches(const struct keeping *keeping, struct kept_file *file)
{
	descriptor_list *links = &file->links;

	/* A file without a lease may have its new code already. */
	if (keeping->uprobes->method != UPROBES_IN_TASKS || !links->count || !file->guard.leased)
		return;
	vec_for_each(batch, &keeping->uprobes->batches) {
		autoclose int wide = -1;

		if (strcmp(batch->first->path, file->guard.file->path) == 0)
			wide = uprobe_batch_widen(keeping->object, batch);
		if (wide < 0 || !vec_add(links))
			continue;
		memmove(links->items + 1, links->items, (links->count - 1) * sizeof(*links->items));
		links->items[0] = take_fd(&wide);
	}
}

/* Each removal waits for the kernel, so a file whose writer is waiting goes before the others. */
static void remove_uprobes(struct keeping *keeping)
{
	vec_for_each(file, &keeping->files)
		widen_batches(keeping, file);
	keeping->progress->done = 0;
	keeping->progress->total = count_links(keeping) + keeping->files.count;
	vec_for_each(next, &keeping->files) {
		while (next->guard.file) {
			struct kept_file *file = find_changing(keeping) ?: next;

			if (file->links.count)
				close(file->links.items[--file->links.count]);
			else
				file_guard_close(&file->guard);
			keeping->progress->done++;
		}
	}
}

static void report(int channel, int error)
{
	struct keeper_report message = { error };

	snprintf(message.text, sizeof(message.text), "%s", error ? error_message() : "");
	send(channel, &message, sizeof(message), MSG_NOSIGNAL);
}

_Noreturn void keeper_run(const struct object *object, const struct uprobes *uprobes, int channel,
			  struct progress *progress)
{
	struct keeping keeping = { object, uprobes, progress };
	int err;

	object->skeleton->bss->keeper_pid = getpid();
	err = set_up(&keeping, channel);
	if (!err)
		report(channel, 0);
	while (!err)
		err = watch(&keeping, -1);
	/* In this order, so that ptool has the report before any call goes unseen. */
	report(channel, err);
	object->skeleton->bss->uprobes_ended = true;
	remove_uprobes(&keeping);
	_exit(0);
}
