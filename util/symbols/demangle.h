/* C++ and Rust names as people write them. */
#pragma once

#include <stdbool.h>

/*
 * A malloc'ed "ns::f", as perf shows it, or "ns::f(int)" with parameters. "@plt" is kept.
 * NULL if the name is not mangled.
 */
char *demangle(const char *name, bool parameters);
