/* A frame of a user stack, as the BPF programs record it. They include this too. */
#pragma once

#include <linux/types.h>

/* A process can be gone when its stack is read, so this names a file. Each field is a low half. */
struct file_place {
	__u32 inode;
	__u32 device; /* of the file system, in the kernel's own encoding */
	__u32 size;
	__u32 offset;
};
