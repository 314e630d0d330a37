/* Hashes, for the keys of a struct map and the slots of other tables. */
#pragma once

#include <stdint.h>

/* 2^64 over the golden ratio. The top bits of a product with it are spread evenly. */
#define HASH_SPREAD 0x9e3779b97f4a7c15ULL

/* FNV-1a. A hash starts at HASH_START and takes one value a step. */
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

/* Folds one more word into a key that stands for several. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
	return (hash ^ hash >> 29 ^ word) * HASH_SPREAD;
}
