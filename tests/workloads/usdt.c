/* Has USDT probes with known arguments. Run it without arguments for the list. */
#include <stdint.h>

#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

#include "tests/workloads/workload.h"

#define SEMAPHORE(probe) \
	__attribute__((section(".probes"))) volatile unsigned short probe##_semaphore

SEMAPHORE(shop_order);
SEMAPHORE(shop_paid);
SEMAPHORE(shop_shipped);
SEMAPHORE(bank_paid);

/* Each is in memory at its probe. */
int stock = -7;
volatile int8_t discount = -3;

/* The probe has two places, with its arguments in different ones. Neither fires unless it is set.
 */
static __attribute__((noinline)) void order(long id)
{
	if (!shop_order_semaphore)
		return;
	if (id % 4)
		STAP_PROBE4(shop, order, id, "tea", stock, 5);
	else
		STAP_PROBE4(shop, order, id, "cake", discount, 0.5);
}

static void *ship(void *unused)
{
	for (long id = first + second; id > 0; id--)
		STAP_PROBE2(shop, shipped, -id, id);
	return unused;
}

static void orders(void)
{
	for (long id = 1; id <= first; id++) {
		order(id);
		STAP_PROBE1(shop, paid, id);
		STAP_PROBE(bank, paid);
	}
	order(1);
	in_threads(1, ship);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "orders", orders,
		  "N M: N orders are paid, the first is repeated, and a thread ships N + M" },
		{},
	};

	return run_mode(argc, argv, modes);
}
