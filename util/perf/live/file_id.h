/* The numbers by which the kernel reports a mapped file, and whether a path leads to that file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* This goes in place of the inode in a binary's identity. */
uint64_t live_file_id(uint32_t major, uint32_t minor, uint64_t inode);

bool path_has_file_id(const char *path, uint64_t id);
