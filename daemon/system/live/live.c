#include "daemon/system/live/live.h"

#include <errno.h>
#include <sys/uio.h>
#include <unistd.h>

#include "daemon/system/live/cgroups.h"
#include "daemon/system/live/jit_files.h"
#include "daemon/system/live/stack_watcher.h"
#include "libbase/clock.h"

#define LIVE(system) ((struct xp_live_system *)(system))

static struct xp_image *find_file(struct xp_system *system, const struct xp_file_query *query)
{
	return xp_live_images_find(LIVE(system)->images, query);
}

static struct xp_image *kernel_image_at(struct xp_system *system, uint64_t address,
					uint64_t time_ns)
{
	return xp_live_kernel_image_at(LIVE(system)->kernel, address, time_ns);
}

static bool take_record(struct xp_system *system, const struct xp_record *record)
{
	return xp_live_kernel_take(LIVE(system)->kernel, record);
}

static void free_system(struct xp_system *system)
{
	xp_live_images_free(LIVE(system)->images);
	xp_live_kernel_free(LIVE(system)->kernel);
	g_free(system);
}

static int read_memory(uint32_t pid, uint64_t address, void *bytes, size_t size)
{
	struct iovec to = { bytes, size }, from = { GSIZE_TO_POINTER(address), size };

	return process_vm_readv((pid_t)pid, &to, 1, &from, 1, 0) < 0 ? -errno : 0;
}

static uint32_t find_forker(uint32_t pid, struct xp_window *forked)
{
	uint32_t parent = xp_procfs_forker(pid);
	uint64_t before_ns = xp_now_ns();
	struct xp_procfs_self self;

	if (!parent || !xp_procfs_self(pid, &self) || self.age_ns > before_ns)
		return 0;
	*forked = (struct xp_window){ before_ns - self.age_ns,
				      xp_now_ns() - self.age_ns +
					      XP_SECOND / (uint64_t)sysconf(_SC_CLK_TCK) };
	return parent;
}

struct xp_live_system *xp_live_system_new(void)
{
	static const struct xp_process_reader processes = {
		xp_procfs_program,     xp_procfs_mappings, xp_procfs_comm,	  read_memory,
		xp_procfs_open_memory, find_forker,	   xp_procfs_all_mappings
	};
	struct xp_live_system live = {
		{ find_file, kernel_image_at, take_record, xp_live_jit_files_open, free_system,
		  &processes, &xp_live_stack_watcher, .cgroups.list = xp_cgroups_walk },
		xp_live_images_new(),
		xp_live_kernel_new(),
	};

	return g_memdup2(&live, sizeof(live));
}
