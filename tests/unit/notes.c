/* The channel for notes. */
#include "tests/unit/unit.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/base/log.h"

static char taken[256];

static void take(enum note_kind kind, const char *text)
{
	static const char *const kinds[] = {
		[NOTE_LINE] = "line", [NOTE_STATUS] = "status", [NOTE_VERBATIM] = "verbatim"
	};
	size_t used = strlen(taken);

	snprintf(taken + used, sizeof(taken) - used, "%s(%s) ", kinds[kind], text);
}

TEST(a_handler_gets_every_kind_of_note)
{
	log_set_handler(take);
	log_note("task %s", "a\033b");
	log_verbose("without -v");
	log_set_verbose(true);
	log_verbose("with -v");
	log_status("%d calls", 3);
	log_verbatim("one\ntwo\n");
	log_set_handler(NULL);
	log_status_clear();
	assert_string_equal(taken, "line(task a?b) line(with -v) status(3 calls) "
				   "verbatim(one\ntwo\n) status() ");
}

TEST(progress_is_shown_only_once_a_job_is_slow)
{
	*taken = '\0';
	log_set_handler(take);
	log_progress("first", 0, 3);
	usleep(300 * 1000);
	log_progress("first", 1, 3);
	usleep(300 * 1000);
	log_progress("second", 0, 2);
	log_set_handler(NULL);
	assert_string_equal(taken, "status(first: 1 of 3) status() ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_handler_gets_every_kind_of_note),
		cmocka_unit_test(progress_is_shown_only_once_a_job_is_slow),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
