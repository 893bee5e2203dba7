// C++ names: a namespace, overloads, and a template argument with a comma.
#include <ctime>
#include <map>
#include <string>

namespace shop
{
volatile unsigned long sink;

template <typename T> __attribute__((noinline)) void count(const T & /*unused*/, long ms)
{
	for (std::clock_t end = std::clock() + ms * (CLOCKS_PER_SEC / 1000); std::clock() < end;)
		for (int i = 0; i < 50000; i++)
			sink = sink * 3 + i;
}

__attribute__((noinline)) void price(int item)
{
	count(item, 300);
	sink = sink + 1;
}

__attribute__((noinline)) void price(const std::map<std::string, int> &basket)
{
	count(basket, 100);
	sink = sink + 1;
}
__attribute__((noinline)) void label(const char * /*unused*/)
{
	count(1, 20);
	sink = sink + 1;
}

__attribute__((noinline)) void label(const char * /*unused*/, int * /*unused*/)
{
	count(1, 20);
	sink = sink + 2;
}
} // namespace shop

int main(int argc, char **argv)
{
	if (argc > 1) {
		shop::label(argv[1]);
		shop::label(argv[1], &argc);
	}
	shop::price(argc);
	shop::price(std::map<std::string, int>());
}
