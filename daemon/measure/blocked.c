#include "daemon/measure/blocked.h"

#include <fcntl.h>
#include <sys/syscall.h>

#include "libbase/file.h"

enum {
	FIRST_BYTES = 16 << 10,
	MOST_BYTES = 1 << 20,
};

enum xp_walk_end xp_blocked_read(struct xp_stacks *stacks, struct xp_thread *thread,
				 struct xp_futex *futex)
{
	const struct xp_process *process = thread->process;
	g_autofree char *path = g_strdup_printf("/proc/%u/task/%u/mem", process->pid, thread->tid);
	enum xp_walk_end end = XP_WALK_SHORT_COPY;
	const struct xp_mapping *mapping;
	struct xp_blocked_call call;
	const struct xp_arch *arch;
	XP_AUTO_FD memory = -1;

	stacks->frames.count = 0;
	if (process->hidden || !xp_procfs_blocked_at(process->pid, thread->tid, &call) ||
	    !(mapping = xp_maps_find(&process->maps, call.pc)))
		return XP_WALK_NONE;
	arch = xp_arch_of_machine(mapping->image->machine);
	*futex = call.number == SYS_futex && arch == xp_arch_native() ?
			 xp_futex_of_call(process, call.arguments) :
			 (struct xp_futex){ 0 };
	memory = open(path, O_RDONLY | O_CLOEXEC);
	/* Most stacks are short, and each page takes the kernel a search. */
	for (size_t bytes = FIRST_BYTES; arch && end == XP_WALK_SHORT_COPY && bytes <= MOST_BYTES;
	     bytes *= 8) {
		g_autofree uint8_t *stack = g_malloc(bytes);
		ssize_t size = pread(memory, stack, bytes, (off_t)call.sp);

		if (size <= 0)
			break;
		end = xp_stacks_gather_blocked(
			stacks, thread, arch, call.pc,
			(struct xp_stack_piece){ stack, call.sp, (size_t)size,
						 (size_t)size < bytes ? XP_WALK_STACK_GAP :
									XP_WALK_SHORT_COPY });
	}
	if (stacks->frames.count)
		return end;
	xp_frames_add(&stacks->frames, xp_frame_in(mapping, call.pc, call.sp));
	return XP_WALK_NO_RULE;
}
