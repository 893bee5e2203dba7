#include "daemon/stack/runtime/jit/rules.h"

#include <errno.h>
#include <glib.h>
#include <sys/uio.h>

#include "daemon/stack/unwind/shape.h"

enum {
	PAGE_BYTES = 4096 /* or a multiple */
};

static bool is_generated(const struct xp_live_code *code, uint64_t address)
{
	const struct xp_mapping *mapping = xp_maps_find(code->maps, address);

	return mapping && mapping->image->generated;
}

/* Reads only generated code: what lies beside it may be a file, whose pages can take for ever. */
static void read_process(const void *user, uint64_t address, size_t before, uint8_t *bytes,
			 size_t size)
{
	const struct xp_live_code *code = user;
	uint64_t first = address - before, start = address / PAGE_BYTES * PAGE_BYTES, end = start;
	struct iovec to, from;

	memset(bytes, 0, size);
	while (start > first && is_generated(code, start - 1))
		start -= PAGE_BYTES;
	while (end < first + size && is_generated(code, end))
		end += PAGE_BYTES;
	start = MAX(start, first);
	end = MIN(end, first + size);
	if (start >= end)
		return;
	to = (struct iovec){ bytes + (start - first), end - start };
	from = (struct iovec){ GSIZE_TO_POINTER(start), end - start };
	/* An earlier page may have been unmapped, which no record tells. */
	if (process_vm_readv((pid_t)code->pid, &to, 1, &from, 1, 0) < 0 && errno == EFAULT &&
	    before)
		read_process(code, address, 0, bytes + before, size - before);
}

void xp_live_rule(const struct xp_live_code *code, uint64_t address, bool is_return,
		  struct xp_rule *rule)
{
	const struct xp_arch *arch = xp_arch_native();
	uint8_t bytes[XP_CODE_BEFORE + XP_CODE_AFTER];
	const struct xp_code_site site = { .pc = bytes + XP_CODE_BEFORE, .is_return = is_return };

	if (!arch)
		return;
	read_process(code, address, XP_CODE_BEFORE, bytes, sizeof(bytes));
	arch->recognize(arch, &site, rule);
}

void xp_live_shape(const struct xp_live_code *code, uint64_t address, bool is_return,
		   struct xp_rule *rule)
{
	if (xp_arch_native())
		xp_shape_rule(xp_arch_native(), read_process, code, address, is_return, rule);
}
