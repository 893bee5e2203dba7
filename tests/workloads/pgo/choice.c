/*
 * For profiles that a compiler reads. With the argument "odd" or "even", nearly all rounds take
 * that side of one branch, and call that function through a pointer. The tests know the lines by
 * their tags.
 */
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

int twin_elsewhere(int n);
volatile int sink;

APART void on_odd(int n)
{
	sink += n; /* on_odd */
}

APART void on_even(int n)
{
	sink -= n; /* on_even */
}

static inline void mix(int n)
{
	if (n & 4)	   /* test */
		sink ^= n; /* mix */
}

APART void choose(int odd, int n)
{
	if (odd) {	   /* choose */
		on_odd(n); /* odd */
		sink = 1;
	} else {
		mix(n);	    /* inlined */
		on_even(n); /* even */
		sink = 2;
	}
	sink = 3; /* joined */
}

APART void dispatch(void (*handler)(int), int n)
{
	handler(n); /* dispatch */
	sink = 4;
}

/* GCC makes a clone of it for the constant. */
static APART int twin(int n, int step)
{
	for (int i = 0; i < (n & 7); i++)
		sink += step; /* twin */
	return sink;
}

APART int descend(int n)
{
	if (n < 2)
		return n;
	sink = descend(n - 1);
	return sink;
}

APART void cases(int n)
{
	switch (n % 7) {
	case 0:
		sink += 3;
		/* fall through */
	case 1:
		sink *= 5;
		break;
	case 2:
		on_odd(n);
		/* fall through */
	case 3:
		sink ^= 9;
		break;
	case 4:
		sink <<= 1;
		break;
	case 5:
		sink /= 3;
		break;
	}
	if (sink == 123456789)
		abort(); /* cold */
}

int main(int argc, char **argv)
{
	int odd = argc > 1 && !strcmp(argv[1], "odd"), rounds = argc > 2 ? atoi(argv[2]) : 100;

	for (int n = 0; n < rounds; n++) {
		int side = odd ^ (n % 20 == 0);

		choose(side, n);
		dispatch(side ? on_odd : on_even, n);
		twin(n, 3);
		twin_elsewhere(n);
		descend(n & 3);
		cases(n);
	}
	return 0;
}
