/* Finds a recorded binary on this machine, and makes sure that it is the same one. */
#include "util/perf/machine/binary.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include "util/base/clock.h"
#include "util/base/error.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/symbols/kallsyms.h"
#include "util/sys/proc.h"

/* Each function here fails with the reason as its message, and with this if the build differs. */
#define CHANGED ESTALE

/* The build id of the binary's own record, or else the one that the file lists for its path. */
static struct build_id recorded_id(const struct binary *binary)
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

static int check_id(const struct build_id *recorded, const struct build_id *found)
{
	if (build_id_equal(recorded, found))
		return 0;
	return fail(CHANGED, "its build id has changed from %s to %s",
		    build_id_format(recorded).text,
		    found->size ? build_id_format(found).text : "none");
}

/* Whether the recording's host name and release, as far as it has them, are this machine's. */
static bool recorded_here(const struct recording *recording)
{
	struct utsname system;

	return uname(&system) == 0 &&
	       (!recording->hostname || strcmp(recording->hostname, system.nodename) == 0) &&
	       (!recording->kernel || strcmp(recording->kernel, system.release) == 0);
}

static bool recorded_since_boot(const struct recording *recording)
{
	int64_t boot = (clock_read_ns(CLOCK_REALTIME) - clock_read_ns(CLOCK_BOOTTIME)) / NS_PER_SEC;

	return recorded_here(recording) &&
	       (!recording->written_at || recording->written_at >= boot);
}

/*
 * Judges a file that was recorded without a build id. Another inode alone does not prove that it
 * has changed, since an overlay file system shows one file under two.
 */
static int check_unmodified(const struct binary *binary, const struct stat *status)
{
	const struct recording *recording = binary->owner->recording;
	bool other_inode = binary->identity.inode && binary->identity.inode != status->st_ino;
	int64_t then = recording->written_at ?: INT64_MAX;

	if (status->st_mtime > then || (other_inode && status->st_ctime > then))
		return fail(CHANGED, "it has changed since the recording, which has no build id");
	if (other_inode && map_get(&recording->build_ids, (uintptr_t)binary->identity.path))
		return fail(CHANGED, "several builds had this path, and this is another one");
	if (other_inode && !recorded_here(recording))
		return fail(CHANGED, "it was recorded on another system, with no build id");
	return 0;
}

/* A file that is not ELF has no symbols, so this fails. But a trace can follow its code. */
static int map_image(struct binary *binary, size_t size)
{
	autoclose int fd = open(binary->identity.path, O_RDONLY | O_CLOEXEC);
	/* Shared, since the kernel plants the breakpoints of uprobes in a private mapping. */
	void *image = fd < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ, MAP_SHARED, fd, 0);

	if (image != MAP_FAILED) {
		binary->image = image;
		binary->image_size = size;
	}
	return fail(ENOEXEC, "it is not an ELF file");
}

static int open_file(struct binary *binary)
{
	struct build_id id = recorded_id(binary);
	struct stat status;
	int err;

	if (stat(binary->identity.path, &status)) {
		if (errno == ENOENT)
			return fail(ENOENT, "it is missing");
		return fail(errno, "%m");
	}
	if (!S_ISREG(status.st_mode))
		return fail(ENOEXEC, "it is not a regular file");
	err = elf_file_open(NULL, binary->identity.path, &binary->elf);
	if (err == -ENOEXEC && !id.size) {
		err = check_unmodified(binary, &status);
		if (err)
			return err;
		return map_image(binary, status.st_size);
	}
	if (err)
		return err;
	if (id.size)
		return check_id(&id, elf_file_build_id(binary->elf));
	return check_unmodified(binary, &status);
}

/* Reads the vDSO that is mapped into ptool itself. Its section headers are its last part. */
static int open_vdso(struct binary *binary)
{
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	struct build_id id = recorded_id(binary);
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
	return check_id(&id, elf_file_build_id(binary->elf));
}

/* A line is "ADDRESS SIZE NAME", in hex. */
static int add_jit_symbol(struct symtab *table, char *line)
{
	struct symbol symbol = { .type = STT_FUNC };

	symbol.address = strtoull(line, &line, 16);
	symbol.size = strtoull(line, &line, 16);
	line = text_trim(line);
	if (!symbol.size || !*line)
		return 0;
	symbol.name = symtab_keep(table, line, strlen(line));
	if (!symbol.name)
		return -ENOMEM;
	return symtab_add(table, &symbol);
}

