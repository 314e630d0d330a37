/* Finds a recorded binary on this machine, and makes sure that it is the same one. */
#include "util/perf/machine/binary_private.h"

#include <elf.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#include "util/base/clock.h"
#include "util/base/error.h"

struct build_id binary_recorded_id(const struct binary *binary)
{
	const struct recording *recording = binary->owner->recording;
	const struct build_id *listed;

	if (binary->identity.build_id.size)
		return binary->identity.build_id;
	if (binary->identity.kind == BINARY_KERNEL)
		return recording->kernel_build_id;
	listed = map_get(&recording->build_ids, (uintptr_t)binary->identity.path);
	return listed ? *listed : binary->identity.build_id;
}

int check_build_id(const struct build_id *recorded, const struct build_id *found)
{
	if (build_id_equal(recorded, found))
		return 0;
	return fail(CHANGED, "its build id has changed from %s to %s",
		    build_id_format(recorded).text,
		    found->size ? build_id_format(found).text : "none");
}

bool recorded_here(const struct recording *recording)
{
	struct utsname system;

	return uname(&system) == 0 &&
	       (!recording->hostname || strcmp(recording->hostname, system.nodename) == 0) &&
	       (!recording->kernel || strcmp(recording->kernel, system.release) == 0);
}

bool recorded_since_boot(const struct recording *recording)
{
	int64_t boot = (clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME)) / NS_PER_SEC;

	return recorded_here(recording) &&
	       (!recording->written_at || recording->written_at >= boot);
}

/* Reads the vDSO that is mapped into ptool itself. Its section headers are its last part. */
static int open_own_vdso(struct binary *binary)
{
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct build_id id = binary_recorded_id(binary);
	int err;

	if (!image)
		return fail(ENOENT, "this kernel has none");
	if (!id.size && !recorded_here(binary->owner->recording))
		return fail(CHANGED, "it is another kernel's");
	err = elf_file_from_memory(binary->name, image,
				   image->e_shoff + image->e_shnum * image->e_shentsize,
				   &binary->elf);
	if (err || !id.size)
		return err;
	return check_build_id(&id, elf_file_build_id(binary->elf));
}

static int open_vdso(struct binary *binary)
{
	return binary_open_cached(binary, "vdso") ? 0 : open_own_vdso(binary);
}

/* Most anonymous code has no map, which is no problem. */
static int open_jit_map(struct binary *binary)
{
	if (!recorded_since_boot(binary->owner->recording))
		return 0;
	return jit_map_open(strtol(strchr(binary->identity.path, '-') + 1, NULL, 10),
			    &binary->jit_map);
}

const char *binaries_keep_message(struct binaries *binaries)
{
	return intern(&binaries->recording->strings, error_message()) ?: "out of memory";
}

void binary_open(struct binary *binary)
{
	static int (*const openers[BINARY_KSYMBOL + 1])(struct binary *) = {
		[BINARY_FILE] = binary_open_file,     [BINARY_VDSO] = open_vdso,
		[BINARY_JIT] = open_jit_map,	      [BINARY_KERNEL] = binary_open_kernel,
		[BINARY_MODULE] = binary_open_module,
	};
	int err;

	if (binary->opened || !openers[binary->identity.kind])
		return;
	binary->opened = true;
	err = openers[binary->identity.kind](binary);
	if (!err)
		return;
	binary->changed = err == -CHANGED;
	binary->problem = binaries_keep_message(binary->owner);
	elf_file_close(take_ptr(binary->elf));
}

/* A large map is read less often, so that reading takes a small share of the time. */
void binary_open_live(struct binary *binary)
{
	uint64_t now_ns = clock_now_ns();
	struct jit_map *older;

	if (binary->identity.kind != BINARY_JIT || now_ns < binary->jit_map_good_until_ns) {
		binary_open(binary);
		return;
	}
	older = take_ptr(binary->jit_map);
	binary->opened = false;
	binary_open(binary);
	binary->jit_map_good_until_ns = now_ns + NS_PER_SEC + 50 * (clock_now_ns() - now_ns);
	/* The process may have exited, and taken its container's files with it. */
	if (!binary->jit_map) {
		binary->jit_map = older;
		return;
	}
	jit_map_close(older);
	map_clear(&binary->names, NULL);
}
