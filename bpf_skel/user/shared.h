/* What the programs for user functions and the code that loads them agree on. */
#pragma once

#include <linux/types.h>

/* The roles of a uprobe, in its cookie beside the site. enum user_site_role describes them. */
#define COOKIE_USER_ENTRY (1ULL << 48)
#define COOKIE_USER_RETURN (1ULL << 49)
#define COOKIE_USER_JUMP (1ULL << 50)
#define COOKIE_USER_CALL (1ULL << 51)
#define COOKIE_USER_RESUME (1ULL << 52)
#define COOKIE_GO_PANIC (1ULL << 53)
#define COOKIE_GO_PARK (1ULL << 54)
#define COOKIE_GO_YIELD (1ULL << 55)
#define COOKIE_GO_READY (1ULL << 56)
#define COOKIE_GO_RUN (1ULL << 57)
#define COOKIE_GO_SCHEDULER (COOKIE_GO_PARK | COOKIE_GO_YIELD | COOKIE_GO_READY | COOKIE_GO_RUN)

/* Not a role: the instruction is Go's. */
#define COOKIE_IN_GO (1ULL << 62)

/* Open calls that all goroutines and coroutines together can have. */
#define ROAMING_CALLS_MAX 131072
#define ROAMING_PROCESSES_MAX 16384

/* Fixed before loading, so that the verifier removes what a run does not use. */
struct user_settings {
	__u32 has_go;
	__u32 emulates_returns; /* the kernel lets a program do that */
};
