#include "daemon/stack/runtimes.h"

#include <fcntl.h>
#include <limits.h>

#include "daemon/stack/examination.h"
#include "libbase/file.h"
#include "libbase/io_job.h"
#include "libbinary/binary.h"

/* Those that walk through generated code come before those that only add frames. */
static const struct xp_runtime *const all[] = {
	&xp_runtime_go, &xp_runtime_jit,    &xp_runtime_hotspot,
	&xp_runtime_v8, &xp_runtime_python, &xp_runtime_others,
	NULL,
};

#define COUNT (G_N_ELEMENTS(all) - 1)

struct xp_runtimes {
	struct xp_process_hooks hooks;
	struct xp_system *system;
	void *state[COUNT]; /* NULL for one that follows no processes */
	struct xp_vms *vms; /* or NULL */
};

static struct xp_mapped mapped_by(const struct xp_process *process, uint32_t tid)
{
	struct xp_mapped mapped = { process, .ancestry.tid = tid };

	memcpy(mapped.ancestry.ancestors, process->ancestors, sizeof(process->ancestors));
	return mapped;
}

static void attach(struct xp_runtimes *runtimes, struct xp_process *process,
		   struct xp_mapped *mapped)
{
	for (size_t i = 0; i < COUNT; i++) {
		void *attached = process->runtimes ? process->runtimes[i] : NULL;

		if (runtimes->state[i])
			all[i]->attach(runtimes->state[i], &attached, mapped);
		if (attached && !process->runtimes)
			process->runtimes = g_new0(void *, COUNT);
		if (attached)
			process->runtimes[i] = attached;
	}
}

static struct xp_image *on_mapping(struct xp_process_hooks *hooks, struct xp_process *process,
				   uint32_t tid, const struct xp_mapping_record *mapping,
				   uint64_t mapped_ns)
{
	struct xp_runtimes *runtimes = (struct xp_runtimes *)hooks;
	struct xp_mapped mapped = mapped_by(process, tid);
	bool announces = false;

	mapped.record = mapping;
	for (size_t i = 0; i < COUNT; i++)
		announces |= runtimes->state[i] && all[i]->is_announcement(mapping->path);
	if (!announces)
		mapped.image = xp_system_find_image(runtimes->system, &mapped.ancestry, mapping,
						    mapped_ns);
	attach(runtimes, process, &mapped);
	return mapped.image;
}

static void on_place(struct xp_process_hooks *hooks, struct xp_process *process,
		     struct xp_mapping mapping)
{
	struct xp_runtimes *runtimes = (struct xp_runtimes *)hooks;

	if (runtimes->vms)
		xp_vms_map(runtimes->vms, process, mapping);
}

static void on_fork(struct xp_process_hooks *hooks, const struct xp_thread *parent,
		    struct xp_process *child)
{
	void **attached = parent->process->runtimes;

	if (!attached)
		return;
	/* It may have had no sample, and yet have changed what the child gets. */
	if (parent->process->forked)
		xp_runtimes_inherit((struct xp_runtimes *)hooks, parent);
	child->runtimes = g_new0(void *, COUNT);
	for (size_t i = 0; i < COUNT; i++)
		child->runtimes[i] = attached[i] ? all[i]->fork(attached[i], child) : NULL;
}

static void on_end(struct xp_process_hooks *hooks, struct xp_process *process, uint64_t ended_ns,
		   bool for_good)
{
	if (for_good)
		xp_vms_end(((struct xp_runtimes *)hooks)->vms, process);
	for (size_t i = 0; process->runtimes && i < COUNT; i++)
		if (process->runtimes[i])
			all[i]->detach(process->runtimes[i], ended_ns, for_good);
	if (for_good)
		g_clear_pointer(&process->runtimes, g_free);
}

struct xp_runtimes *xp_runtimes_new(struct xp_system *system)
{
	struct xp_runtimes runtimes = { { on_mapping, on_place, on_fork, on_end },
					.system = system };

	for (size_t i = 0; i < COUNT; i++)
		runtimes.state[i] = all[i]->open ? all[i]->open(system) : NULL;
	return g_memdup2(&runtimes, sizeof(runtimes));
}

void xp_runtimes_free(struct xp_runtimes *runtimes)
{
	for (size_t i = 0; i < COUNT; i++)
		if (runtimes->state[i])
			all[i]->close(runtimes->state[i]);
	xp_vms_free(runtimes->vms);
	g_free(runtimes);
}

