/* A latency result in Prometheus's text format, for node_exporter's textfile collector. */
#pragma once

#include <stdio.h>

#include "util/model/result.h"

/* totals has no two series of the same thing. Write errors stay in the stream. */
int prometheus_write(FILE *out, const struct result *totals);
