/* What calls can be grouped by. BPF programs include this too, so it includes nothing. */
#pragma once

enum group_key {
	GROUP_NONE,
	GROUP_PID,
	GROUP_TID,
	GROUP_COMM,
	GROUP_CPU,
	GROUP_CGROUP,
	GROUP_EXPRESSION, /* any other term */
};

/* How many keys one group can have. */
#define GROUP_TERMS_MAX 4
