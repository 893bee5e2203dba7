/* An x86-64 function whose frame only its CFI can tell, since it moves sp by a register. */
#include <time.h>

void described(long rounds, long size);

__asm__(".cfi_sections .debug_frame; .text; .type described, @function; described:"
	".cfi_startproc; push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16; xor %ebp, %ebp;"
	"sub %rsi, %rsp; .cfi_def_cfa_offset 48; 1: dec %rdi; jnz 1b;"
	"add %rsi, %rsp; .cfi_def_cfa_offset 16; pop %rbp; .cfi_def_cfa_offset 8; ret;"
	".cfi_endproc; .size described, . - described");

int main(void)
{
	while (clock() < CLOCKS_PER_SEC / 20)
		described(1000000, 32);
	return 0;
}
