/* Finds a recorded binary on this machine, and makes sure that it is the same one. */
#pragma once

#include "util/perf/data/binary.h"

/* Sets either its source of symbols or its problem. Only the first call does anything. */
void binary_open(struct binary *binary);
