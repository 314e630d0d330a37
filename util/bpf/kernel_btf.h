/* The running kernel's BTF, which a process reads once, and an index of its names. */
#pragma once

#include <stdint.h>

#include "util/base/vec.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

struct btf;

/* Only the first call reads. It records no message. The rest need it to have succeeded. */
int kernel_btf_read(void);

struct btf *kernel_btf(void);

/* The id of a function, struct, union, enum or typedef, by its name and BTF_KIND_*; or -ENOENT. */
int kernel_btf_find(const char *name, uint32_t kind);

struct named_type {
	const char *name;
	uint32_t id;
};

typedef VEC(struct named_type) named_type_list;

/* All structs, unions, enums and typedefs that have a name. */
const named_type_list *kernel_btf_named_types(void);
