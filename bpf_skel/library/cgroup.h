/* The path of the current task's cgroup, from the top of the hierarchy that ptool sees. */
#pragma once

#include "bpf_skel/library/path.h"

struct cgroup_walk {
	struct path_walk path;
	struct text_slot *slot; /* in which each name is measured */
	struct cgroup *at;
};

static long climb_cgroups(__u32 index, struct cgroup_walk *walk)
{
	struct cgroup *cgroup = walk->at;
	struct kernfs_node *node = BPF_CORE_READ(cgroup, kn);
	long size;

	walk->at = (struct cgroup *)BPF_CORE_READ(cgroup, self.parent);
	if (!walk->at || BPF_CORE_READ(node, id) == value_settings.top_cgroup)
		return end_walk(&walk->path, 0);
	size = bpf_probe_read_kernel_str(walk->slot->text, TEXT_MAX, BPF_CORE_READ(node, name));
	return size > 0 ? prepend_name(&walk->path, BPF_CORE_READ(node, name), size - 1) : 1;
}

__noinline int expr_cgroup(struct text_slot *slot, struct path_room *room)
{
	const struct task_struct *task = (const void *)bpf_get_current_task();
	struct cgroup_walk walk = { .path = { .room = room, .start = TEXT_MAX }, .slot = slot };

	if (!slot || !room)
		return 0;
	walk.at = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	bpf_loop(PATH_STEPS_MAX, climb_cgroups, &walk, 0);
	keep_path(slot, &walk.path);
	return 0;
}
