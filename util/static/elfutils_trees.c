/*
 * The archives of elfutils 0.192, which Debian 13 has, call these functions and lack them. They are
 * linked last, so other releases do not get them. A tree begins with its root for tsearch(3); its
 * lock is unused, since Debian builds elfutils without thread safety.
 */
#include <search.h>
#include <stddef.h>
#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

void eu_search_tree_init(void **root)
{
	*root = NULL;
}

void *eu_tsearch(const void *key, void **root, comparison_fn_t compare)
{
	return tsearch(key, root, compare);
}

void *eu_tfind(const void *key, void **root, comparison_fn_t compare)
{
	return tfind(key, root, compare);
}

void *eu_tdelete(const void *key, void **root, comparison_fn_t compare)
{
	return tdelete(key, root, compare);
}

void eu_tdestroy(void **root, void (*release)(void *node))
{
	tdestroy(*root, release);
	eu_search_tree_init(root);
}

void eu_search_tree_fini(void **root, void (*release)(void *node))
{
	eu_tdestroy(root, release);
}
