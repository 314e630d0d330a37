#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "util/base/file.h"
#include "util/base/scope.h"
#include "util/uprobe/libraries.h"

static void copy_own_program(const char *path)
{
	autoclose int fd = creat(path, 0700);
	autofree char *bytes = NULL;
	size_t size;

	assert_int_equal(file_read("/proc/self/exe", &bytes, &size), 0);
	assert_int_equal(file_write_all(fd, bytes, size), 0);
}

/* Its folder of libraries is an absolute link, and its loader's cache would never give a byte. */
TEST(a_library_is_found_through_the_links_of_its_own_root)
{
	char root[] = "/tmp/ptool-test-XXXXXX";
	image_list images = {}, named = {};

	assert_true(mkdtemp(root) && chdir(root) == 0);
	assert_int_equal(mkdir("etc", 0700) || mkfifo("etc/ld.so.cache", 0600), 0);
	assert_int_equal(mkdir("store", 0700) || symlink("/store", "lib"), 0);
	copy_own_program("store/libinside.so.1");
	assert_int_equal(libraries_add_named(&images, root, "inside", &named), 0);
	assert_int_equal(named.count, 1);
	assert_string_equal(named.items[0]->name, "/lib/libinside.so.1");
	vec_free(&named);
	images_clear(&images);
	assert_int_equal(unlink("store/libinside.so.1") || unlink("etc/ld.so.cache"), 0);
	assert_int_equal(unlink("lib") || rmdir("store") || rmdir("etc") || rmdir(root), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_library_is_found_through_the_links_of_its_own_root),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
