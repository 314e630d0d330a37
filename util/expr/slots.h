/* What generated code, the BPF functions that it calls and user space agree on. */
#pragma once

#include "util/model/shared.h"

#define TEXT_MAX 256 /* bytes that are kept of a string or a path */

/* In a slot's state. It is 0 if the value could not be read. */
#define SLOT_READ 0x1
#define SLOT_TEXT 0x2
#define SLOT_CUT_END 0x4
#define SLOT_CUT_START 0x8
#define SLOT_DELETED 0x10

union slot_header {
	struct {
		__u16 state;
		__u16 length; /* of a text */
		__u32 pid; /* whose address a number is, if it is to be named as a user symbol */
	};
	__u64 word;
};

/* A call's block of values is a row of slots. */
struct number_slot {
	union slot_header header;
	__u64 number;
};

struct text_slot {
	union slot_header header;
	/* At least a word of zeros follows the text, so that it can be compared in whole words. */
	union {
		char text[TEXT_MAX + 2 * sizeof(__u64)];
		__u64 words[TEXT_MAX / sizeof(__u64) + 2];
	};
};

/* A path is built backwards from the middle. The verifier wants room for any name at any place. */
struct path_room {
	char bytes[2 * TEXT_MAX + sizeof(__u64)];
};

#define VALUES_SIZE_MAX 8192

/* The first part of a block, with the terms of --by and --show, is never larger. */
#define VALUES_KEPT_MAX 3456

/*
 * A group's id has 16 bytes. Small numbers lie in it side by side, and a byte has a bit for each
 * one that was read. Otherwise its first word is a hash of the slots. Its last two bytes are left
 * alone.
 */
#define GROUP_PACKED_BYTES 13
#define GROUP_READ_BITS_AT 13

/*
 * A glob as an automaton. Bit n of its state is set if the text so far can match the pattern's
 * first n characters other than stars.
 */
struct glob_table {
	__u64 accepts[256]; /* the states that each byte can lead to */
	__u64 loops; /* the states that a star follows */
	__u64 final;
};

/* When generated code runs. */
enum stage {
	STAGE_ENTRY,
	STAGE_END,
	STAGE_KEY_AT_ENTRY,
	STAGE_KEY_AT_END,
	STAGES
};
