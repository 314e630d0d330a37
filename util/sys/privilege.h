/* What the kernel lets this process do and see. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>

/* Whether a capability, such as CAP_BPF, is in effect. */
bool capability_held(int capability);

/* Fails, with -EOPNOTSUPP, if lockdown forbids tracing. Its integrity level does not. */
int lockdown_check(void);

/* Opens a file of debugfs for reading, mounted or not. -1 if there is none that we may read. */
int debugfs_open(const char *file);
