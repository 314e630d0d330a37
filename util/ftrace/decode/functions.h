/* Turns the addresses in records into functions, and knows what the run's filters say of each. */
#pragma once

#include "util/base/macros.h"
#include "util/base/map.h"
#include "util/ftrace/decode/config.h"
#include "util/model/event.h"
#include "util/probe/prototypes.h"
#include "util/symbols/kernel_names.h"

/* The functions by which ptool's own wake-ups are recognised. */
enum function_role {
	ROLE_NONE,
	ROLE_IRQ_ENTER,
	ROLE_IRQ_EXIT,
	ROLE_IRQ_WORK, /* handles the interrupt that a CPU sends to itself */
	ROLE_IRQ_TARGET, /* picks the CPU for it, if the buffer wants one */
	ROLE_IRQ_RAISE, /* sends it */
	ROLE_SOFTIRQS,
	ROLE_WAKE_UP,
	ROLE_TIMER_WAKEUP,
	ROLE_SWITCH_BEGIN, /* the scheduler's first traced call */
	ROLE_SWITCH_RECORD, /* the call in which it writes sched_switch */
	ROLE_SWITCH_END, /* its last */
};

struct traced_function {
	struct function function;
	enum function_role role;
	bool wanted; /* -T names it, or there is no -T */
	bool root; /* -G names it, or there is no -G */
	bool pruned; /* -g names it */
	bool execve;
	bool ends_task; /* so neither it nor the calls around it return */
	struct prototype prototype; /* with args */
	char address_text[20]; /* its name if it has no other */
};

struct filter_site;

struct functions {
	const struct ftrace_config *config;
	struct kernel_names *names; /* or NULL */
	const struct prototypes *prototypes; /* or NULL */
	VEC(struct filter_site) sites; /* of -T, -G and -g, by address */
	VEC(struct traced_function *) all; /* owns them */
	struct map by_start; /* these two hold until the modules change */
	struct map by_address;
	uint64_t since_ns; /* on CLOCK_MONOTONIC, when they were last emptied */
	uint64_t until_ns; /* on the records' clock, when the modules change next */
	uint64_t monotonic_offset_ns; /* added to a record's time, modulo 2^64 */
};

/* names has what the filters don't. It and prototypes may be NULL. */
int functions_init(struct functions *functions, const struct ftrace_config *config,
		   struct kernel_names *names, const struct prototypes *prototypes);
void functions_clear(struct functions *functions);

/* Whether the name is that of the entry point of the execve system call. */
bool functions_is_execve(const char *name);

/* Call it after the names were updated, with one moment on both clocks. */
void functions_sync(struct functions *functions, uint64_t record_ns, uint64_t monotonic_ns);

/* Call it before a lookup at until_ns or later: an address may now be another function's. */
void functions_forget_addresses(struct functions *functions, uint64_t time_ns);

const struct traced_function *functions_add(struct functions *functions, uint64_t address,
					    uint64_t time_ns);

/* The function that was around an address at that time; or NULL with the error recorded. */
static inline const struct traced_function *functions_find(struct functions *functions,
							   uint64_t address, uint64_t time_ns)
{
	const struct traced_function *known = map_get(&functions->by_address, address);

	if (known)
		return known;
	return functions_add(functions, address, time_ns);
}

/* For a function that functions_find() gave. */
static inline const struct traced_function *functions_traced(const struct function *function)
{
	return container_of(function, const struct traced_function, function);
}

#define ARGUMENTS_SIZE 1024

/* Writes "file=0xffff8880, count=0x10" from an entry record's size bytes of registers. */
void arguments_format(const struct prototype *prototype, const char *registers, size_t size,
		      char text[ARGUMENTS_SIZE]);
