/* The names of error numbers, with those that only the kernel sees. */
#pragma once

#define ERROR_NUMBER_MAX 4095

/* "EISDIR" for 21; or NULL. */
const char *error_number_name(int number);

/* 0 if no error has that name. */
int error_number_find(const char *name);
