/*
 * Samples of cycles and instructions, synthesised from an Intel PT trace. The reader of perf.data
 * describes the recording while it passes over the file, then has it decoded. This is the only
 * header of the folder that others include.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What --itrace asks for. */
struct itrace_options {
	bool cycles;
	bool instructions;
	bool approximate;
	bool show_errors;
	unsigned int chain_depth; /* 0 for no call chains */
	enum {
		ITRACE_NS,
		ITRACE_TICKS,
		ITRACE_INSTRUCTIONS
	} unit;
	uint64_t interval; /* 0 for every instruction */
};

/* Parses perf's letters. NULL or "" gives the default: both events, every 100 us. */
int itrace_parse(const char *text, struct itrace_options *options);

/* One PERF_RECORD_AUXTRACE. */
struct intel_pt_data {
	uint64_t file_offset; /* of the trace bytes, which follow the record */
	uint64_t size;
	uint64_t aux_offset;
	uint64_t reference;
	uint32_t index;
	int32_t tid;
	int32_t cpu;
};

/* From time_ns on, the CPU runs this task: a switch record, or PERF_RECORD_ITRACE_START. */
struct intel_pt_switch {
	uint64_t time_ns;
	int32_t cpu;
	int32_t pid;
	int32_t tid;
};

/* The time of everything in a trace without timestamps: the state at the end of the recording. */
#define INTEL_PT_NO_TIME UINT64_MAX

/* A mapping of executable memory. What it points to lives until the decoding ends. */
struct intel_pt_code {
	uint64_t start;
	uint64_t end;
	uint64_t
		from_ns; /* the same question gets this answer from from_ns until before until_ns */
	uint64_t until_ns;
	const char *name; /* the file's path, for messages */
	const uint8_t *bytes; /* the code at start; NULL if the file is missing or has changed */
	uint64_t size; /* of bytes, which may end before the mapping does */
};

enum intel_pt_event {
	INTEL_PT_CYCLES,
	INTEL_PT_INSTRUCTIONS,
	INTEL_PT_EVENTS
};

/* The sum of samples that differ in nothing but period and time. */
struct intel_pt_samples {
	enum intel_pt_event event;
	int32_t pid;
	int32_t tid;
	int32_t cpu; /* -1 in a per-thread trace */
	uint64_t time_ns; /* at which find_code() gives the mapping that ip was in */
	uint64_t ip;
	const uint64_t *chain; /* return addresses, innermost first, without ip */
	size_t chain_length;
	uint64_t count;
	uint64_t period;
};

/* What the decoder asks of its caller. Calls come from several threads, but never two at once. */
struct intel_pt_client {
	void *context;

	/* The process that a thread belongs to, or tid itself if that is unknown. */
	int32_t (*find_process)(void *context, int32_t tid);

	/*
	 * The mapping that holds address in the process (or the kernel) at time_ns; failing that
	 * the first that does later, because the trace's clock lags. False if there is none.
	 */
	bool (*find_code)(void *context, int32_t pid, uint64_t time_ns, uint64_t address,
			  struct intel_pt_code *code);

	/* Called about once per distinct address and task, in no order. A failure ends decoding. */
	int (*add_samples)(void *context, const struct intel_pt_samples *samples);

	/* If not 0, no sum spans a time slice_origin_ns + N * slice_ns. */
	uint64_t slice_origin_ns;
	uint64_t slice_ns;
};

/* What the decoding met. */
struct intel_pt_account {
	uint64_t trace_bytes;
	uint64_t skipped_bytes; /* passed over between an error and the next sync point */
	uint64_t skipped_cycles; /* in those bytes */
	uint64_t instructions;
	uint64_t overflows; /* of the processor's own buffer */
	uint64_t gaps; /* where the AUX area was full */
	uint64_t errors; /* missing code included */
	const char *const *missing; /* the names of the binaries that were needed, sorted */
	size_t missing_count;
};

struct intel_pt;

/* From the words of PERF_RECORD_AUXTRACE_INFO that follow its type, which must be 1. */
int intel_pt_create(const uint64_t *info, size_t words, struct intel_pt **trace);
void intel_pt_destroy(struct intel_pt *trace);

/* Offers an event attribute. True if it is the PT event, whose configuration is then kept. */
bool intel_pt_add_event(struct intel_pt *trace, uint32_t type, uint64_t config);

int intel_pt_add_data(struct intel_pt *trace, const struct intel_pt_data *data);

/* In any order. */
int intel_pt_add_switch(struct intel_pt *trace, const struct intel_pt_switch *change);

/*
 * Decodes the data, which it reads from fd with pread(), and tells the user on stderr what it had
 * to skip. Damage in the trace is no failure. The account lives as long as the trace.
 */
int intel_pt_decode(struct intel_pt *trace, int fd, const struct itrace_options *options,
		    const struct intel_pt_client *client, struct intel_pt_account *account);
