#include "util/render/stream/trace_fields.h"

#include <inttypes.h>

#include "util/base/clock.h"
#include "util/render/common/put.h"

/* The bits of a record's common_flags. */
enum {
	FLAG_IRQS_OFF = 0x01,
	FLAG_LAZY_RESCHED = 0x02, /* from Linux 6.13 */
	FLAG_NEED_RESCHED = 0x04,
	FLAG_HARDIRQ = 0x08,
	FLAG_SOFTIRQ = 0x10,
	FLAG_PREEMPT_RESCHED = 0x20,
	FLAG_NMI = 0x40,
	FLAG_BH_OFF = 0x80,
};

void trace_put_time(FILE *out, uint64_t ns, int width)
{
	put_number(out, ns / NS_PER_SEC, width, ' ');
	put_char(out, '.');
	put_number(out, ns % NS_PER_SEC / NS_PER_US, 6, '0');
}

/* letters stands for neither bit, the first, the second, and both. */
static char letter(uint8_t flags, uint8_t first, uint8_t second, const char *letters)
{
	return letters[!!(flags & first) + 2 * !!(flags & second)];
}

void trace_put_flags(FILE *out, const struct event *event)
{
	static const char depths[] = ".123456789abcdef";
	uint8_t flags = event->flags;

	put_char(out, letter(flags, FLAG_IRQS_OFF, FLAG_BH_OFF, ".dbD"));
	put_char(out, letter(flags, FLAG_NEED_RESCHED, FLAG_PREEMPT_RESCHED,
			     flags & FLAG_LAZY_RESCHED ? "lbLB" : ".npN"));
	put_char(out,
		 letter(flags, FLAG_HARDIRQ, FLAG_SOFTIRQ, flags & FLAG_NMI ? "zZzZ" : ".hsH"));
	put_char(out, depths[event->preempt_count & 0xf]);
	put_char(out, depths[event->preempt_count >> 4]);
}

void trace_put_loss(FILE *out, const struct event *event)
{
	if (event->lost)
		fprintf(out, "CPU:%u [LOST %" PRIu64 " EVENTS]\n", event->cpu, event->lost);
	else
		fprintf(out, "CPU:%u [LOST EVENTS]\n", event->cpu);
}
