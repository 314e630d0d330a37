/* Loaded BPF programs, and which of them the values of --prog mean. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/base/vec.h"

#define PROG_NAME_SIZE 128

struct loaded_prog {
	int fd; /* keeps it loaded; -1 once closed */
	uint32_t id;
	char name[PROG_NAME_SIZE]; /* in full where BTF has it; "tag:HEX" if it has none */
	char function[PROG_NAME_SIZE]; /* its main function in BTF; empty without BTF */
	uint32_t function_id; /* of that function in the program's BTF */
	char tag[2 * BPF_TAG_SIZE + 1];
	enum bpf_prog_type type;
	bool jited;
};

/* The lowest id above after; 0 if there is none. */
int loaded_prog_next(uint32_t after, uint32_t *id);

/* -ENOENT if it is gone. */
int loaded_prog_open(uint32_t id, struct loaded_prog *prog);

struct prog_choice;

/* Zeroed is empty. */
struct prog_selection {
	VEC(struct prog_choice) choices;
	bool all;
	bool open_ended; /* a program that is loaded later can match too */
};

/* Each value is one of --prog. */
int prog_selection_parse(const char *const *values, size_t count, struct prog_selection *selection);

enum prog_match {
	PROG_UNWANTED,
	PROG_AMONG_MANY, /* by "all" or a glob */
	PROG_NAMED,
};

/* Also remembers what matched, and the names that nearly did. */
enum prog_match prog_selection_match(struct prog_selection *selection,
				     const struct loaded_prog *prog);

/* Fails if some value has matched no program. */
int prog_selection_check(const struct prog_selection *selection);
void prog_selection_clear(struct prog_selection *selection);
