/* Folded stacks, as flame graph tools read them: "outer;inner WEIGHT", sorted, one per line. */
#pragma once

#include <stdio.h>

#include "util/model/calltree.h"

/* In names, ';' becomes ':' and control characters '?'. Write errors stay in the stream. */
int folded_write(FILE *out, const struct calltree *tree);
