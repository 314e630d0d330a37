/* Sizes that shrink under "make fuzz", so that short inputs run fast and reach every limit. */
#pragma once

#ifdef PTOOL_FUZZING
#define SIZE_OR_FUZZED(size, fuzzed) (fuzzed)
#else
#define SIZE_OR_FUZZED(size, fuzzed) (size)
#endif
