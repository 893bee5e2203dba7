#include "daemon/measure/waits.h"

#include <fcntl.h>

#include "daemon/stack/unwind/arch.h"
#include "libbase/file.h"
#include "libprocess/procfs.h"

enum {
	STACK_BYTES = 64 << 10
};

static void frame_clear(void *frame)
{
	xp_image_put(((struct xp_frame *)frame)->image);
}

void xp_wait_set_stack(struct xp_wait *wait, const struct xp_frames *frames)
{
	if (!wait->frames) {
		wait->frames = g_array_new(FALSE, FALSE, sizeof(struct xp_frame));
		g_array_set_clear_func(wait->frames, frame_clear);
	}
	for (size_t i = 0; i < frames->count; i++)
		xp_image_get(frames->frame[i].image);
	g_array_set_size(wait->frames, 0);
	g_array_append_vals(wait->frames, frames->frame, (guint)frames->count);
}

void xp_wait_add_leaf(struct xp_wait *wait, struct xp_image *image)
{
	if (wait->frames->len < XP_MAX_FRAMES)
		g_array_prepend_vals(wait->frames, &(struct xp_frame){ xp_image_get(image), 0 }, 1);
}

uint64_t xp_wait_take(struct xp_wait *wait, uint64_t now_ns, struct xp_frames *frames)
{
	uint64_t owed_ns = now_ns - MIN(now_ns, wait->since_ns);

	wait->since_ns += owed_ns;
	frames->count = wait->frames->len;
	memcpy(frames->frame, wait->frames->data, frames->count * sizeof(*frames->frame));
	return owed_ns;
}

void xp_wait_clear(struct xp_wait *wait)
{
	g_clear_pointer(&wait->frames, g_array_unref);
}

enum xp_walk_end xp_wait_inspect(struct xp_rule_cache *rules, const struct xp_maps *maps,
				 uint32_t pid, uint32_t tid, struct xp_frames *frames)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/task/%u/mem", pid, tid);
	g_autofree uint8_t *stack = NULL;
	XP_AUTO_FD memory = -1;
	const struct xp_mapping *mapping;
	const struct xp_arch *arch;
	struct xp_regs regs = { 0 };
	uint64_t sp, pc;
	ssize_t size;

	frames->count = 0;
	if (!xp_procfs_blocked_at(pid, tid, &sp, &pc) || !(mapping = xp_maps_find(maps, pc)))
		return XP_WALK_NONE;
	arch = xp_arch_of_machine(mapping->image->machine);
	stack = g_malloc(STACK_BYTES);
	memory = open(path, O_RDONLY | O_CLOEXEC);
	size = pread(memory, stack, STACK_BYTES, (off_t)sp);
	if (!arch || size <= 0) {
		xp_frames_add(frames, mapping->image, xp_mapping_offset(mapping, pc));
		return XP_WALK_NO_RULE;
	}
	xp_regs_set(&regs, arch->sp, sp);
	xp_regs_set(&regs, arch->pc, pc);
	return xp_walk(rules, arch, maps, &regs, stack, (size_t)size, frames);
}
