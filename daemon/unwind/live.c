#include "daemon/unwind/live.h"

#include <errno.h>
#include <glib.h>
#include <sys/uio.h>

#include "daemon/unwind/shape.h"

enum {
	PAGE_BYTES = 4096 /* or a multiple */
};

static void read_process(const void *pid, uint64_t address, size_t before, uint8_t *bytes,
			 size_t size)
{
	uint64_t first = address - before;

	memset(bytes, 0, size);
	/* The mapping may begin later than the bytes that are wanted. */
	for (size_t skip = 0; skip <= before; skip += PAGE_BYTES - (first + skip) % PAGE_BYTES) {
		const struct iovec to = { bytes + skip, size - skip };
		const struct iovec from = { GSIZE_TO_POINTER(first + skip), size - skip };

		if (process_vm_readv(*(const pid_t *)pid, &to, 1, &from, 1, 0) > 0 ||
		    errno != EFAULT)
			return;
	}
}

void xp_live_rule(uint32_t pid, uint64_t address, bool is_return, struct xp_rule *rule)
{
	const struct xp_arch *arch = xp_arch_native();
	uint8_t bytes[XP_CODE_BEFORE + XP_CODE_AFTER];
	const struct xp_code_site site = { .pc = bytes + XP_CODE_BEFORE, .is_return = is_return };

	if (!arch)
		return;
	read_process(&pid, address, XP_CODE_BEFORE, bytes, sizeof(bytes));
	arch->recognize(arch, &site, rule);
}

void xp_live_shape(uint32_t pid, uint64_t address, bool is_return, struct xp_rule *rule)
{
	if (xp_arch_native())
		xp_shape_rule(xp_arch_native(), read_process, &pid, address, is_return, rule);
}
