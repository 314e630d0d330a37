/* Functions whose names nm, nm -C and gdb each print in a way of their own. */
#include <cstdio>
#include <cstdlib>
#include <string>

#define KEPT __attribute__((noipa))

extern "C" {
int table_of_numbers[4];

KEPT char *plain_c(int, char **words)
{
	return words[0];
}

KEPT int loop__run(int turns)
{
	return turns + 1;
}

static __attribute__((noinline)) int cloned_c(int value, int factor, int)
{
	if (value == 12345)
		abort();
	return printf("%d\n", value * factor);
}

int bare_label(void);
}

__asm__(".pushsection .text\n.globl bare_label\nbare_label: nop\nret\n.popsection");

namespace
{
KEPT int nameless()
{
	return 3;
}
} // namespace

namespace shop
{
struct basket {
	long items;

	KEPT virtual ~basket()
	{
	}

	KEPT long count() const
	{
		return items;
	}

	KEPT long operator[](const char *name)
	{
		return items + *name;
	}

	KEPT explicit operator bool()
	{
		return items;
	}
};

KEPT std::string label(int number)
{
	return std::string(number, 'x');
}

KEPT int buy(int count)
{
	return count + 4;
}

KEPT int buy(const char *name, unsigned long count)
{
	return *name + count;
}

template <typename T, unsigned long N> KEPT T *pick(T *from)
{
	return from + N;
}

static __attribute__((noinline)) int cloned(int value, int factor, int)
{
	if (value == 12345)
		abort();
	return printf("%d;\n", value + factor);
}
} // namespace shop

int main(int argc, char **argv)
{
	auto twice = [](int value) KEPT { return 2 * value; };
	shop::basket basket;

	basket.items = loop__run(argc) + nameless() + twice(argc);
	basket.items += cloned_c(argc, 7, 1) + cloned_c(argc + 1, 7, 2) + shop::cloned(argc, 9, 1) +
			shop::cloned(argc + 1, 9, 2);
	basket.items += shop::buy(argc) + shop::buy(plain_c(argc, argv), 2);
	basket.items += shop::label(argc).size() + *shop::pick<int, 3>(table_of_numbers);
	bare_label();
	return !basket || !basket.count() || !basket["a"];
}
