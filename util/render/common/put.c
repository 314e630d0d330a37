#include "util/render/common/put.h"

#include <sys/param.h>

#include "util/base/text.h"

void put_spaces(FILE *out, int count)
{
	static const char spaces[] = "                                ";
	const int most = sizeof(spaces) - 1;

	for (; count > 0; count -= most)
		fwrite_unlocked(spaces, 1, MIN(count, most), out);
}

int put_number(FILE *out, uint64_t value, int width, char pad)
{
	char digits[20];
	int count = 0;

	do
		digits[count++] = '0' + value % 10;
	while (value /= 10);
	for (int i = count; i < width; i++)
		put_char(out, pad);
	for (int i = count; i > 0; i--)
		put_char(out, digits[i - 1]);
	return count;
}

void put_name(FILE *out, const char *name)
{
	const char *end = name;

	while (*end >= ' ' && *end <= '~')
		end++;
	if (*end)
		text_print(out, 0, name);
	else
		fwrite_unlocked(name, 1, end - name, out);
}

void put_symbol(FILE *out, const char *name, const char *module)
{
	put_name(out, name);
	if (module) {
		put_text(out, " [");
		put_name(out, module);
		put_char(out, ']');
	}
}
