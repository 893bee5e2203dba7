/* x86-64 code without unwind tables, as hand-written assembly and JIT compilers produce it. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
	ROUNDS = 200000000
};

/* No frame, no CFI and no size. */
__asm__(".text\n"
	".globl bare_leaf\n"
	"bare_leaf: dec %rdi; jnz bare_leaf; ret\n");
void bare_leaf(long rounds);

static volatile int sink;

__attribute__((noinline)) static void calls_bare(void)
{
	bare_leaf(ROUNDS);
	sink++;
}

__attribute__((noinline)) static void calls_generated(void)
{
	/* push %rbp; mov %rsp,%rbp; 1: dec %rdi; jnz 1b; pop %rbp; ret */
	static const char code[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
	void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(page, code, sizeof(code));
	mprotect(page, 4096, PROT_READ | PROT_EXEC);
	((void (*)(long))page)(ROUNDS);
	sink++;
}

int main(void)
{
	calls_bare();
	calls_generated();
	return sink != 2;
}
