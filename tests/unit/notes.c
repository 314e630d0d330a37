/* The channel for notes. */
#include "tests/unit/unit.h"

#include <stdio.h>
#include <string.h>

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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_handler_gets_every_kind_of_note),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
