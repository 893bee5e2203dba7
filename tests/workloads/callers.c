/*
 * main calls top, which calls mid, which calls leaf. Each is compiled by itself, with -DPART=1 to
 * 4, so that each can have its own flags. INDIRECT calls through pointers, and TAIL by way of a
 * jump. With OPAQUE, the instructions of mid do not tell the size of its frame; if it is 2, nor do
 * those of leaf.
 */
#include <stdio.h>
#include <time.h>

extern volatile long sink;
void top(void), mid(void), leaf(void), relay(void);

#ifdef INDIRECT
#define CALL(function)                                     \
	do {                                               \
		void (*volatile pointer)(void) = function; \
		pointer();                                 \
	} while (0)
#else
#define CALL(function) function()
#endif

#if defined(OPAQUE) && defined(__x86_64__)
#define MOVE_SP() __asm__ volatile("sub %0, %%rsp" : : "r"(0L))
#elif defined(OPAQUE) && defined(__aarch64__)
#define MOVE_SP() __asm__ volatile("sub sp, sp, %0, uxtx #1" : : "r"(0L))
#else
#define MOVE_SP()
#endif

#if PART == 1
volatile long sink;

/* Leaves return addresses where the next call's locals will lie. */
__attribute__((noinline)) static void litter(int depth)
{
	char text[8];

	if (depth)
		litter(depth - 1);
	sink += snprintf(text, sizeof(text), "%d", depth);
}

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 10) {
		litter(20);
		CALL(top);
	}
	return 0;
}
#elif PART == 2
void top(void)
{
	volatile char unwritten[256];

	unwritten[0] = 0;
#ifdef TAIL
	CALL(relay);
#else
	CALL(mid);
#endif
	sink += unwritten[0];
}
#elif PART == 3
void relay(void)
{
	CALL(mid);
}

__attribute__((noinline)) void mid(void)
{
	volatile char unwritten[256];

	unwritten[0] = 0;
	MOVE_SP();
	CALL(leaf);
	MOVE_SP();
	sink += unwritten[0];
}
#else
void leaf(void)
{
#if OPAQUE > 1
	MOVE_SP();
#endif
	for (long i = 0; i < 3000000; i++)
		sink++;
#if OPAQUE > 1
	MOVE_SP();
#endif
}
#endif
