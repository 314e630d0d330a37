/* A kernel lock, as the programs describe it to user space. */
#pragma once

#include <linux/types.h>

/* The flags of lock:contention_begin. A semaphore has none. */
#define LOCK_SPINS (1U << 0)
#define LOCK_READ (1U << 1)
#define LOCK_WRITE (1U << 2)
#define LOCK_REAL_TIME (1U << 3)
#define LOCK_PER_CPU (1U << 4)
#define LOCK_MUTEX (1U << 5)

/* ptool's own flag: it is the mmap_lock of the task that waits. */
#define LOCK_OWN_MMAP (1U << 31)

struct lock_identity {
	__u64 address; /* 0 for no lock */
	__u32 flags;
	__u32 unused;
};
