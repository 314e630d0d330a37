/* A sample of where a task was, as recorded or as synthesised from an instruction trace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Later than every record. A sample whose time is unknown has this. */
#define TIME_LATEST UINT64_MAX

struct sample {
	uint64_t time;
	uint64_t ip;
	uint64_t count; /* of the identical samples that this one stands for */
	uint64_t period; /* of them all */
	/* As the kernel gives it: ip first, then its callers; PERF_CONTEXT_* marks are allowed. */
	const uint64_t *chain;
	uint32_t depth;
	uint32_t event; /* an index into the recording's events */
	int32_t pid, tid, cpu; /* each -1 if unknown */
	uint8_t mode; /* PERF_RECORD_MISC_KERNEL, PERF_RECORD_MISC_USER, ... */
	bool user_lasts; /* user stays valid to the end, so who holds the sample need not copy it */
	/*
	 * PERF_SAMPLE_REGS_USER and PERF_SAMPLE_STACK_USER as in the record, up to the last word of
	 * the stack that the kernel could copy; or no words.
	 */
	uint16_t user_words;
	const uint64_t *user;
};

/* Not thread-safe: callers on several threads hold a lock around add. */
struct sample_sink {
	int (*add)(struct sample_sink *sink, const struct sample *sample);
	/* What the sink tells apart, so that a source knows which samples it may merge. */
	bool wants_chains;
	uint64_t interval_ns; /* unless 0, samples in different intervals must stay apart */
	uint64_t origin_ns; /* where the first interval begins */
};