struct xp_vms *xp_runtimes_follow_vms(struct xp_runtimes *runtimes, struct xp_vms_setup setup)
{
	G_STATIC_ASSERT(COUNT <= XP_MAX_RUNTIMES);
	runtimes->system->reads_generated_code = setup.processes;
	return runtimes->vms = xp_vms_new(all, setup);
}

struct xp_process_hooks *xp_runtimes_hooks(struct xp_runtimes *runtimes)
{
	return &runtimes->hooks;
}

void xp_runtimes_inherit(struct xp_runtimes *runtimes, const struct xp_thread *thread)
{
	struct xp_process *process = thread->process;
	struct xp_mapped mapped = mapped_by(process, thread->tid);

	process->forked = false;
	process->unexamined = true;
	for (size_t i = 0; i < process->maps.count; i++) {
		struct xp_image *inherited = mapped.image = process->maps.sorted[i].image;

		attach(runtimes, process, &mapped);
		process->maps.sorted[i].image = xp_image_get(mapped.image);
		xp_image_put(inherited);
	}
}

struct detection {
	struct xp_io_job job;
	char path[PATH_MAX];
	bool needs_frame_pointers;
};

static bool is_script_or_shell(int fd, const char *path)
{
	static const char *const shells[] = { "sh",  "bash", "dash",	"zsh",
					      "ksh", "fish", "busybox", NULL };
	g_autofree char *resolved = realpath(path, NULL);
	char start[2];

	return (pread(fd, start, sizeof(start), 0) == sizeof(start) && !memcmp(start, "#!", 2)) ||
	       (resolved && g_strv_contains(shells, strrchr(resolved, '/') + 1));
}

static void detect(void *job)
{
	struct detection *detection = job;
	XP_AUTO_FD fd = xp_file_open_regular(AT_FDCWD, detection->path);
	g_autoptr(xp_binary_t) binary = fd < 0 ? NULL : xp_binary_new(fd, ELF_C_READ);

	detection->needs_frame_pointers = is_script_or_shell(fd, detection->path);
	for (size_t i = 0; binary && i < COUNT; i++)
		detection->needs_frame_pointers |= all[i]->needs_frame_pointers &&
						   all[i]->detect(binary);
}

/* No other runtime is told by detect(). */
bool xp_runtimes_is_go(struct xp_image *image)
{
	const struct xp_examination *found = xp_examine(image, all);

	return found && found->is_detected;
}

bool xp_runtimes_need_frame_pointers(const char *path, uint64_t patience_ns)
{
	struct detection *detection = g_new0(struct detection, 1);
	bool needed;

	detection->job.work = detect;
	g_strlcpy(detection->path, path, sizeof(detection->path));
	needed = !xp_io_job_run_for(&detection->job, patience_ns) ||
		 detection->needs_frame_pointers;
	xp_io_job_free(&detection->job);
	return needed;
}

struct xp_rule_table *xp_runtimes_open_rules(const struct xp_binary *binary)
{
	struct xp_rule_table *table = NULL;

	for (size_t i = 0; i < COUNT && !table; i++)
		table = all[i]->open_rules ? all[i]->open_rules(binary) : NULL;
	return table;
}

enum xp_walk_end xp_runtimes_add_frames(struct xp_user_stack *stack, enum xp_walk_end end)
{
	for (size_t i = 0; i < COUNT; i++)
		if (all[i]->frames)
			end = all[i]->frames(stack, end);
	return end;
}

bool xp_runtimes_poll(struct xp_runtimes *runtimes, uint64_t rest_ns)
{
	bool timing = runtimes->vms && xp_vms_poll(runtimes->vms);

	for (size_t i = 0; i < COUNT; i++)
		timing |= runtimes->state[i] && all[i]->poll(runtimes->state[i], rest_ns);
	return timing;
}

void xp_runtimes_flush(struct xp_runtimes *runtimes)
{
	for (size_t i = 0; i < COUNT; i++)
		if (runtimes->state[i])
			all[i]->flush(runtimes->state[i]);
}

void xp_runtimes_number_image(struct xp_runtimes *runtimes, uint32_t id, struct xp_image *image)
{
	for (size_t i = 0; i < COUNT; i++)
		if (runtimes->state[i])
			all[i]->number_image(runtimes->state[i], id, image);
}

void xp_runtimes_name(struct xp_runtimes *runtimes, const struct xp_name_request *request)
{
	for (size_t i = 0; i < COUNT; i++)
		if (runtimes->state[i])
			all[i]->name(runtimes->state[i], request);
}
