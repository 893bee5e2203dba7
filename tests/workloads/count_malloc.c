/* Preloaded, appends to the file "allocations" how often a process allocated. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

static atomic_long allocations;

void *malloc(size_t size)
{
	allocations++;
	return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	allocations++;
	return __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	allocations++;
	return __libc_realloc(ptr, size);
}

__attribute__((destructor)) static void report(void)
{
	FILE *out = fopen("allocations", "a");

	if (out) {
		fprintf(out, "%ld\n", (long)allocations);
		fclose(out);
	}
}
