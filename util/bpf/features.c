/* Finds out what works by attaching to something that is rarely called. */
#include <elf.h>
#include <string.h>
#include <sys/mman.h>

#include "util/base/error.h"
#include "util/bpf/latency.h"
#include "util/bpf/load/support.h"
#include "util/bpf/lookup/lookup.h"
#include "util/pairs/resolve.h"
#include "util/symbols/elf_file.h"
#include "util/sys/proc.h"
#include "util/uprobe/instruction.h"

/* An ELF header alone. No process runs this file, so a probe in it changes nobody's code. */
static int open_unused_file(struct elf_file **elf)
{
	const Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_version = EV_CURRENT,
		.e_ehsize = sizeof(header),
	};
	autoclose int fd = memfd_create("ptool", MFD_CLOEXEC);

	if (fd < 0 || write(fd, &header, sizeof(header)) != sizeof(header))
		return fail(errno, "cannot make a file to probe: %m; try again");
	return elf_file_open_live(NULL, fd_path(fd).text, elf);
}

static int add_unused_function(struct probe_set *probes)
{
	struct probe *probe = probe_set_add(probes, PROBE_USER, "a test function");
	struct probed_file *file = probe ? vec_add(&probes->files) : NULL;
	int err = file ? open_unused_file(&file->elf) : -ENOMEM;

	if (err)
		return err;
	snprintf(file->path, sizeof(file->path), "%s",
		 fd_path(elf_file_descriptor(file->elf)).text);
	file->name = strdup("a test file");
	probe->path = strdup(file->path);
	if (!file->name || !probe->path)
		return fail_nomem();
	return vec_push(&probe->user_sites, (struct user_site){ .role = USER_ENTRY });
}

static int add_test_probe(enum latency_feature feature, struct probe_set *probes)
{
	static const struct pair_spec pair = {
		"sched:sched_process_exec,sched:sched_process_exit"
	};
	int err;

	if (feature == FEATURE_TRACEPOINT)
		return resolve_pair(&pair, &(struct tasks){}, probes);
	if (feature != FEATURE_UPROBE)
		return lookup_kernel_functions_for_bpf((char *[]){ "ksys_sync" }, 1, 0, probes);
	err = instructions_prepare(NATIVE_INSTRUCTIONS);
	if (err)
		return err;
	return add_unused_function(probes);
}

int latency_feature_check(enum latency_feature feature)
{
	scoped(probe_set_clear) struct probe_set probes = {};
	const struct tasks nobody = { .scope = TASKS_LISTED };
	const struct latency_config config = {
		.tasks = &nobody,
		.probes = &probes,
		.attach = feature == FEATURE_FENTRY ? ATTACH_FENTRY : ATTACH_KPROBE,
	};
	guarded(engine_destroy) struct engine *engine = NULL;
	int err = support_begin();

	if (err)
		return err;
	err = add_test_probe(feature, &probes);
	if (err)
		return err;
	err = latency_engine_create(&config, &engine);
	if (err)
		return err;
	return engine->ops->prepare(engine);
}
