/* What can be learned of a kernel lock when a task begins to wait for it. */
#pragma once

#include "bpf_skel/core/kernel_types.h"
#include "bpf_skel/core/lock_identity.h"

/* The low bits of a lock's owner are flags. */
#define OWNER_FLAGS 7UL
#define OWNER_IS_A_READER 1UL

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct mutex {
	struct {
		long counter;
	} owner;
};

struct rw_semaphore {
	struct {
		long counter;
	} owner;
};

struct rt_mutex_base {
	struct task_struct *owner;
};

struct mm_struct___locks {
	struct rw_semaphore mmap_lock;
};

struct bpf_ringbuf {
	__u64 mask;
	int nr_pages;
};

#pragma clang attribute pop

#define SMALLEST_PAGE 4096ULL

/* Beside its data, a ring has so many pages for its header and its two positions. */
#define RING_HEADER_PAGES 3

/*
 * Whether it is the spinlock of a BPF ring buffer, which lies in the ring's first page. A wait for
 * one ends with it held. If that made a program reserve room, two CPUs could wait for each other.
 */
shared_inline bool is_ring_lock(__u64 address, __u32 flags)
{
	const struct bpf_ringbuf *ring = (void *)(address & -SMALLEST_PAGE);
	__u64 size, data_pages;

	if (flags != LOCK_SPINS)
		return false;
	size = BPF_CORE_READ(ring, mask) + 1;
	if (size < SMALLEST_PAGE || (size & (size - 1)))
		return false;
	data_pages = BPF_CORE_READ(ring, nr_pages) - RING_HEADER_PAGES;
	return data_pages && data_pages <= size / SMALLEST_PAGE && !(data_pages & (data_pages - 1));
}

shared_inline struct lock_identity identify_lock(__u64 address, __u32 flags)
{
	__u64 memory = memory_of(bpf_get_current_task_btf());

	if (address == memory + bpf_core_field_offset(struct mm_struct___locks, mmap_lock))
		flags |= LOCK_OWN_MMAP;
	return (struct lock_identity){ .address = address, .flags = flags };
}

/*
 * The task that holds the lock, to be read with BPF_CORE_READ(); or NULL. Spinlocks and semaphores
 * do not record one. Of its readers, a lock knows only one that has held it at some time.
 */
shared_inline struct task_struct *lock_holder(struct lock_identity lock)
{
	__u32 kind = lock.flags & ~LOCK_OWN_MMAP;
	struct rw_semaphore *semaphore = (void *)lock.address;
	struct rt_mutex_base *real_time = (void *)lock.address;
	struct mutex *mutex = (void *)lock.address;
	__u64 owner = 0;

	if (kind == LOCK_REAL_TIME) {
		owner = (__u64)BPF_CORE_READ(real_time, owner);
	} else if ((kind & LOCK_MUTEX) && bpf_core_field_exists(mutex->owner)) {
		owner = BPF_CORE_READ(mutex, owner.counter);
	} else if ((kind == LOCK_READ || kind == LOCK_WRITE) &&
		   bpf_core_field_exists(semaphore->owner)) {
		owner = BPF_CORE_READ(semaphore, owner.counter);
		if (owner & OWNER_IS_A_READER)
			return NULL;
	}
	return (struct task_struct *)(owner & ~OWNER_FLAGS);
}
