#include "tests/unit/unit.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "util/base/file.h"
#include "util/sys/outfile.h"

static char folder[] = "/tmp/ptool-test-XXXXXX";

static void assert_content(const char *path, const char *expected)
{
	autofree char *text = NULL;

	assert_int_equal(file_read(path, &text, NULL), 0);
	assert_string_equal(text, expected);
}

/* Opens "result", which holds "old". */
static struct outfile *open_over_old(const char *path, enum outfile_mode mode)
{
	autofclose FILE *old = fopen("result", "w");
	struct outfile *file = NULL;

	fputs("old", old);
	assert_int_equal(outfile_open(path, mode, &file), 0);
	return file;
}

static int commit(struct outfile *file, const char *text)
{
	fputs(text, outfile_stream(file));
	return outfile_commit(file);
}

TEST(a_whole_file_changes_only_at_a_commit)
{
	struct outfile *file = open_over_old("result", OUTFILE_WHOLE);

	fputs("first", outfile_stream(file));
	assert_int_equal(outfile_flush(file), 0);
	assert_content("result", "old");
	assert_int_equal(outfile_commit(file), 0);
	assert_content("result", "first");
	assert_int_equal(commit(file, "second"), 0);
	fputs("dropped", outfile_stream(file));
	outfile_close(file);
	assert_content("result", "second");
}

TEST(a_growing_file_ends_with_a_whole_record)
{
	struct outfile *file = open_over_old("result", OUTFILE_GROWING);

	assert_int_equal(commit(file, "1\n") || commit(file, "2\n"), 0);
	fputs("half", outfile_stream(file));
	assert_int_equal(outfile_flush(file), 0);
	outfile_close(file);
	assert_content("result", "1\n2\n");
}

TEST(a_live_file_replaces_the_old_at_the_first_flush_and_keeps_what_it_got)
{
	struct outfile *file = open_over_old("result", OUTFILE_LIVE);

	fputs("dropped", outfile_stream(file));
	outfile_close(file);
	assert_content("result", "old");
	file = open_over_old("result", OUTFILE_LIVE);
	fputs("1\n", outfile_stream(file));
	assert_int_equal(outfile_flush(file), 0);
	assert_content("result", "1\n");
	fputs("2\n", outfile_stream(file));
	assert_int_equal(outfile_flush(file), 0);
	outfile_close(file);
	assert_content("result", "1\n2\n");
}

TEST(a_failed_write_leaves_the_old_file)
{
	guarded(outfile_close) struct outfile *file = open_over_old("result", OUTFILE_WHOLE);
	struct rlimit before;
	int err;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4, before.rlim_max });
	err = commit(file, "too long");
	setrlimit(RLIMIT_FSIZE, &before);
	assert_int_equal(err, -EFBIG);
	assert_content("result", "old");
}

TEST(links_and_permissions_are_kept)
{
	guarded(outfile_close) struct outfile *file = NULL;
	struct stat status = {};

	outfile_close(open_over_old("result", OUTFILE_WHOLE));
	assert_int_equal(chmod("result", 0640) || symlink("result", "link"), 0);
	file = open_over_old("link", OUTFILE_WHOLE);
	assert_int_equal(commit(file, "new") || unlink("link") || stat("result", &status), 0);
	assert_content("result", "new");
	assert_int_equal(status.st_mode & ACCESSPERMS, 0640);
}

TEST(bad_paths_fail_at_once_and_no_draft_is_left)
{
	struct outfile *file = NULL;
	glob_t drafts;

	assert_int_equal(outfile_open("absent/result", OUTFILE_WHOLE, &file), -ENOENT);
	assert_int_equal(outfile_open("", OUTFILE_WHOLE, &file), -ENOENT);
	assert_int_equal(outfile_open(".", OUTFILE_WHOLE, &file), -EISDIR);
	assert_int_equal(outfile_open("unwritten", OUTFILE_WHOLE, &file), 0);
	outfile_close(file);
	assert_int_equal(glob("{.??*,unwritten}", GLOB_BRACE, NULL, &drafts), GLOB_NOMATCH);
}

#define LINE_SIZE 8

/* The pipe's reader is this thread, so a write that waited for it would hang. */
TEST(a_stream_outlasts_a_paused_reader_and_a_signal_ends_the_wait)
{
	guarded(outfile_close) struct outfile *file = NULL;
	const int lines = 50000;
	char line[LINE_SIZE];
	autoclose int reader = -1;
	sigset_t term;

	assert_int_equal(mkfifo("pipe", 0600), 0);
	reader = open("pipe", O_RDONLY | O_NONBLOCK);
	assert_int_equal(outfile_open("pipe", OUTFILE_STREAM, &file) || unlink("pipe"), 0);
	for (int i = 0; i < lines; i++)
		fprintf(outfile_stream(file), "%*d\n", LINE_SIZE - 1, i);
	for (int i = 0; i < lines / 2; i++) {
		if (i % 1000 == 0)
			assert_int_equal(outfile_flush(file), 0);
		assert_int_equal(read(reader, line, LINE_SIZE), LINE_SIZE);
		assert_int_equal(strtol(line, NULL, 10), i);
	}
	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);
	raise(SIGTERM);
	assert_int_equal(outfile_flush(file), 0);
	assert_int_equal(outfile_commit(file), -EINTR);
	assert_int_equal(sigwaitinfo(&term, NULL), SIGTERM);
	sigprocmask(SIG_UNBLOCK, &term, NULL);
}

static int enter_folder(void **state __attribute__((unused)))
{
	return !mkdtemp(folder) || chdir(folder);
}

static int remove_folder(void **state __attribute__((unused)))
{
	return unlink("result") || rmdir(folder);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_whole_file_changes_only_at_a_commit),
		cmocka_unit_test(a_growing_file_ends_with_a_whole_record),
		cmocka_unit_test(
			a_live_file_replaces_the_old_at_the_first_flush_and_keeps_what_it_got),
		cmocka_unit_test(a_failed_write_leaves_the_old_file),
		cmocka_unit_test(links_and_permissions_are_kept),
		cmocka_unit_test(bad_paths_fail_at_once_and_no_draft_is_left),
		cmocka_unit_test(a_stream_outlasts_a_paused_reader_and_a_signal_ends_the_wait),
	};

	return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
