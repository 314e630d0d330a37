#include "util/pairs/syscall_names.h"

#include <seccomp.h>
#include <string.h>

#include "util/base/text.h"

static const uint32_t architectures[] = {
	[SYSCALL_NATIVE] = SCMP_ARCH_NATIVE,
#ifdef __x86_64__
	[SYSCALL_32_BIT] = SCMP_ARCH_X86,
#else
	[SYSCALL_32_BIT] = SCMP_ARCH_ARM,
#endif
	[SYSCALL_X32] = SCMP_ARCH_X32,
};

char *syscall_name(uint32_t id)
{
	uint32_t abi = id / SYSCALL_NUMBERS, number = id % SYSCALL_NUMBERS;
	uint32_t whole = abi == SYSCALL_X32 ? number | X32_SYSCALL_BIT : number;
	char *name;

	if (abi < SYSCALL_NATIVE || abi > SYSCALL_X32)
		return strdup("(other syscalls)");
	name = seccomp_syscall_resolve_num_arch(architectures[abi], (int)whole);
	return name ?: text_format("syscall_%u", number);
}
