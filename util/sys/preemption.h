/* Whether the running kernel can preempt a task that is in kernel code. */
#pragma once

enum preemption {
	PREEMPTION_NONE, /* none, or voluntary: only where the code asks for it */
	PREEMPTION_LAZY,
	PREEMPTION_FULL,
	PREEMPTION_REAL_TIME,
	PREEMPTION_UNKNOWN, /* it is chosen at run time, and this user can't see how */
};

/* As it is now. Root can switch the mode of a PREEMPT_DYNAMIC kernel at any time. */
enum preemption preemption_mode(void);
