#include "daemon/stack/runtime/jit/rules.h"

#include <errno.h>
#include <glib.h>

#include "daemon/stack/unwind/code.h"
#include "daemon/stack/unwind/derive/shape.h"

enum {
	PAGE_BYTES = 4096 /* or a multiple */
};

struct generated_code {
	struct xp_code base;
	const struct xp_process_reader *reader;
	const struct xp_process *process;
};

static bool is_generated(const struct generated_code *code, uint64_t address)
{
	const struct xp_mapping *mapping = xp_maps_find(&code->process->maps, address);

	return mapping && mapping->image->generated;
}

/* Reads only generated code: what lies beside it may be a file, whose pages can take for ever. */
static void read_process(const void *user, uint64_t address, size_t before, uint8_t *bytes,
			 size_t size)
{
	const struct generated_code *code = user;
	uint64_t first = address - before, start = address / PAGE_BYTES * PAGE_BYTES, end = start;

	memset(bytes, 0, size);
	while (start > first && is_generated(code, start - 1))
		start -= PAGE_BYTES;
	while (end < first + size && is_generated(code, end))
		end += PAGE_BYTES;
	start = MAX(start, first);
	end = MIN(end, first + size);
	if (start >= end)
		return;
	/* An earlier page may have been unmapped, which no record tells. */
	if (code->reader->memory(code->process->pid, start, bytes + (start - first), end - start) ==
		    -EFAULT &&
	    before)
		read_process(code, address, 0, bytes + before, size - before);
}

/* There is a rule only where the instructions make the frame certain. */
static bool ask(struct xp_code *code, uint64_t address, enum xp_question question,
		bool may_wait G_GNUC_UNUSED, struct xp_rule *rule)
{
	const struct xp_arch *arch = xp_arch_native();
	uint8_t bytes[XP_CODE_BEFORE + XP_CODE_AFTER];
	const struct xp_code_site site = { .pc = bytes + XP_CODE_BEFORE,
					   .is_return = question == XP_ASK_RETURN };

	*rule = (struct xp_rule){ .kind = XP_RULE_NONE };
	if (!arch || question == XP_ASK_CALL)
		return true;
	if (question == XP_ASK_EXACT || question == XP_ASK_RETURN) {
		read_process(code, address, XP_CODE_BEFORE, bytes, sizeof(bytes));
		arch->recognize(arch, &site, rule);
	} else {
		xp_shape_rule(arch, read_process, code, address, question == XP_ASK_RETURN_SHAPE,
			      rule);
	}
	return true;
}

void xp_jit_rules_add(struct xp_image *image, const struct xp_process_reader *reader,
		      const struct xp_process *process)
{
	struct generated_code code = { { .ask = ask }, reader, process };

	image->code = g_memdup2(&code, sizeof(code));
	image->free_code = g_free;
}
