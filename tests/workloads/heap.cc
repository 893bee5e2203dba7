// Each function leaks a size of its own, by one form of `new`. It is also built as a plugin.
#include <cstdlib>
#include <new>
#include <vector>

#define KEEP extern "C" __attribute__((noinline))

struct alignas(64) Aligned {
	char bytes[192];
};

static void *volatile block;

KEEP void by_new()
{
	block = new long[1]{ 0 };
}

KEEP void by_array()
{
	block = new char[201];
}

KEEP void by_nothrow()
{
	block = new (std::nothrow) char[202];
}

KEEP void by_aligned()
{
	block = new Aligned;
}

KEEP void gives_back()
{
	std::vector<int> numbers(1000);

	block = numbers.data();
	block = new Aligned;
	delete static_cast<Aligned *>(block);
	block = new char[5000];
	delete[] static_cast<char *>(block);
}

KEEP int play()
{
	volatile size_t too_much = size_t{ 1 } << 62;

	by_new();
	by_array();
	by_nothrow();
	by_aligned();
	gives_back();
	try {
		block = new char[too_much];
	} catch (const std::bad_alloc &) {
		return 0;
	}
	return 1;
}

int main()
{
	return play();
}
