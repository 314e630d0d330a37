/* What series are called where people read them. */
#pragma once

#include "util/model/result.h"

/* "vfs_read", "vfs_read [pid 12 dd]". Printable and malloc'ed; or NULL with the error recorded. */
char *label_series(const struct series *series);
