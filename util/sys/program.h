/* The file behind the name of a command. */
#pragma once

/* Finds a program as execvp would. -ENOENT if there is none, -EACCES if it can't be run. */
int program_find(const char *name, char **path);
