/* Its static function has the name of one in choice.c. */
extern volatile int sink;

static __attribute__((noinline)) int twin(int n)
{
	if (n & 1)
		sink = n; /* other twin */
	return sink;
}

int twin_elsewhere(int n)
{
	return twin(n) + 1;
}
