/*
 * What all BPF work shares: the first checks, libbpf's log, the errors of loading, and a barrier.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bpf_program;

/*
 * Fails unless this user may load tracing programs, and with -EOPNOTSUPP unless the kernel has BTF,
 * is new enough and is not in lockdown. It loads nothing. Routes libbpf's log.
 */
int support_begin(void);

/* Records why "cannot WHAT" for an error of libbpf's, with the remedy, and returns the error. */
int support_fail(int err, const char *what);

/* Returns once every non-sleepable BPF program that was running has ended. */
int support_wait_for_programs(void);

/* Runs a raw_tp program once, in this task. Returns its result, or a negative errno. */
int support_run(const struct bpf_program *program, const uint64_t *arguments, size_t count);

/* Probes are perf events, which can need more than the capabilities that load a program. */
const char *link_remedy(int error, const char *otherwise);
