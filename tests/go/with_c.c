/* The C side of with_c.go. */
int callBack(int n);
int fromGo(int n);

int fromGo(int n)
{
	return callBack(n) + 1;
}
