#include "util/probe/clones.h"

#include <string.h>

#include "util/base/macros.h"
#include "util/base/text.h"

#define COLD ".cold"
#define SPLIT ".part."

bool is_cold_part(const char *symbol)
{
	return text_ends_with(symbol, COLD) || strstr(symbol, COLD ".");
}

bool is_split_part(const char *symbol)
{
	return strstr(symbol, SPLIT);
}

/* A name in the kernel has no dot of its own, unless it starts with one. */
size_t kernel_name_length(const char *symbol)
{
	return *symbol ? strchrnul(symbol + 1, '.') - symbol : 0;
}

/* Rust has dots within its names, and writes "::" as "..", so only the known suffixes count. */
size_t user_name_length(const char *symbol)
{
	static const char *const suffixes[] = {
		"@",	  SPLIT,	".isra.",      ".constprop.", COLD,
		".llvm.", ".lto_priv.", ".localalias", ".abi0",
	};
	size_t length = strlen(symbol);

	if (!strpbrk(symbol, ".@"))
		return length;
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *suffix = memmem(symbol, length, suffixes[i], strlen(suffixes[i]));

		/* Go has names such as main.coldStart. */
		if (suffix && text_starts_with(suffix, COLD) && !is_cold_part(symbol))
			continue;
		if (suffix && suffix > symbol && suffix[-1] != '.')
			length = suffix - symbol;
	}
	return length;
}
