#include "tests/intel_pt/shapes.h"

/* Keeps the compiler from folding a loop or a call away. */
#define OPAQUE(value) __asm__ volatile("" : "+r"(value))

unsigned long shape_loop(unsigned long n)
{
	unsigned long steps = 0;

	for (n = n % 23 + 3; n != 1; steps++) {
		if (n & 1) {
			n = 3 * n + 1;
			OPAQUE(n);
		} else {
			n /= 2;
		}
	}
	return steps;
}

unsigned long shape_switch(unsigned long n)
{
	switch (n % 6) {
	case 0:
		return n * 7;
	case 1:
		return n ^ 0x55;
	case 2:
		return shape_loop(n) + 1;
	case 3:
		return n >> 3;
	case 4:
		return n / 5;
	default:
		return ~n;
	}
}

__attribute__((noinline)) unsigned long shape_descend(unsigned long n,
						      unsigned long (*leaf)(unsigned long))
{
	unsigned long value = n ? shape_descend(n - 1, leaf) : leaf(n);

	OPAQUE(value);
	return value + 1;
}

unsigned long shape_straight(unsigned long n)
{
	__asm__ volatile(".rept 300; inc %0; .endr" : "+r"(n));
	return n;
}
