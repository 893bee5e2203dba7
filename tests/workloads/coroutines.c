/*
 * Switches to a coroutine and back for a tenth of a second. With -DBOOST it does so through the
 * three functions on which Boost.Context builds its fibers and continuations.
 */
#include <stddef.h>
#include <time.h>
#include <ucontext.h>

static volatile int sink;

__attribute__((noinline)) static void work(int rounds)
{
	for (int i = 0; i < rounds; i++)
		sink++;
}

#ifdef BOOST
struct transfer {
	void *context, *data;
};

void *make_fcontext(void *top, size_t size, void (*function)(struct transfer));
struct transfer jump_fcontext(void *context, void *data);
struct transfer ontop_fcontext(void *context, void *data,
			       struct transfer (*function)(struct transfer));

static struct transfer on_top(struct transfer from)
{
	return from;
}

static void coroutine(struct transfer from)
{
	for (;;) {
		work(10);
		from = jump_fcontext(from.context, NULL);
	}
}

static void run(char *stack, size_t size)
{
	void *context = make_fcontext(stack + size, size, coroutine);

	for (int i = 0; i < 1000; i++)
		context =
			ontop_fcontext(jump_fcontext(context, NULL).context, NULL, on_top).context;
}
#else
static ucontext_t outer, inner;

static void coroutine(void)
{
	work(10000);
	swapcontext(&inner, &outer);
	sink++;
}

static void run(char *stack, size_t size)
{
	getcontext(&inner);
	inner.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = size };
	inner.uc_link = &outer;
	makecontext(&inner, coroutine, 0);
	swapcontext(&outer, &inner);
	swapcontext(&outer, &inner);
}
#endif

int main(void)
{
	/* Here, the frames of main() are in the coroutine's copy too. */
	char stack[8192] = { 0 };

	while (clock() < CLOCKS_PER_SEC / 10)
		run(stack, sizeof(stack));
	return 0;
}
