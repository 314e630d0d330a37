/*
 * What the recorded tasks had mapped, and its symbols. A file on this machine, or its running
 * kernel, is used only if it is the one that was recorded.
 */
#pragma once

#include "util/perf/data/recording.h"
#include "util/symbols/elf_file.h"
#include "util/symbols/kallsyms_lazy.h"
#include "util/sys/root.h"

struct jit_map;

enum binary_kind {
	BINARY_FILE,
	BINARY_VDSO,
	BINARY_JIT, /* anonymous code, which its process may describe in /tmp/perf-PID.map */
	BINARY_MEMORY, /* with no file behind it */
	BINARY_KERNEL, /* this kind and those after it are in the kernel's space */
	BINARY_MODULE,
	BINARY_KSYMBOL, /* one function that the kernel made, such as a BPF program */
};

/* What the recording says of a binary. */
struct binary_identity {
	const char *path;
	enum binary_kind kind;
	struct build_id build_id;
	uint64_t inode; /* or 0 */
	uint64_t anchor; /* BINARY_KERNEL: the address of the symbol that its path ends in, or 0 */
	dev_t device; /* of the inode; or 0 */
};

/* Where a file was last mapped. If that process lives, it still has the file. */
struct last_mapping {
	pid_t pid;
	uint64_t start, end;
};

struct binary {
	struct binary_identity identity;
	const char *name; /* as perf's "Shared Object" column has it */
	struct binaries *owner;
	bool sampled; /* a symbol of it was asked for */
	bool opened;
	const char *problem; /* once it is opened: why it has no symbols, or NULL */
	bool changed; /* the problem is that another build is in its place */
	struct last_mapping last_mapping;
	struct elf_file *elf;
	void *image; /* a file that is not ELF, mapped */
	size_t image_size;
	struct jit_map *jit_map;
	uint64_t jit_map_good_until_ns; /* of a process that is running */
	struct lazy_kallsyms *cached_kallsyms; /* the kernel's, if perf's cache has them */
	const struct symtab *stored_symbols; /* a module's, if the recording has them */
	uint64_t shift; /* kernel and modules: from an offset to an address in their kallsyms */
	struct map names; /* demangled, by symbol */
};

/* Zeroed but for recording is empty. */
struct binaries {
	struct recording *recording;
	struct map by_hash;
	struct lazy_kallsyms *kallsyms; /* of the running kernel */
	const char *kallsyms_problem;
	root_list roots; /* of the running containers */
	bool roots_listed;
	bool local_only; /* no binary is downloaded */
};

/* Where code is. Equal names are equal pointers, and last as long as the recording. */
struct location {
	const char *dso;
	const char *sym; /* or NULL */
	uint64_t address; /* of the symbol; without one, the offset that was asked for */
	uint64_t within; /* the offset from the symbol's start */
};

/* Finds or adds one; or returns NULL with the error recorded. */
struct binary *binaries_get(struct binaries *binaries, const struct binary_identity *identity);
void binaries_clear(struct binaries *binaries);

/* Sets either its source of symbols or its problem. Only the first call does anything. */
void binary_open(struct binary *binary);

/* The same for a process that is running, whose JIT map grows. That is read again now and then. */
void binary_open_live(struct binary *binary);

/* The offset is the address itself in the kernel and in anonymous memory. */
int binary_locate(struct binary *binary, uint64_t offset, struct location *location);

/* As recorded: "/usr/lib/libc.so.6", "[vdso]", "[kernel.kallsyms]_text". */
const char *binary_path(const struct binary *binary);

/*
 * The bytes of the file that was mapped, which last as long as the binary. NULL if they are not to
 * be had, or the build id has changed. Not thread-safe.
 */
const uint8_t *binary_contents(struct binary *binary, size_t *size);

/*
 * Copies binaries into perf's build-id cache, so that they outlive a rebuild: those that the
 * sampled processes of the finished recording at path, or their ancestors, mapped, and the kernel's
 * symbols. What is in the cache already, or is gone, is passed over.
 */
int keep_builds(const char *path);
