#include "util/perf/machine/mapping.h"

#include <string.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include "util/base/macros.h"
#include "util/base/text.h"

static bool is_anonymous(const char *path)
{
	static const char *const starts[] = { "//anon", "/dev/zero", "/anon_hugepage",
					      "/SYSV",	"[stack",    "[heap]" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (text_starts_with(path, starts[i]))
			return true;
	}
	return false;
}

static void classify_kernel(struct binary_identity *identity, struct mapping *mapping)
{
	if (!text_starts_with(identity->path, "[kernel.kallsyms")) {
		identity->kind = BINARY_MODULE;
		mapping->offset = 0;
		/* perf also lists the entry trampolines, which are copies of other code. */
		if (!strchr("/[", *identity->path))
			mapping->end = mapping->start;
		return;
	}
	identity->kind = BINARY_KERNEL;
	identity->anchor = mapping->offset;
	mapping->offset = mapping->start;
	/* The recorder was not shown the kernel's addresses. */
	if (!mapping->end)
		mapping->end = UINT64_MAX;
}

static void classify_user(struct binary_identity *identity, struct mapping *mapping,
			  const char *jit_path)
{
	if (is_anonymous(identity->path)) {
		*identity = (struct binary_identity){
			.path = jit_path ?: identity->path,
			.kind = jit_path ? BINARY_JIT : BINARY_MEMORY,
		};
		mapping->offset = mapping->start;
	} else if (strcmp(identity->path, "[vdso]") == 0) {
		/* The vDSO of a 32-bit task is not the one that ptool can read in itself. */
		identity->kind = mapping->start > UINT32_MAX ? BINARY_VDSO : BINARY_MEMORY;
		mapping->offset = 0;
	} else {
		identity->kind = *identity->path == '[' ? BINARY_MEMORY : BINARY_FILE;
	}
}

static void set_range(struct mapping *mapping, uint64_t start, uint64_t length, uint64_t offset)
{
	*mapping = (struct mapping){
		.start = start,
		.end = start + MIN(length, UINT64_MAX - start),
		.offset = offset,
		.died = TIME_LATEST,
	};
}

static void identify_mmap2(const struct record_mmap2 *mmap2, struct binary_identity *identity)
{
	identity->path = mmap2->path;
	if (mmap2->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		identity->build_id.size = MIN(mmap2->build_id_size, BUILD_ID_MAX);
		memcpy(identity->build_id.bytes, mmap2->build_id, identity->build_id.size);
	} else {
		identity->inode = mmap2->inode;
		identity->device = makedev(mmap2->major, mmap2->minor);
	}
}

static struct binary *from_mmap(struct binaries *binaries, const struct record_mmap *mmap,
				struct mapping *mapping)
{
	struct binary_identity identity = { .path = mmap->path };
	struct binary *binary;
	char jit_path[32];

	set_range(mapping, mmap->start, mmap->length, mmap->pgoff);
	if (mmap->header.type == PERF_RECORD_MMAP2)
		identify_mmap2((const void *)mmap, &identity);
	snprintf(jit_path, sizeof(jit_path), "/tmp/perf-%u.map", mmap->pid);
	if ((mmap->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		classify_kernel(&identity, mapping);
	else
		classify_user(&identity, mapping,
			      mmap->header.misc & PERF_RECORD_MISC_MMAP_DATA ? NULL : jit_path);
	binary = binaries_get(binaries, &identity);
	if (binary)
		binary->last_mapping =
			(struct last_mapping){ mmap->pid, mapping->start, mapping->end };
	return binary;
}

/* Code that goes away gives an empty mapping. */
static struct binary *from_ksymbol(struct binaries *binaries, const struct record_ksymbol *ksymbol,
				   struct mapping *mapping)
{
	bool leaves = ksymbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;

	set_range(mapping, ksymbol->address, leaves ? 0 : ksymbol->length, 0);
	return binaries_get(binaries, &(struct binary_identity){ ksymbol->name, BINARY_KSYMBOL });
}

int mapping_from_record(struct binaries *binaries, const struct perf_event_header *header,
			struct mapping *mapping)
{
	struct binary *binary;

	if (header->type == PERF_RECORD_KSYMBOL)
		binary = from_ksymbol(binaries, (const void *)header, mapping);
	else
		binary = from_mmap(binaries, (const void *)header, mapping);
	mapping->binary = binary;
	return binary ? 0 : -ENOMEM;
}
