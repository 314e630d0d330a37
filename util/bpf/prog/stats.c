#include "util/bpf/prog/stats.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "util/bpf/load/support.h"

int prog_stats_enable(int *fd)
{
	if (*fd < 0)
		*fd = bpf_enable_stats(BPF_STATS_RUN_TIME);
	return *fd < 0 ? support_fail(*fd, "switch on the kernel's run-time statistics") : 0;
}

int prog_stats_read(const struct loaded_prog *prog, struct prog_stats *stats)
{
	struct bpf_prog_info info = {};
	int err;

	if (prog->fd < 0)
		return 0;
	err = bpf_obj_get_info_by_fd(prog->fd, &info, &(uint32_t){ sizeof(info) });
	if (err)
		return support_fail(err, "read the statistics of a BPF program");
	*stats = (struct prog_stats){ .runs = info.run_cnt, .time_ns = info.run_time_ns };
	return 0;
}

int prog_stats_release_if_gone(struct loaded_prog *prog, struct prog_stats *stats)
{
	uint64_t runs = stats->runs;
	int err = prog_stats_read(prog, stats);

	if (err || prog->fd < 0 || stats->runs != runs)
		return err;
	/* The kernel does not show who else holds a program, but its id goes with the last one. */
	close(prog->fd);
	prog->fd = bpf_prog_get_fd_by_id(prog->id);
	return prog->fd >= 0 || prog->fd == -ENOENT ? 0
						    : support_fail(prog->fd, "open a BPF program");
}
