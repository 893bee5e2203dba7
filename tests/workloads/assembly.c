/* Hand-written x86-64 functions, as numerical libraries have them. Each gets an equal time. */
#include <time.h>

void pushes(long rounds), realigns(long rounds), red_zone(long rounds), lies(long rounds),
	lies_better(long rounds);

#define FUNCTION(name, code) \
	__asm__(".text; .type " #name ", @function;" #name ":" code "; .size " #name ", . - " #name)
#define SPIN "1: dec %rdi; jnz 1b;"

FUNCTION(pushes, "push %rbx; push %rbp; sub $40, %rsp; xor %ebp, %ebp;" SPIN
		 "add $40, %rsp; pop %rbp; pop %rbx; ret");
FUNCTION(realigns, "push %rbx; mov %rsp, %rbx; sub $256, %rsp; and $-512, %rsp; call pushes;"
		   "mov %rbx, %rsp; pop %rbx; ret");

/* Its CFI is right: the CFA is 8 more than the word below sp. */
FUNCTION(red_zone, ".cfi_startproc; mov %rsp, %rax; .cfi_def_cfa_register %rax;"
		   "sub $256, %rsp; mov %rax, -8(%rsp);"
		   ".cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8;" SPIN
		   "mov -8(%rsp), %rsp; .cfi_def_cfa %rsp, 8; ret; .cfi_endproc");

/* Its first return goes to an address that no call has left. */
FUNCTION(lies, "push %rbp; xor %ebp, %ebp; lea 2f(%rip), %rax; push %rax;" SPIN
	       "ret; .fill 8, 1, 0x90; 2: pop %rbp; ret");

/* And this one's to an address that only a call of another function could have left. */
FUNCTION(lies_better, "push %rbp; xor %ebp, %ebp; lea 2f(%rip), %rax; push %rax;" SPIN
		      "ret; .fill 8, 1, 0x90; call pushes; 2: pop %rbp; ret");

/* Its frame is found through the frame pointer, which its callees must therefore give back. */
__attribute__((noinline)) static void calls(void (*function)(long), int size)
{
	volatile char array[size];
	clock_t end = clock() + CLOCKS_PER_SEC / 25;

	do
		function(1000000);
	while (clock() < end);
	array[0] = 0;
}

int main(int argc, char **argv)
{
	(void)argv;
	calls(realigns, argc);
	calls(red_zone, argc);
	calls(lies, argc);
	calls(lies_better, argc);
	return 0;
}
