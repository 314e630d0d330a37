/* Small macros that every layer uses. */
#pragma once

#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
#define container_of(ptr, type, member) ((type *)((char *)(ptr) - __builtin_offsetof(type, member)))
#define printf_like(fmt, args) __attribute__((format(printf, fmt, args)))

/* -1, 0 or 1, for qsort callbacks. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* For bsearch callbacks: -1, 0 or 1 as value is below, in or past the range [start, end). */
#define COMPARE_TO_RANGE(value, start, end) (((value) >= (end)) - ((value) < (start)))

/* A size that shrinks under "make fuzz", so that short inputs run fast and reach every limit. */
#ifdef PTOOL_FUZZING
#define SIZE_OR_FUZZED(size, fuzzed) (fuzzed)
#else
#define SIZE_OR_FUZZED(size, fuzzed) (size)
#endif
