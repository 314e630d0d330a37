// Throws through timed functions, and prints how many exceptions it caught.
#include <cstdio>
#include <stdexcept>
#include <string>

#define OPAQUE __attribute__((noipa))

namespace shop
{

OPAQUE int buy(int count)
{
	if (count % 2)
		throw std::runtime_error("sold out");
	return count;
}

OPAQUE int buy(const char *item)
{
	return *item;
}

OPAQUE void refuse(int count)
{
	if (count % 2)
		throw count;
}

// Only an exception leads to one of its returns.
OPAQUE __attribute__((optimize("no-crossjumping"))) int haggle(int count)
{
	try {
		refuse(count);
	} catch (...) {
		return -1;
	}
	return 0;
}

template <typename T> OPAQUE T weigh(T amount)
{
	return amount + 1;
}

OPAQUE std::string label(char letter)
{
	return std::string(1, letter);
}

} // namespace shop

int main()
{
	int caught = 0;

	for (int i = 0; i < 20; i++) {
		try {
			shop::buy(i);
		} catch (const std::runtime_error &) {
			caught++;
		}
		shop::haggle(i);
	}
	for (int i = 0; i < 3; i++) {
		shop::buy("tea");
		shop::weigh(i);
		shop::label('a');
	}
	shop::weigh(1.5);
	std::printf("caught %d\n", caught);
}
