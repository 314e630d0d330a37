/* One descriptor that is readable while any of several is. A set is an int; -1 is empty. */
#pragma once

#include <stdbool.h>

/* Adds fd, unless that is -1. */
int wake_set_add(int *set, int fd);
bool wake_set_is_ready(int set);
