/* Capstone for "make static", which links it. Its tables need no relocation there. */
#include "util/uprobe/x86/capstone.h"

#define LINKED(name) .name = (name),

struct capstone capstone = { CAPSTONE_FUNCTIONS(LINKED) };

int capstone_load(void)
{
	return 0;
}
