#include "util/bpf/load/kernel_btf.h"

#include <bpf/bpf.h>
#include <string.h>

#include "util/base/scope.h"

int kernel_btf_open(const char *module)
{
	for (uint32_t id = 0; bpf_btf_get_next_id(id, &id) == 0;) {
		autoclose int fd = bpf_btf_get_fd_by_id(id);
		char name[64] = "";
		struct bpf_btf_info info = { .name = (uintptr_t)name, .name_len = sizeof(name) };
		uint32_t size = sizeof(info);

		if (bpf_obj_get_info_by_fd(fd, &info, &size) == 0 && info.kernel_btf &&
		    strcmp(name, module) == 0)
			return take_fd(&fd);
	}
	return -ENOENT;
}

/* Copies up to capacity bytes, and returns the size of the whole; or 0. */
static uint32_t copy_btf(int fd, char *data, uint32_t capacity)
{
	struct bpf_btf_info info = { .btf = (uintptr_t)data, .btf_size = capacity };
	uint32_t size = sizeof(info);

	return bpf_obj_get_info_by_fd(fd, &info, &size) ? 0 : info.btf_size;
}

/* sysfs gives a page at a time, through a buffer. bpf(2) gives all at once, to CAP_SYS_ADMIN. */
int kernel_btf_read(void)
{
	autoclose int fd = btf_file_of_kernel_is_read() ? -1 : kernel_btf_open(BTF_KERNEL_FILE);
	uint32_t size = fd < 0 ? 0 : copy_btf(fd, NULL, 0);
	autofree char *data = size ? calloc(1, size + 1) : NULL;
	const struct btf_file *file;

	if (data && copy_btf(fd, data, size) == size)
		return btf_file_set_kernel(take_ptr(data), size);
	return btf_file_of_kernel(&file);
}
