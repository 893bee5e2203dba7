/*
 * Spins in a PLT stub until SIGVTALRM ends it. How many samples fall on a stub that is merely
 * passed through is up to the processor, and may be none.
 *
 * usage: stub MAIN STUB SLOTS SIZE (in hex, as linked: main, strlen's stub, and .got.plt)
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

__attribute__((noinline)) size_t length(const char *text)
{
	return strlen(text);
}

static uintptr_t hex(const char *text)
{
	return strtoul(text, NULL, 16);
}

int main(int argc, char **argv)
{
	const struct itimerval timer = { .it_value.tv_usec = 100000 };
	uintptr_t bias, stub, count;
	volatile uintptr_t *slots;

	if (argc != 5)
		return 2;
	bias = (uintptr_t)main - hex(argv[1]);
	stub = bias + hex(argv[2]);
	slots = (uintptr_t *)(bias + hex(argv[3])); /* NOLINT(performance-no-int-to-ptr) */
	count = hex(argv[4]) / sizeof(*slots);
	setitimer(ITIMER_VIRTUAL, &timer, NULL);
	/* The first three are the loader's, and may be read-only. */
	for (uintptr_t i = 3; i < count; i++)
		slots[i] = stub;
	return (int)length(argv[0]);
}
