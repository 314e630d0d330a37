/* What the files behind binary.h share. Each opener fails with the reason as its message. */
#pragma once

#include "util/perf/machine/binary.h"

/* The error if another build is in the binary's place. */
#define CHANGED ESTALE

/* The build id of the binary's own record, or else the one that the file lists for its path. */
struct build_id binary_recorded_id(const struct binary *binary);
int check_build_id(const struct build_id *recorded, const struct build_id *found);

/* Whether the recording's host name and release, as far as it has them, are this machine's. */
bool recorded_here(const struct recording *recording);
bool recorded_since_boot(const struct recording *recording);

/* Opens perf's copy of that part of the build, as build_cache_path names it. False if none. */
bool binary_open_cached(struct binary *binary, const char *part);

int binary_open_file(struct binary *binary);
int binary_open_kernel(struct binary *binary);
int binary_open_module(struct binary *binary);

/* A copy of the recorded error, which lasts as long as the recording. */
const char *binaries_keep_message(struct binaries *binaries);

/*
 * Reads the /tmp/perf-PID.map of a process. pid is as ptool sees it; the process may be in a
 * container. *map is NULL if it has none.
 */
int jit_map_open(pid_t pid, struct jit_map **map);
void jit_map_close(struct jit_map *map);

/* The newest symbol that covers address, or NULL. */
const struct symbol *jit_map_find(const struct jit_map *map, uint64_t address);
