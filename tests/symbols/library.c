/* A library with aliases, a local function and imports, for the tests of the ELF reader. */
int imported(int n);
int also_imported(int n);
int usual_name(int n);

static __attribute__((noipa)) int local_helper(int n)
{
	return also_imported(n) + 1;
}

int usual_name(int n)
{
	return imported(local_helper(n)) + 1;
}

int __underscored_name(int n) __attribute__((alias("usual_name")));
int weak_and_longer_name(int n) __attribute__((weak, alias("usual_name")));
