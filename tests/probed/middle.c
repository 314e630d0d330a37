/* A library that calls back into its program, so that a stack has frames in both. */
long in_library(long (*function)(long));

long in_library(long (*function)(long))
{
	return function(1) + 1;
}
