/* Code for composed samples to lie in. It never runs, and is small so that it compiles at once. */
#include <stdio.h>

#ifndef HEAVY /* renamed at build time to tell two builds apart */
#define HEAVY heavy
#endif

#define APART __attribute__((noinline))

static volatile long sink;

static inline __attribute__((always_inline)) void step(long by)
{
	sink = sink * 3 + by; /* inlined */
}

APART void HEAVY(long rounds)
{
	sink = 0; /* first */
	for (long i = 0; i < rounds; i++)
		step(i);
}

APART void light(long rounds)
{
	while (rounds--)
		step(-rounds);
}

APART static void split(long rounds)
{
	HEAVY(3 * rounds);
	light(rounds);
	sink = 1;
}

int main(int argc, char **argv)
{
	split(argc);
	return puts(*argv) < 0;
}
