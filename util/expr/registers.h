/* Where this machine's calling conventions put arguments, as offsets in a probe's registers. */
#pragma once

#include <stdint.h>

#include "util/expr/scope.h"

#define WORD_SIZE 8U

/* Integers and pointers after so many go on the stack. */
#ifdef __x86_64__
#define ARGUMENT_REGISTERS 6U
#else
#define ARGUMENT_REGISTERS 8U
#endif

/* arg1 up to this one exist even where nothing describes the function. */
#define PLAIN_ARGUMENTS 6U

/* At the entry: the register or stack slot of this number, from 0. */
struct value_location location_of_argument(unsigned int slot);

/* The same for Go, where only the first PLAIN_ARGUMENTS are known. */
struct value_location location_of_go_argument(unsigned int slot);

/* At the entry. */
struct value_location location_of_return_address(void);

/* At the return. */
struct value_location location_of_result(void);
struct value_location location_of_instruction(void);

/* By its number in DWARF. False if it is no general register. */
bool location_of_register(unsigned int number, struct value_location *location);

/* Whether a result of this type makes the caller pass an address as the first argument. */
bool result_takes_register(const struct type *result);
