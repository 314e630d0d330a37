/* The kernel functions on which a BPF trampoline does harm, whether or not the kernel refuses. */
#pragma once

#include "util/probe/probe.h"

/* Sets no_fentry, in_trampolines and never_returns as that name, one of the site's, calls for. */
void hazards_mark(struct kernel_site *site, const char *name);
