/*
 * The types of the kernel and its modules. ptool reads the format itself, which takes half of
 * libbpf's time and works in a build without libbpf.
 */
#pragma once

#include <linux/btf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/base/scope.h"

#define BTF_FOLDER "/sys/kernel/btf"
#define BTF_KERNEL_FILE "vmlinux"

/* A module's type ids and string offsets go on from where the kernel's end. */
struct btf_file {
	char *name;
	char *data;
	size_t size;
	const struct btf_file *base; /* the kernel's, if this is a module's */
	const char *strings;
	uint32_t strings_size;
	const struct btf_type **types; /* its own, in order of id */
	uint32_t type_count;
};

/* Takes over data, the malloc'ed contents of such a file. */
int btf_file_create(const char *name, char *data, size_t size, const struct btf_file *base,
		    struct btf_file **file);

/* Reads a file of BTF_FOLDER. */
int btf_file_read(const char *name, const struct btf_file *base, struct btf_file **file);

void btf_file_destroy(struct btf_file *file);
DEFINE_GUARD(btf_file_destroy, struct btf_file *)

/* The running kernel's, which the first call reads for the whole process. */
int btf_file_of_kernel(const struct btf_file **file);

/* Until it is read, a caller that has a quicker way to its contents may hand them over. */
bool btf_file_of_kernel_is_read(void);
int btf_file_set_kernel(char *data, size_t size);

/* A module's file includes the kernel's. Ids count from 1, and give NULL for 0, which is void. */
const struct btf_type *btf_file_type(const struct btf_file *file, uint32_t id);
const char *btf_file_string(const struct btf_file *file, uint32_t offset);
uint32_t btf_file_last_id(const struct btf_file *file);

/* The id of the first type of that BTF_KIND_* and name, a module's before the kernel's; or 0. */
uint32_t btf_file_find(const struct btf_file *file, unsigned int kind, const char *name);

/* How many bytes describe the type, with its members. */
size_t btf_type_bytes(const struct btf_type *type);

/* BTF's word for its kind, such as "STRUCT". */
const char *btf_type_kind_name(const struct btf_type *type);

/* Whether it is a typedef or a qualifier. */
bool btf_type_is_alias(const struct btf_type *type);
