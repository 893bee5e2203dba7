#include "libbinary/start_routine.h"

#include <string.h>

enum {
	REACH = 48 /* no signature is further from a byte of its routine */
};

#define SIGNATURE(bytes) bytes, sizeof(bytes) - 1

/* mov x8, #SYS_clone; svc #0; cbz x0, .+8; ret */
#define ARM_CLONE "\x88\x1b\x80\xd2\x01\x00\x00\xd4\x40\x00\x00\xb4\xc0\x03\x5f\xd6"
/* ldp x1, x0, [sp], #16; blr x1 */
#define ARM_CHILD "\xe1\x03\xc1\xa8\x20\x00\x3f\xd6"

static const struct {
	const char *name, *signature;
	uint8_t length;
	uint8_t lead; /* the bytes of the signature that come before the routine */
	uint8_t size, shared_size;
	uint16_t machine;
	bool then_cbnz; /* the signature is followed by a short cbnz x0 that leads back */
} routines[] = {
	/* musl: syscall; test %eax, %eax; jne; xor %ebp, %ebp; pop %rdi; call *%r9 */
	{ "__clone", SIGNATURE("\x0f\x05\x85\xc0\x75\x0f\x31\xed\x5f\x41\xff\xd1"), 2, 19, 4,
	  EM_X86_64, false },
	{ "__clone", SIGNATURE(ARM_CLONE ARM_CHILD), 8, 24, 8, EM_AARCH64, false },
	/* Later versions clear x29. */
	{ "__clone", SIGNATURE(ARM_CLONE "\x1d\x00\x80\xd2" ARM_CHILD), 8, 28, 8, EM_AARCH64,
	  false },

	/* glibc: mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi; je */
	{ "__start_context", SIGNATURE("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff\x74"), 0, 26, 0,
	  EM_X86_64, false },
	/* nop or bti c; mov x0, x19 */
	{ "__startcontext", SIGNATURE("\x1f\x20\x03\xd5\xe0\x03\x13\xaa"), 0, 16, 0, EM_AARCH64,
	  true },
	{ "__startcontext", SIGNATURE("\x5f\x24\x03\xd5\xe0\x03\x13\xaa"), 0, 16, 0, EM_AARCH64,
	  true },
	/* ret; lea (%esp,%ebx,4), %esp; cmpl $0, (%esp) */
	{ "makecontext", SIGNATURE("\xc3\x8d\x24\x9c\x83\x3c\x24\x00"), 1, 31, 0, EM_386, false },

	/* Boost.Context: push %rbp; jmp *%rbx; xor %rdi, %rdi; call. Then the same with endbr64. */
	{ "make_fcontext", SIGNATURE("\x55\xff\xe3\x48\x31\xff\xe8"), 0, 12, 0, EM_X86_64, false },
	{ "make_fcontext",
	  SIGNATURE("\xf3\x0f\x1e\xfa\x55\xff\xe3\xf3\x0f\x1e\xfa\x48\x31\xff\xe8"), 0, 20, 0,
	  EM_X86_64, false },
	/* adr x1, .+12; str x1, [x0, #0x98]; ret; mov x0, #0 */
	{ "make_fcontext",
	  SIGNATURE("\x61\x00\x00\x10\x01\x4c\x00\xf9\xc0\x03\x5f\xd6\x00\x00\x80\xd2"), 12, 8, 0,
	  EM_AARCH64, false },
};

static bool is_cbnz_back(const uint8_t *at)
{
	return !(at[0] & 0x1f) && at[2] == 0xff && at[3] == 0xb5;
}

bool xp_start_routine_at(const struct xp_binary *binary, uint64_t elf_vaddr,
			 struct xp_start_routine *routine)
{
	uint8_t bytes[2 * REACH];

	xp_binary_read(binary, elf_vaddr, REACH, bytes, sizeof(bytes));
	for (size_t i = 0; i < G_N_ELEMENTS(routines); i++) {
		const uint8_t *found = routines[i].machine != binary->header.e_machine ?
					       NULL :
					       memmem(bytes, sizeof(bytes), routines[i].signature,
						      routines[i].length);
		size_t into = found ? REACH - (size_t)(found - bytes) - routines[i].lead : SIZE_MAX;

		if (into < routines[i].size &&
		    (!routines[i].then_cbnz || is_cbnz_back(found + routines[i].length))) {
			*routine = (struct xp_start_routine){ routines[i].name, elf_vaddr - into,
							      routines[i].size,
							      routines[i].shared_size };
			return true;
		}
	}
	return false;
}
