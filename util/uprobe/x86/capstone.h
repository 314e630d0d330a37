/*
 * Capstone, loaded when a user function is first decoded. If it were linked, every start of ptool
 * would relocate the megabytes of tables that it has for all its processors.
 */
#pragma once

#include <capstone/capstone.h>

#if CS_API_MAJOR < 5
#define X86_INS_UD1 X86_INS_UD2B
#endif

#define CAPSTONE_FUNCTIONS(each)                                                            \
	each(cs_open) each(cs_option) each(cs_strerror) each(cs_malloc) each(cs_insn_group) \
		each(cs_regs_access) each(cs_disasm_iter)
#define CAPSTONE_POINTER(name) typeof(name) *(name);

/* Usable once capstone_load has succeeded. */
extern struct capstone {
	CAPSTONE_FUNCTIONS(CAPSTONE_POINTER)
} capstone;

int capstone_load(void);
