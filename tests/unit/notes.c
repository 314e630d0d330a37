/* The channel for notes. */
#include "tests/unit/unit.h"

#include "tests/unit/capture.h"
#include "util/base/log.h"
#include "util/base/scope.h"

TEST(notes_are_printable_unless_verbatim)
{
	scoped(capture_clear) struct capture notes = {};
	FILE *before = stderr;

	stderr = capture_open(&notes);
	log_note("task %s", "a\033b");
	log_verbose("without -v");
	log_set_verbose(true);
	log_verbose("with -v");
	log_verbatim("one\ntwo\n");
	stderr = before;
	assert_string_equal(capture_text(&notes), "ptool: task a?b\nptool: with -v\none\ntwo\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(notes_are_printable_unless_verbatim),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
