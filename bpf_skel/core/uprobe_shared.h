/* What the programs of uprobes and the code that attaches them agree on. */
#pragma once

#include "util/model/shared.h"

/* In the cookie of a link that serves a whole batch of uprobes, beside the batch's number. */
#define COOKIE_OF_BATCH (1ULL << 63)

/* An address and its offset in the file are alike up to the smallest size of a page. */
#define UPROBE_PAGE_SIZE 4096

shared_inline __u64 file_cookie_key(__u64 link_cookie, __u64 file_offset)
{
	return link_cookie << 40 | file_offset;
}
