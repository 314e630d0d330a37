/* main calls in_library, which calls called_back. */
long in_library(long (*function)(long));

static long called_back(long n)
{
	return n + 1;
}

int main(void)
{
	return in_library(called_back) != 3;
}
