#include "daemon/system/kernel.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/system/live/bpf.h"
#include "daemon/system/maps.h"
#include "libbase/clock.h"
#include "libbase/file.h"

#define REREAD_NS (100 * XP_MS)
#define VERIFY_NS (10 * XP_SECOND)
#define BPF_TAGGED "bpf_prog_0123456789abcdef"

struct xp_kernel {
	struct xp_image *core;
	struct xp_maps modules;
	struct xp_maps generated; /* where code has been freed, it has `core` */
	struct xp_maps doubted;	  /* what `generated` held before records were lost */
	uint64_t verified_ns;
	uint64_t list_version;
	uint64_t read_ns;
	uint64_t core_start, core_end;
	atomic_bool core_known;
	bool recorded; /* `modules` then has its own code too, and `core` is what lies outside */
};

struct xp_kernel *xp_kernel_new(void)
{
	struct xp_kernel *kernel = g_new0(struct xp_kernel, 1);

	kernel->core = xp_image_new(XP_IMAGE_KERNEL, "[kernel]");
	return kernel;
}

struct xp_kernel *xp_kernel_new_recorded(void)
{
	struct xp_kernel *kernel = g_new0(struct xp_kernel, 1);

	kernel->recorded = true;
	kernel->core = xp_image_placeholder("[unknown]", "no known mapping held the address");
	return kernel;
}

void xp_kernel_place(struct xp_kernel *kernel, uint64_t start, uint64_t end, struct xp_image *image)
{
	xp_maps_add(&kernel->modules, (struct xp_mapping){ start, end, 0, image });
}

void xp_kernel_free(struct xp_kernel *kernel)
{
	if (!kernel)
		return;
	xp_maps_clear(&kernel->modules);
	xp_maps_clear(&kernel->generated);
	xp_maps_clear(&kernel->doubted);
	xp_image_put(kernel->core);
	g_free(kernel);
}

void xp_kernel_set_core(struct xp_kernel *kernel, uint64_t start, uint64_t end)
{
	if (atomic_load(&kernel->core_known))
		return;
	kernel->core_start = start;
	kernel->core_end = end;
	/* Pairs with the load in xp_kernel_image_at(), and publishes the two bounds. */
	atomic_store_explicit(&kernel->core_known, true, memory_order_release);
}

/* "name size users dependents state address [taints]" */
static bool parse_module(struct xp_kernel *kernel, const char *line, struct xp_mapping *module)
{
	g_auto(GStrv) fields = g_strsplit(line, " ", 7);
	g_autofree char *path = NULL;
	const struct xp_mapping *old;

	if (g_strv_length(fields) < 6)
		return false;
	*module = (struct xp_mapping){ .start = strtoull(fields[5], NULL, 16) };
	module->end = module->start + strtoull(fields[1], NULL, 10);
	if (!module->start) /* hidden by kptr_restrict */
		return false;
	path = g_strdup_printf("[%s]", fields[0]);
	old = xp_maps_find(&kernel->modules, module->start);
	if (old && old->start == module->start && !strcmp(old->image->path, path)) {
		module->image = xp_image_get(old->image);
	} else {
		module->image = xp_image_new(XP_IMAGE_MODULE, path);
		module->image->module_list = kernel->list_version;
	}
	return true;
}

static int by_start(const void *left, const void *right)
{
	const struct xp_mapping *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

static void read_modules(struct xp_kernel *kernel)
{
	g_autoptr(GArray) modules = g_array_new(FALSE, FALSE, sizeof(struct xp_mapping));
	g_autofree char *text = xp_file_text("/proc/modules");
	struct xp_mapping module;

	if (!text)
		return;
	kernel->list_version++;
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (parse_module(kernel, line, &module))
			g_array_append_val(modules, module);

	/* A size counts the module's data too, so it may reach into the next one's code. */
	g_array_sort(modules, by_start);
	xp_maps_clear(&kernel->modules);
	for (guint i = 0; i < modules->len; i++) {
		module = g_array_index(modules, struct xp_mapping, i);
		if (i + 1 < modules->len)
			module.end = MIN(module.end,
					 g_array_index(modules, struct xp_mapping, i + 1).start);
		xp_maps_add(&kernel->modules, module);
		xp_image_put(module.image);
	}
}

uint64_t xp_kernel_module_start(struct xp_kernel *kernel, const char *path)
{
	if (!kernel->list_version)
		read_modules(kernel);
	for (size_t i = 0; i < kernel->modules.count; i++)
		if (!strcmp(kernel->modules.sorted[i].image->path, path))
			return kernel->modules.sorted[i].start;
	return 0;
}

/* The symbol table gives no sizes, but shows which programs are still where they were. */
static void verify_doubted(struct xp_kernel *kernel)
{
	g_autofree char *text = xp_file_text("/proc/kallsyms");

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		uint64_t start = g_str_has_suffix(line, "[bpf]") ? strtoull(line, &line, 16) : 0;
		const struct xp_mapping *old = xp_maps_find(&kernel->doubted, start);

		if (old && old->image->symbol.start == start && strlen(line) > strlen(" t ") &&
		    !strncmp(line + strlen(" t "), old->image->symbol.name, strlen(BPF_TAGGED)) &&
		    !xp_maps_find(&kernel->generated, start))
			xp_maps_add(&kernel->generated, *old);
	}
	xp_maps_clear(&kernel->doubted);
}

struct xp_image *xp_kernel_image_at(struct xp_kernel *kernel, uint64_t address, uint64_t time_ns)
{
	const struct xp_mapping *module;

	/* Pairs with the store in xp_kernel_set_core(). */
	if (atomic_load_explicit(&kernel->core_known, memory_order_acquire) &&
	    address >= kernel->core_start && address < kernel->core_end)
		return kernel->core;
	if (xp_maps_find(&kernel->doubted, address) && time_ns > kernel->verified_ns + VERIFY_NS) {
		kernel->verified_ns = time_ns;
		verify_doubted(kernel);
	}
	module = xp_maps_find(&kernel->generated, address);
	if (module && module->image != kernel->core)
		return module->image;
	if (!kernel->recorded && (!kernel->read_ns || time_ns > kernel->read_ns + REREAD_NS)) {
		kernel->read_ns = time_ns;
		read_modules(kernel);
	}
	module = xp_maps_find(&kernel->modules, address);
	return module ? module->image : kernel->core;
}

void xp_kernel_note_code(struct xp_kernel *kernel, const struct xp_code_record *code)
{
	struct xp_image *image = code->gone ? xp_image_get(kernel->core) :
					      xp_image_new(XP_IMAGE_MODULE,
							   code->is_bpf ? "[bpf]" :
									  "[kernel trampolines]");

	if (!code->gone)
		image->symbol = (struct xp_symbol_info){ 0, code->start, code->length,
							 .name = g_strdup(code->name) };
	xp_maps_add(&kernel->generated,
		    (struct xp_mapping){ code->start, code->start + code->length, 0, image });
	xp_image_put(image);
}

static void note_listed(void *kernel, const struct xp_code_record *code)
{
	xp_kernel_note_code(kernel, code);
}

void xp_kernel_list_code(struct xp_kernel *kernel)
{
	xp_bpf_list(note_listed, kernel);
}

void xp_kernel_distrust(struct xp_kernel *kernel)
{
	for (size_t i = 0; i < kernel->generated.count; i++)
		if (kernel->generated.sorted[i].image != kernel->core)
			xp_maps_add(&kernel->doubted, kernel->generated.sorted[i]);
	xp_maps_clear(&kernel->generated);
}
