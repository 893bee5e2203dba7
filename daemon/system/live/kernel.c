#include "daemon/system/live/kernel.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/system/live/bpf.h"
#include "daemon/system/maps.h"
#include "libbase/clock.h"
#include "libbase/file.h"
#include "libbinary/kallsyms.h"
#include "libprocess/procfs.h"

#define REREAD_NS (100 * XP_MS)
#define VERIFY_NS (10 * XP_SECOND)
#define BPF_TAGGED "bpf_prog_0123456789abcdef"

struct xp_live_kernel {
	struct xp_image *core;
	struct xp_maps modules;
	struct xp_maps generated;
	struct xp_maps unverified; /* what `generated` held before records were lost */
	uint64_t verified_ns;
	uint64_t list_version;
	uint64_t read_ns;
};

struct xp_live_kernel *xp_live_kernel_new(void)
{
	struct xp_live_kernel *kernel = g_new0(struct xp_live_kernel, 1);
	char *build_id = xp_kallsyms_build_id(NULL);

	kernel->core = xp_image_new(XP_IMAGE_KERNEL, "[kernel]");
	kernel->core->load = xp_procfs_boot_id();
	if (build_id) {
		g_free(kernel->core->build_id);
		kernel->core->build_id = build_id;
	}
	return kernel;
}

void xp_live_kernel_free(struct xp_live_kernel *kernel)
{
	xp_maps_clear(&kernel->modules);
	xp_maps_clear(&kernel->generated);
	xp_maps_clear(&kernel->unverified);
	xp_image_put(kernel->core);
	g_free(kernel);
}

/* "name size users dependents state address [taints]" */
static bool parse_module(struct xp_live_kernel *kernel, const char *line, struct xp_mapping *module)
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

static void read_modules(struct xp_live_kernel *kernel)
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

uint64_t xp_live_kernel_module_start(struct xp_live_kernel *kernel, const char *path)
{
	if (!kernel->list_version)
		read_modules(kernel);
	for (size_t i = 0; i < kernel->modules.count; i++)
		if (!strcmp(kernel->modules.sorted[i].image->path, path))
			return kernel->modules.sorted[i].start;
	return 0;
}

/* The symbol table gives no sizes, but shows which programs are still where they were. */
static bool verify_code(void *user, const struct xp_kernel_symbol *symbol)
{
	struct xp_live_kernel *kernel = user;
	const struct xp_mapping *old = xp_maps_find(&kernel->unverified, symbol->address);

	if (old && old->image->symbol.start == symbol->address &&
	    !strcmp(symbol->module, "[bpf]") &&
	    !strncmp(symbol->name, old->image->symbol.name, strlen(BPF_TAGGED)) &&
	    !xp_maps_find(&kernel->generated, symbol->address))
		xp_maps_add(&kernel->generated, *old);
	return false;
}

struct xp_image *xp_live_kernel_image_at(struct xp_live_kernel *kernel, uint64_t address,
					 uint64_t time_ns)
{
	const struct xp_mapping *module;
	struct xp_image *code;

	/* This saves rereading the modules. The end is read first: see struct xp_image. */
	if (address < kernel->core->core_end && address >= kernel->core->core_start)
		return kernel->core;
	if (xp_maps_find(&kernel->unverified, address) &&
	    time_ns > kernel->verified_ns + VERIFY_NS) {
		kernel->verified_ns = time_ns;
		xp_kallsyms_each(XP_KALLSYMS, verify_code, kernel);
		xp_maps_clear(&kernel->unverified);
	}
	code = xp_maps_kernel_code_at(&kernel->generated, address);
	if (code)
		return code;
	if (!kernel->read_ns || time_ns > kernel->read_ns + REREAD_NS) {
		kernel->read_ns = time_ns;
		read_modules(kernel);
	}
	module = xp_maps_find(&kernel->modules, address);
	return module ? module->image : kernel->core;
}

void xp_live_kernel_list_code(struct xp_live_kernel *kernel)
{
	xp_bpf_list(&kernel->generated);
}

bool xp_live_kernel_take(struct xp_live_kernel *kernel, const struct xp_record *record)
{
	if (record->type == PERF_RECORD_KSYMBOL)
		xp_maps_add_kernel_code(&kernel->generated, &record->code);
	if (record->type != PERF_RECORD_LOST)
		return record->type == PERF_RECORD_KSYMBOL;
	/* Other code may now lie where some was known. */
	for (size_t i = 0; i < kernel->generated.count; i++)
		if (kernel->generated.sorted[i].image->symbol.name)
			xp_maps_add(&kernel->unverified, kernel->generated.sorted[i]);
	xp_maps_clear(&kernel->generated);
	return false;
}
