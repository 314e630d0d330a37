/* What the running kernel is like, as far as that decides which probes lose no calls. */
#pragma once

#include <stdbool.h>

#include "util/sys/sys.h"

struct kernel_traits {
	enum preemption preemption;
	bool preempts; /* or may: a mode that can't be learned is taken to */
	bool has_sessions; /* kprobe sessions whose returns need no pool, as from Linux 6.14 */
};

enum kernel_probe {
	KERNEL_PROBE_FENTRY,
	KERNEL_PROBE_SESSION,
	KERNEL_PROBE_KPROBE,
};

/* support_begin() has succeeded. */
struct kernel_traits kernel_traits_read(void);

/* The cheapest probe that loses no calls. */
enum kernel_probe kernel_default_probe(const struct kernel_traits *kernel);

/* For the user. */
const char *kernel_probe_name(enum kernel_probe probe);
const char *kernel_default_reason(const struct kernel_traits *kernel);
