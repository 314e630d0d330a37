/* The names of system calls, for each of the ways in which this machine's tasks can number them. */
#pragma once

#include <stdint.h>

#include "util/model/syscall_number.h"

/*
 * The malloc'ed name for a syscall_id(); NULL if memory ran out. A call that libseccomp does not
 * know is "syscall_NUMBER".
 */
char *syscall_name(uint32_t id);
