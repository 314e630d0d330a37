/*
 * Writes a perf.data. After each flush the file is complete up to that record, so whatever ends
 * the writer leaves one that can be reported. Pipes and devices get pipe mode.
 */
#pragma once

#include <sys/uio.h>

#include "util/base/scope.h"
#include "util/perf/data/write_features.h"

/* What every event's sample_type holds. IDENTIFIER is in all of them too, or in none. */
#define DATAFILE_SAMPLE_TYPE (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

/* The end of a record of one of the kernel's types. Without IDENTIFIER it stops before id. */
struct record_trailer {
	uint32_t pid, tid;
	uint64_t time;
	uint32_t cpu, reserved;
	uint64_t id;
};

struct datafile;

/*
 * Changes no file yet. "-" is stdout: the writer takes it over, and whatever else is printed there
 * goes to stderr. path and command_line must outlive the file.
 */
int datafile_open(const char *path, char *const *command_line, struct datafile **file);

/* Starts the file under a name of its own. The events must outlive it. */
int datafile_begin(struct datafile *file, const struct written_event *events, size_t count);

/* Flushes. Only if that succeeds does the file get its name, and an earlier one become NAME.old. */
int datafile_publish(struct datafile *file);

/* The next three append a record. An error shows at the next flush, and ends all writing. */
void datafile_add(struct datafile *file, const struct perf_event_header *record);

/*
 * Completes a record from its first size bytes, text (or NULL) and, for the kernel's types, a
 * trailer. NULL gives a trailer of zeros: the record then holds from before the recording.
 */
void datafile_compose(struct datafile *file, const void *start, size_t size, const char *text,
		      const struct record_trailer *trailer);

/* A piece of an AUX trace, in two parts. Of the record, the header and size are filled in. */
void datafile_add_trace(struct datafile *file, struct record_auxtrace record,
			const struct iovec parts[2]);

/* As feature_note_module. The symbols are written at the end of a file, and never to a pipe. */
int datafile_add_module(struct datafile *file, const char *name, const struct build_id *id,
			struct symtab *symbols);

/* Says that every ring has been drained once, which lets a reader sort what came before. */
void datafile_end_round(struct datafile *file);

/* -EPIPE means that the reader went away. */
int datafile_flush(struct datafile *file);

/* Flushes, and appends the features, whose absence tells a reader that the writer was cut off. */
int datafile_finish(struct datafile *file);

/* NULL for a pipe or a device. */
const char *datafile_path(const struct datafile *file);

/* The bytes written so far. */
uint64_t datafile_size(const struct datafile *file);

void datafile_close(struct datafile *file);
DEFINE_GUARD(datafile_close, struct datafile *)
