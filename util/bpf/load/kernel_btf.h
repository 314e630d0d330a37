/* The running kernel's BTF, for the BPF engines. */
#pragma once

#include <errno.h>

#include "util/probe/btf_file.h"

#define KERNEL_BTF BTF_FOLDER "/" BTF_KERNEL_FILE

/* Reads it, unless that is done. */
int kernel_btf_read(void);

/* A descriptor of the kernel's own copy of a module's BTF, or of BTF_KERNEL_FILE; or -ENOENT. */
int kernel_btf_open(const char *module);

/* Once support_begin() has succeeded. */
static inline const struct btf_file *kernel_btf(void)
{
	const struct btf_file *file;

	btf_file_of_kernel(&file);
	return file;
}

/* The id of a type or function, by its name and BTF_KIND_*; or -ENOENT. */
static inline int kernel_btf_find(const char *name, uint32_t kind)
{
	return (int)btf_file_find(kernel_btf(), kind, name) ?: -ENOENT;
}

/* The id by which a program is loaded for the tracepoint of this bare name; or -ENOENT. */
static inline int kernel_btf_tracepoint(const char *name)
{
	char type[256];

	snprintf(type, sizeof(type), "btf_trace_%s", name);
	return kernel_btf_find(type, BTF_KIND_TYPEDEF);
}
