/* The result of "diff". Write errors stay in the stream. */
#pragma once

#include <stdio.h>

#include "util/stats/gate.h"

int diff_write_text(FILE *out, const struct comparison *comparison, const struct gate *gate,
		    bool colour);
int diff_write_json(FILE *out, const struct comparison *comparison, const struct gate *gate);