/* Most anonymous code has no such file, which is no problem. */
static int open_jit_map(struct binary *binary)
{
	autofree char *text = NULL;
	struct stat status;
	int err;

	if (lstat(binary->identity.path, &status) || !S_ISREG(status.st_mode) ||
	    !recorded_since_boot(binary->owner->recording))
		return 0;
	binary->jit_symbols = symtab_create();
	if (!binary->jit_symbols)
		return -ENOMEM;
	err = file_read(binary->identity.path, &text, NULL);
	for (char *rest = text; !err && rest;)
		err = add_jit_symbol(binary->jit_symbols, strsep(&rest, "\n"));
	if (!err)
		symtab_sort(binary->jit_symbols, ALIAS_PERF);
	return err;
}

static const char *keep_message(struct binaries *binaries)
{
	return intern(&binaries->recording->strings, error_message()) ?: "out of memory";
}

static int load_kallsyms(struct binaries *binaries)
{
	if (!binaries->kallsyms && !binaries->kallsyms_problem &&
	    kallsyms_load(KALLSYMS_PATH, ALIAS_PERF, &binaries->kallsyms))
		binaries->kallsyms_problem = keep_message(binaries);
	if (!binaries->kallsyms)
		return fail(EPERM, "%s", binaries->kallsyms_problem);
	return 0;
}

/* module is NULL for the kernel itself. */
static int check_running(struct binary *binary, const char *module)
{
	struct build_id id = recorded_id(binary), running;
	bool anchored = module || binary->identity.anchor;

	if (id.size && build_id_of_kernel(module, &running) == 0) {
		int err = check_id(&id, &running);

		if (err || anchored)
			return err;
	}
	if (!recorded_since_boot(binary->owner->recording))
		return fail(CHANGED, "the recording cannot be matched with the running kernel");
	return 0;
}

/* Each boot puts the kernel somewhere else. The anchor's address then and now gives the shift. */
static int open_kernel(struct binary *binary)
{
	const char *anchor_name = strchr(binary->identity.path, ']');
	const struct symbol *anchor;
	int err = check_running(binary, NULL);

	if (err)
		return err;
	err = load_kallsyms(binary->owner);
	if (err || !binary->identity.anchor)
		return err;
	anchor = anchor_name ? symtab_find_name(binary->owner->kallsyms, anchor_name + 1) : NULL;
	if (anchor)
		binary->shift = anchor->address - binary->identity.anchor;
	if (!anchor || (binary->shift && !recorded_id(binary).size))
		return fail(CHANGED, "the recording cannot be matched with the running kernel");
	return 0;
}

static int take_if_named(void *context, const struct proc_module *module)
{
	struct proc_module *wanted = context;

	if (strcmp(module->name, wanted->name) != 0)
		return 0;
	wanted->address = module->address;
	return 1;
}

static int find_module(const char *name, uint64_t *address)
{
	struct proc_module wanted = { .name = name };

	if (proc_scan_modules(take_if_named, &wanted) <= 0)
		return fail(ENOENT, "it is not loaded");
	*address = wanted.address;
	return 0;
}

static const struct symtab *find_stored_symbols(const struct binary *binary, const char *name)
{
	struct build_id_text id = build_id_format(&binary->identity.build_id);

	vec_for_each(module, &binary->owner->recording->modules) {
		if (strcmp(module->name, name) == 0 && strcmp(module->build_id, id.text) == 0)
			return module->symbols;
	}
	return NULL;
}

static int open_module(struct binary *binary)
{
	autofree char *name = strndup(binary->name + 1, strcspn(binary->name + 1, "]"));
	int err;

	if (!name)
		return fail_nomem();
	binary->stored_symbols = find_stored_symbols(binary, name);
	if (binary->stored_symbols)
		return 0;
	err = find_module(name, &binary->shift);
	if (err)
		return err;
	err = check_running(binary, name);
	if (err)
		return err;
	return load_kallsyms(binary->owner);
}

void binary_open(struct binary *binary)
{
	static int (*const openers[BINARY_KSYMBOL + 1])(struct binary *) = {
		[BINARY_FILE] = open_file,     [BINARY_VDSO] = open_vdso,
		[BINARY_JIT] = open_jit_map,   [BINARY_KERNEL] = open_kernel,
		[BINARY_MODULE] = open_module,
	};
	int err;

	if (binary->opened || !openers[binary->identity.kind])
		return;
	binary->opened = true;
	err = openers[binary->identity.kind](binary);
	if (!err)
		return;
	binary->changed = err == -CHANGED;
	binary->problem = keep_message(binary->owner);
	elf_file_close(take_ptr(binary->elf));
}
