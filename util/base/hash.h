/* FNV-1a, for the keys of a struct map. A hash starts at HASH_START and takes one value a step. */
#pragma once

#include <stdint.h>

#define HASH_START 0xcbf29ce484222325ULL

static inline uint64_t hash_number(uint64_t hash, uint64_t number)
{
	return (hash ^ number) * 0x100000001b3ULL;
}

static inline uint64_t hash_text(uint64_t hash, const char *text)
{
	for (; *text; text++)
		hash = hash_number(hash, (unsigned char)*text);
	return hash;
}
