/* "ptool profile --prog": what BPF programs cost. cmd/profile.c hands such runs over. */
#pragma once

#include "cmd/options.h"
#include "util/bpf/prog.h"
#include "util/perf/counters/counter.h"

/* Zeroed is empty. */
struct profile_prog_options {
	prog_selectors programs; /* empty without --prog */
	counter_list metrics;
};

/* --prog and -e; it refuses -e without --prog. Its input: struct profile_prog_options. */
extern const struct argp profile_prog_argp;

/*
 * Measures, and writes the result. It sets run's name, deliver and context. Returns an error for
 * run_exit_status.
 */
int profile_prog(struct profile_prog_options *options, struct run *run,
		 const struct output_options *output);
void profile_prog_options_clear(struct profile_prog_options *options);
