/* The path of a file, as its task would see it in /proc/self/fd. The kernel's own takes locks. */
#pragma once

#include <linux/magic.h>

#include "bpf_skel/library/text.h"

/* Names and mounts on the way up. Each name takes at least two bytes. */
#define PATH_STEPS_MAX 1024

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct file_system_type___path {
	const char *name;
};

struct super_block___path {
	struct file_system_type___path *s_type;
	unsigned long s_magic;
};

struct dentry_operations___path {
	void *d_dname;
};

struct dentry___path {
	struct {
		void *pprev;
	} d_hash;
	struct dentry___path *d_parent;
	struct {
		__u32 len;
		const char *name;
	} d_name;
	struct inode *d_inode;
	const struct dentry_operations___path *d_op;
	struct super_block___path *d_sb;
};

struct vfsmount___path {
	struct dentry___path *mnt_root;
};

struct mount___path {
	struct mount___path *mnt_parent;
	struct dentry___path *mnt_mountpoint;
	struct vfsmount___path mnt;
};

struct path___path {
	struct vfsmount___path *mnt;
	struct dentry___path *dentry;
};

struct fs_struct___path {
	struct path___path root;
};

struct task_struct___path {
	struct fs_struct___path *fs;
};

#pragma clang attribute pop

/* A place in the tree of files. A bare dentry has no mount. */
struct tree_location {
	struct dentry___path *dentry;
	struct mount___path *mount;
};

struct path_walk {
	struct path_room *room;
	struct tree_location at;
	struct tree_location root;
	__u32 start; /* of the path so far, which ends at TEXT_MAX */
	__u16 marks;
	bool is_done;
};

shared_inline struct tree_location location_of_path(const struct path___path *path)
{
	void *mount = BPF_CORE_READ(path, mnt);

	return (struct tree_location){
		BPF_CORE_READ(path, dentry),
		mount ? mount - bpf_core_field_offset(struct mount___path, mnt) : NULL
	};
}

shared_inline long end_walk(struct path_walk *walk, __u16 marks)
{
	walk->marks |= marks;
	walk->is_done = true;
	return 1;
}

/* Puts "/NAME" before the path so far, or as much of its end as fits. */
shared_inline long prepend_name(struct path_walk *walk, const char *name, __u64 whole)
{
	__u64 start = walk->start;
	__u64 length = whole < start ? whole : start;

	start -= length;
	barrier_var(start);
	barrier_var(length);
	if (start > TEXT_MAX || length > TEXT_MAX ||
	    bpf_probe_read_kernel(&walk->room->bytes[start], length, name + whole - length))
		return 1;
	walk->start = start;
	start--;
	barrier_var(start);
	if (start >= TEXT_MAX)
		return end_walk(walk, SLOT_CUT_START);
	walk->room->bytes[start] = '/';
	walk->start = start;
	return 0;
}

/* Moves the path to the slot, if the walk has come to its end. */
shared_inline void keep_path(struct text_slot *slot, struct path_walk *walk)
{
	__u64 length;

	if (walk->start == TEXT_MAX)
		walk->room->bytes[--walk->start % TEXT_MAX] = '/';
	length = TEXT_MAX - walk->start;
	barrier_var(length);
	if (walk->is_done && length <= TEXT_MAX &&
	    !bpf_probe_read_kernel(slot->text, length, walk->room->bytes + TEXT_MAX - length))
		text_close(slot, length, walk->marks);
}

static long climb(__u32 index, struct path_walk *walk)
{
	struct dentry___path *dentry = walk->at.dentry;
	struct mount___path *mount = walk->at.mount;

	if (dentry == walk->root.dentry && mount == walk->root.mount)
		return end_walk(walk, 0);
	if (mount && dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		walk->at.dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		walk->at.mount = BPF_CORE_READ(mount, mnt_parent);
		return walk->at.mount == mount ? end_walk(walk, 0) : 0;
	}
	walk->at.dentry = BPF_CORE_READ(dentry, d_parent);
	if (!walk->at.dentry)
		return 1;
	if (walk->at.dentry == dentry)
		return end_walk(walk, 0);
	return prepend_name(walk, BPF_CORE_READ(dentry, d_name.name),
			    BPF_CORE_READ(dentry, d_name.len));
}

/* A pipe, a socket or the like, which is in no folder. */
static __noinline void name_pseudo_file(struct text_slot *slot, struct dentry___path *dentry)
{
	__u64 inode = BPF_CORE_READ(dentry, d_inode, i_ino),
	      magic = BPF_CORE_READ(dentry, d_sb, s_magic);
	const char *name = BPF_CORE_READ(dentry, d_name.name);
	bool is_memory = magic == TMPFS_MAGIC || magic == HUGETLBFS_MAGIC;
	long size;

	if (magic == PIPEFS_MAGIC)
		size = BPF_SNPRINTF(slot->text, TEXT_MAX, "pipe:[%llu]", inode);
	else if (magic == SOCKFS_MAGIC)
		size = BPF_SNPRINTF(slot->text, TEXT_MAX, "socket:[%llu]", inode);
	else if (magic == ANON_INODE_FS_MAGIC)
		size = BPF_SNPRINTF(slot->text, TEXT_MAX, "anon_inode:%s", name);
	else if (is_memory)
		size = BPF_SNPRINTF(slot->text, TEXT_MAX, "/%s", name);
	else
		size = BPF_SNPRINTF(slot->text, TEXT_MAX, "%s:[%llu]",
				    BPF_CORE_READ(dentry, d_sb, s_type, name), inode);
	if (size > TEXT_MAX)
		text_close(slot, TEXT_MAX - 1, SLOT_CUT_END);
	else if (size > 0)
		text_close(slot, size - 1, is_memory ? SLOT_DELETED : 0);
}

static __noinline void name_file(struct text_slot *slot, struct path_walk *walk)
{
	const struct task_struct___path *task = (const void *)bpf_get_current_task();
	const struct fs_struct___path *folders = BPF_CORE_READ(task, fs);

	if (folders)
		walk->root = location_of_path(__builtin_preserve_access_index(&folders->root));
	bpf_loop(PATH_STEPS_MAX, climb, walk, 0);
	keep_path(slot, walk);
}

/* address is that of a struct path, or of a dentry. The slot stays empty if it can't be read. */
__noinline int expr_path(struct text_slot *slot, struct path_room *room, __u64 address,
			 __u64 is_dentry)
{
	struct path_walk walk = { .room = room, .at.dentry = (void *)address, .start = TEXT_MAX };
	struct dentry___path *dentry;
	struct mount___path *mount;
	bool has_parent;

	if (!is_dentry)
		walk.at = location_of_path((const void *)address);
	dentry = walk.at.dentry;
	mount = walk.at.mount;
	if (!slot || !room || !dentry)
		return 0;
	has_parent = BPF_CORE_READ(dentry, d_parent) != dentry;
	if (BPF_CORE_READ(dentry, d_op, d_dname) &&
	    (has_parent || dentry != BPF_CORE_READ(mount, mnt.mnt_root))) {
		name_pseudo_file(slot, dentry);
		return 0;
	}
	/*
	 * A deleted name is not in the kernel's hash table. Nor is one that is being looked up, but
	 * that has no inode yet.
	 */
	if (has_parent && !BPF_CORE_READ(dentry, d_hash.pprev) && BPF_CORE_READ(dentry, d_inode))
		walk.marks = SLOT_DELETED;
	name_file(slot, &walk);
	return 0;
}
