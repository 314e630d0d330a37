// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0
/* The call tracker: its core, and a file for each kind of call. A run loads only what it needs. */
#include "bpf_skel/bpf_programs.h"
#include "bpf_skel/core/lifetime.h"
#include "bpf_skel/core/open_calls.h"
#include "bpf_skel/kernel_functions.h"
#include "bpf_skel/pairs/block.h"
#include "bpf_skel/pairs/locks.h"
#include "bpf_skel/pairs/runqueue.h"
#include "bpf_skel/pairs/syscalls.h"
#include "bpf_skel/pairs/usdt.h"
#include "bpf_skel/library/library.h"
#include "bpf_skel/task_snapshots.h"
#include "bpf_skel/user_functions.h"
#include "bpf_skel/why/interrupts.h"
#include "bpf_skel/why/lock_waits.h"
#include "bpf_skel/why/samples.h"
#include "bpf_skel/why/scheduler.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";
