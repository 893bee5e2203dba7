#include "daemon/stack/runtime/vm.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "libbase/clock.h"
#include "libbase/file.h"

/*
 * One VM gets about a quarter of the collector's time, and all together half. Neither gets more
 * than 100 ms at a stretch. The work is counted and not timed, so a wait for a CPU costs no names.
 */
enum {
	INSPECTION_NS = 15000,
	READ_NS = 2000,
	BYTES_PER_NS = 4,
	OWN_SHARE = 4,
	COMMON_SHARE = 2,
	STRETCH_NS = 100 * 1000 * 1000,
	MOST_COST_NS = 20 * 1000 * 1000, /* of one inspection */
};

const char xp_vm_forbidden[] = "the collector may not read the process's memory";
static const char too_costly[] = "reading it would have kept the collector from its samples";

static _Thread_local uint64_t common_paid_ns;

static void clear(void *job)
{
	struct xp_vm *vm = job;

	xp_vm_forget(vm);
	xp_close(&vm->memory_fd);
	xp_image_put(vm->binary);
}

struct xp_vm *xp_vm_new(struct xp_vm model)
{
	model.job = (struct xp_io_job){ .clear = clear, .is_brief = true, .done = true };
	model.missing = model.facts->missing;
	model.memory_fd = -1;
	xp_image_get(model.binary);
	return g_memdup2(&model, sizeof(model));
}

void xp_vm_free(struct xp_vm *vm)
{
	xp_io_job_free(&vm->job);
}

void xp_vm_forget(struct xp_vm *vm)
{
	if (vm->state)
		vm->forget(vm);
	vm->state = NULL;
	vm->bytes = 0;
	g_clear_pointer(&vm->functions, xp_image_put);
}

static struct xp_image *new_image(const struct xp_vm *vm)
{
	g_autofree char *path = g_strdup_printf("[%s]", vm->facts->name);

	return xp_image_new(XP_IMAGE_RUNTIME, path);
}

void xp_vm_prepare(struct xp_vm *vm)
{
	struct xp_vm_family *family = vm->family;

	if (!family->functions) {
		family->functions = new_image(vm);
		family->functions->functions = xp_function_table_new();
	}
	if (vm->functions == family->functions)
		return;
	xp_vm_forget(vm);
	vm->functions = xp_image_get(family->functions);
}

void xp_vm_family_clear(struct xp_vm_family *family)
{
	xp_image_put(family->functions);
	g_clear_pointer(&family->unknown, g_hash_table_unref);
	*family = (struct xp_vm_family){ 0 };
}

struct xp_frame xp_vm_unknown_frame(const struct xp_vm *vm, const char *reason)
{
	struct xp_vm_family *family = vm->family;
	struct xp_image *image;

	if (!family->unknown)
		family->unknown = g_hash_table_new_full(NULL, NULL, NULL,
							(GDestroyNotify)xp_image_put);
	image = g_hash_table_lookup(family->unknown, reason);
	if (!image) {
		image = new_image(vm);
		image->problem = g_strdup(reason);
		g_hash_table_insert(family->unknown, (char *)reason, image);
	}
	return (struct xp_frame){ image, .kind = XP_FRAME_RUNTIME };
}

static void run_inspection(void *job)
{
	struct xp_vm *vm = job;

	vm->is_inspected = true;
	vm->work(vm);
	vm->is_inspected = false;
}

static void charge(uint64_t *paid_ns, uint64_t now_ns, uint64_t cost_ns)
{
	*paid_ns = MAX(*paid_ns, now_ns) + cost_ns;
}

static bool inspect(struct xp_vm *vm, void (*work)(struct xp_vm *vm), bool here)
{
	uint64_t now_ns = xp_now_ns();
	/* One that has asked for nothing of late is served, whatever the others have taken. */
	bool in_debt = vm->paid_ns > now_ns + (uint64_t)OWN_SHARE * STRETCH_NS ||
		       (vm->paid_ns > now_ns &&
			common_paid_ns > now_ns + (uint64_t)COMMON_SHARE * STRETCH_NS);

	vm->work = work;
	vm->job.work = run_inspection;
	vm->failure = in_debt ? too_costly : NULL;
	vm->cost_ns = INSPECTION_NS;
	/* No read can then block. */
	if (in_debt) {
		work(vm);
		return true;
	}
	vm->is_lent = !(here ? xp_io_job_run_for(&vm->job, 0) : xp_io_job_run(&vm->job));
	if (vm->is_lent)
		return false;
	charge(&vm->paid_ns, now_ns, OWN_SHARE * vm->cost_ns);
	charge(&common_paid_ns, now_ns, COMMON_SHARE * vm->cost_ns);
	return true;
}

bool xp_vm_inspect(struct xp_vm *vm, void (*work)(struct xp_vm *vm))
{
	return inspect(vm, work, false);
}

void xp_vm_inspect_here(struct xp_vm *vm, void (*work)(struct xp_vm *vm))
{
	inspect(vm, work, true);
}

bool xp_vm_is_lent(struct xp_vm *vm)
{
	return vm->is_lent = vm->is_lent && !xp_io_job_is_done(&vm->job);
}

static const char *read_bytes(struct xp_vm *vm, uint64_t address, void *bytes, size_t size,
			      bool *whole)
{
	static const char ended[] = "the process had ended before it could be read";
	ssize_t count;

	vm->cost_ns += READ_NS + size / BYTES_PER_NS;
	if (vm->cost_ns > MOST_COST_NS)
		return too_costly;
	if (vm->memory_fd < 0)
		vm->memory_fd = vm->open_memory(vm->pid);
	if (vm->memory_fd == -EACCES || vm->memory_fd == -EPERM)
		return xp_vm_forbidden;
	if (vm->memory_fd < 0)
		return ended;
	/* The descriptor is for one program's memory, so an exec or a reused id looks like an end.
	 */
	count = pread(vm->memory_fd, bytes, size, (off_t)address);
	*whole = count == (ssize_t)size;
	return count || !size ? NULL : ended;
}

void xp_vm_charge(struct xp_vm *vm, uint64_t cost_ns)
{
	vm->cost_ns += cost_ns;
	if (vm->cost_ns > MOST_COST_NS && !vm->failure)
		vm->failure = too_costly;
}

bool xp_vm_read(struct xp_vm *vm, uint64_t address, void *bytes, size_t size)
{
	bool whole = false;

	if (vm->is_inspected && !vm->failure)
		vm->failure = read_bytes(vm, address, bytes, size, &whole);
	if (!whole)
		memset(bytes, 0, size);
	return whole;
}

uint64_t xp_vm_word(struct xp_vm *vm, uint64_t address)
{
	uint64_t word;

	xp_vm_read(vm, address, &word, sizeof(word));
	return word;
}
