/* What can interrupt the decoding of a stream. Its steps return 0, a snag or a negative errno. */
#pragma once

enum snag {
	SNAG_END = 1,
	SNAG_GAP,
	SNAG_OVERFLOW,
	SNAG_BAD_PACKET,
	SNAG_MISPLACED_PACKET,
	SNAG_NO_CODE,
	SNAG_UNKNOWN_CALLER,
	SNAG_BAD_INSTRUCTION,
	SNAG_ENDLESS_LOOP,
	SNAG_MISMATCH,
};
