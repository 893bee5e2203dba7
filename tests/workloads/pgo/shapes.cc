/* For profiles that a compiler reads: a virtual call, a template, a lambda and an exception. */
#include <cstdlib>

volatile int sink;

struct Shape {
	virtual int area(int n) const = 0;
};

struct Square : Shape {
	int area(int n) const override;
};

struct Line : Shape {
	int area(int n) const override;
};

int Square::area(int n) const
{
	return n * n;
}

int Line::area(int n) const
{
	if (n < 0)
		throw n;
	return 0;
}

template <typename F> __attribute__((always_inline)) static inline void repeat(int times, F work)
{
	for (int i = 0; i < times; i++)
		work(i);
}

namespace
{
__attribute__((noinline)) void measure(const Shape &shape, int n)
{
	repeat(
		n & 3, [&](int i) __attribute__((always_inline)) {
			sink = i;
			sink += shape.area(n); /* lambda */
		});
}
} // namespace

int main(int argc, char **argv)
{
	static const Square square;
	static const Line line;
	const Shape *volatile shapes[] = { &square, &line };

	for (int n = 0; n < 100; n++) {
		try {
			measure(*shapes[n % 25 == 1], n);
		} catch (int) {
			sink = 0;
		}
	}
	return argc > 1 && std::atoi(argv[1]);
}
