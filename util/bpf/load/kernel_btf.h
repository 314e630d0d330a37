/* The running kernel's BTF, for the BPF engines. */
#pragma once

#include <errno.h>

#include "util/probe/btf_file.h"

#define KERNEL_BTF BTF_FOLDER "/" BTF_KERNEL_FILE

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
