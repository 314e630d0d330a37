/* What the BPF engines share: libbpf's log, the errors of loading, and a barrier. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Fails unless this user may load tracing programs and the kernel has BTF. Routes libbpf's log. */
int support_begin(void);

/* Records why "cannot WHAT" for an error of libbpf's, with the remedy, and returns the error. */
int support_fail(int err, const char *what);

/* Returns once every non-sleepable BPF program that was running has ended. */
int support_wait_for_programs(void);

/* Reads an element of an array map. If clear_size, its size, is not 0, zeroes it in the map. */
int support_take_element(int map, uint32_t key, void *value, size_t clear_size);
