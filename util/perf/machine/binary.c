/* The table of the binaries that a recording names. */
#include "util/perf/machine/binary_private.h"

#include <string.h>
#include <sys/mman.h>

#include "util/base/error.h"
#include "util/base/text.h"

/* "/lib/modules/6.1/kernel/snd-hda.ko.xz" is "[snd_hda]". */
static char *module_name(const char *base)
{
	const char *end = strstr(base, ".ko") ?: strchr(base, '\0');
	char *name;

	if (*base == '[')
		name = strdup(base);
	else
		name = text_format("[%.*s]", (int)(end - base), base);
	for (char *p = name; p && (p = strchr(p, '-'));)
		*p = '_';
	return name;
}

static char *short_name(const struct binary_identity *identity)
{
	const char *base = basename(identity->path);

	switch (identity->kind) {
	case BINARY_KERNEL:
		return strdup(PERFDATA_KERNEL_NAME);
	case BINARY_MODULE:
		return module_name(base);
	case BINARY_JIT:
		return text_format("[JIT] tid %ld", strtol(base + strlen("perf-"), NULL, 10));
	default:
		return strdup(*base ? base : identity->path);
	}
}

static bool same_identity(const struct binary_identity *a, const struct binary_identity *b)
{
	return a->path == b->path && a->kind == b->kind && a->inode == b->inode &&
	       a->device == b->device && a->anchor == b->anchor &&
	       !memcmp(&a->build_id, &b->build_id, sizeof(a->build_id));
}

static uint64_t hash_identity(const struct binary_identity *identity)
{
	uint64_t hash = (uintptr_t)identity->path ^ (identity->inode + identity->anchor) << 24;

	for (size_t i = 0; i < identity->build_id.size; i++)
		hash = hash_number(hash, identity->build_id.bytes[i]);
	return hash;
}

struct binary *binaries_get(struct binaries *binaries, const struct binary_identity *identity)
{
	struct intern_pool *strings = &binaries->recording->strings;
	struct binary_identity wanted = *identity;
	autofree char *name = NULL;
	struct binary *binary;
	uint64_t key;

	wanted.path = intern(strings, identity->path);
	if (!wanted.path)
		return NULL;
	for (key = hash_identity(&wanted); (binary = map_get(&binaries->by_hash, key)); key++) {
		if (same_identity(&binary->identity, &wanted))
			return binary;
	}
	name = short_name(&wanted);
	binary = calloc(1, sizeof(*binary));
	if (!name || !binary || !(binary->name = intern(strings, name)) ||
	    map_put(&binaries->by_hash, key, binary)) {
		free(binary);
		fail_nomem();
		return NULL;
	}
	binary->identity = wanted;
	binary->owner = binaries;
	return binary;
}

static void binary_destroy(void *value)
{
	struct binary *binary = value;

	elf_file_close(binary->elf);
	if (binary->image)
		munmap(binary->image, binary->image_size);
	jit_map_close(binary->jit_map);
	lazy_kallsyms_close(binary->cached_kallsyms);
	map_clear(&binary->names, NULL);
	free(binary);
}

void binaries_clear(struct binaries *binaries)
{
	map_clear(&binaries->by_hash, binary_destroy);
	lazy_kallsyms_close(take_ptr(binaries->kallsyms));
	roots_clear(&binaries->roots);
	binaries->roots_listed = false;
}

const char *binary_path(const struct binary *binary)
{
	return binary->identity.path;
}
