#include "daemon/system/recorded/recorded.h"

#include "daemon/system/recorded/jit_files.h"
#include "daemon/system/recorded/kernel.h"

#define RECORDED(system) ((struct recorded_system *)(system))

struct recorded_system {
	struct xp_system system;
	struct xp_recorded_boot *boot;
	struct xp_recorded_images *images;
	struct xp_recorded_kernel *kernel;
};

static struct xp_image *find_file(struct xp_system *system, const struct xp_file_query *query)
{
	return xp_recorded_images_find(RECORDED(system)->images, query);
}

static struct xp_image *kernel_image_at(struct xp_system *system, uint64_t address,
					uint64_t time_ns G_GNUC_UNUSED)
{
	return xp_recorded_kernel_image_at(RECORDED(system)->kernel, address);
}

static bool take_record(struct xp_system *system, const struct xp_record *record)
{
	struct recorded_system *recorded = RECORDED(system);

	xp_recorded_boot_update(recorded->boot);
	if (record->type != XP_RECORD_BUILD_ID)
		return xp_recorded_kernel_take(recorded->kernel, record);
	xp_recorded_images_learn(recorded->images, record->mapping.path);
	xp_recorded_kernel_learn(recorded->kernel, record->mapping.path);
	return true;
}

static struct xp_jit_files *open_jit_files(struct xp_system *system,
					   const struct xp_jit_process *process)
{
	return xp_recorded_jit_files_open(RECORDED(system)->boot, process);
}

static void free_system(struct xp_system *system)
{
	xp_recorded_images_free(RECORDED(system)->images);
	xp_recorded_kernel_free(RECORDED(system)->kernel);
	g_free(system);
}

struct xp_system *xp_recorded_system_new(struct xp_recorded_boot *boot,
					 const struct xp_search_paths *paths,
					 struct xp_path_history *history)
{
	struct recorded_system recorded = {
		{ find_file, kernel_image_at, take_record, open_jit_files, .free = free_system },
		boot,
		xp_recorded_images_new(boot, paths, history),
		xp_recorded_kernel_new(boot, paths),
	};

	return g_memdup2(&recorded, sizeof(recorded));
}
