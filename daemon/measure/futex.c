#include "daemon/measure/futex.h"

#include <linux/futex.h>

#include "daemon/stack/unwind/walk.h"
#include "daemon/system/data_maps.h"
#include "libbase/clock.h"
#include "libbase/interner.h"

#define CHECKED_FOR_NS XP_SECOND

enum {
	LOCK_PI2 = 13, /* newer than some of the headers that this builds with */
	CONTENDED = 2, /* in the word of glibc's mutex, and Rust's */
	LOWEST_ADDRESS = 4096,
	RECENT_CHECKS = 1024,
};

static enum xp_futex_kind kind_of(const uint64_t arguments[3])
{
	if (arguments[0] < LOWEST_ADDRESS || arguments[0] % sizeof(uint32_t))
		return XP_NO_FUTEX;
	switch ((int)arguments[1] & FUTEX_CMD_MASK) {
	case FUTEX_WAIT:
		return (uint32_t)arguments[2] == CONTENDED ? XP_FUTEX_OF_MUTEX : XP_FUTEX;
	case FUTEX_LOCK_PI:
	case LOCK_PI2:
		return XP_FUTEX_OF_MUTEX;
	case FUTEX_WAIT_BITSET:
	case FUTEX_WAIT_REQUEUE_PI:
		return XP_FUTEX;
	default:
		return XP_NO_FUTEX;
	}
}

struct search {
	const struct xp_mapping *wanted;
	bool any, found;
};

static void compare(void *user, uint32_t tid G_GNUC_UNUSED, const struct xp_mapping_record *mapping)
{
	struct search *search = user;

	search->any = true;
	search->found |= search->wanted->start - mapping->start < mapping->length &&
			 !xp_path_is_anonymous(mapping->path);
}

/* Nothing tells that a library has been unloaded, after which other memory may be in its place. */
static bool is_loaded(const struct xp_process *process, const struct xp_mapping *code)
{
	static struct check {
		uint64_t pid, start, until_ns;
		bool is_loaded;
	} recent[RECENT_CHECKS];
	struct check *check = &recent[xp_hash(process->pid, code->start) % RECENT_CHECKS];
	struct search search = { .wanted = code };

	if (code->image->path == process->program)
		return true;
	if (check->pid != process->pid || check->start != code->start ||
	    check->until_ns < xp_now_ns()) {
		xp_procfs_mappings(process->pid, compare, &search);
		*check = (struct check){ process->pid, code->start, xp_now_ns() + CHECKED_FOR_NS,
					 search.found || !search.any };
	}
	return check->is_loaded;
}

struct xp_futex xp_futex_of_call(const struct xp_process *process, const uint64_t arguments[3])
{
	struct xp_futex futex = { kind_of(arguments), .address = arguments[0] };
	const struct xp_mapping *code;

	if (!futex.kind)
		return (struct xp_futex){ 0 };
	code = xp_data_maps_binary_at(&process->maps, futex.address, &futex.elf_vaddr);
	if (code && is_loaded(process, code))
		futex.binary = xp_image_get(code->image);
	else
		futex.elf_vaddr = 0;
	return futex;
}

struct xp_futex xp_futex_of_sample(const struct xp_process *process, const struct xp_sample *sample)
{
	const struct xp_arch *arch = xp_arch_of_machine(sample->machine);
	uint64_t arguments[3];
	struct xp_regs regs;

	if (!arch || !sample->regs || !xp_regs_pick(&regs, arch, sample->regs, sample->regs_mask))
		return (struct xp_futex){ 0 };
	for (size_t i = 0; i < G_N_ELEMENTS(arguments); i++)
		arguments[i] = regs.value[arch->arguments[i]];
	return xp_futex_of_call(process, arguments);
}

void xp_futex_clear(struct xp_futex *futex)
{
	xp_image_put(futex->binary);
	*futex = (struct xp_futex){ 0 };
}
