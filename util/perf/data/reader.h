/* Reads a perf.data file, pipe or folder: its header, then its records in their order there. */
#pragma once

#include <stdio.h>

#include "util/perf/data/input.h"

/* One of the files of a folder that hold only records. */
struct part {
	struct input input;
	struct record record;
	bool holds_record; /* which has been read, and not passed on yet */
};

struct reader {
	struct recording recording; /* it grows as records are read */
	struct input input;
	struct record record;
	bool unfinished; /* the writer never completed the header */
	uint64_t unknown_records; /* records of no known event or type, which were passed over */
	/* The first damage, if damage[0] is set. */
	char damage[128];
	uint64_t damage_position;
	/* Of a folder. Its parts come after input. */
	VEC(struct part) parts;
	size_t current_part;
	uint64_t slice_end; /* the time up to which each is being read */
};

#define READER_NONE ((struct reader){ .input = INPUT_NONE })

/* Takes the descriptor over. Errors do not name the file. */
int reader_open(struct reader *reader, int fd);

/* Fills in reader->record and returns 1; or returns 0 at the end, which damage may bring early. */
int reader_next(struct reader *reader);

/* Notes damage that only the caller can see, in a record. Reading goes on. */
void reader_note_damage(struct reader *reader, const struct record *record, const char *reason);

/* Prints the remaining records, a line each. It stops at an error of out, which stays there. */
int dump_records(struct reader *reader, FILE *out);

void reader_clear(struct reader *reader);

/* Between reader.c and folder.c. folder_open gives the descriptor of the file with the header. */
int reader_next_of(struct reader *reader, struct input *input, struct record *record);
int folder_open(struct reader *reader, int folder, int *fd);
int folder_next(struct reader *reader);
