/*
 * The /tmp/perf-PID.map in which a process names the code that it generates. Lines are only ever
 * added, so of those that cover an address the last is the newest.
 */
#pragma once

#include "util/symbols/symtab.h"

struct jit_map;

/* pid is as ptool sees it; the process may be in a container. *map is NULL if it has none. */
int jit_map_open(pid_t pid, struct jit_map **map);
void jit_map_close(struct jit_map *map);

/* The newest symbol that covers address, or NULL. */
const struct symbol *jit_map_find(const struct jit_map *map, uint64_t address);
