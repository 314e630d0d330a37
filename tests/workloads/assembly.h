/* For the functions that a test needs in assembly. */
#pragma once

#define FUNCTION(name, body)                                                                       \
	".text\n.globl " name "\n.type " name ", %function\n" name ":\n.cfi_startproc\n" body "\n" \
	".cfi_endproc\n.size " name ", . - " name "\n"
