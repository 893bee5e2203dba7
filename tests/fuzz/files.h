/* Files for the targets whose parser takes a path. They last until the process exits. */
#ifndef XP_TESTS_FUZZ_FILES_H
#define XP_TESTS_FUZZ_FILES_H

#include <stddef.h>

/* The path of `name` in the process's own directory. Free it with g_free(). */
char *fuzz_path(const char *name);

/* Replaces the file of that name, and makes the directories above it. */
void fuzz_write(const char *name, const void *data, size_t size);

/* Removes a file or a tree, if it is there. */
void fuzz_remove(const char *name);

#endif
