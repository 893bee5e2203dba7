#include "daemon/store/kernel_names.h"

#include "daemon/system/live/kallsyms.h"
#include "libbase/file.h"
#include "libbase/interner.h"

struct xp_kernel_names {
	struct xp_kernel *kernel;
	struct xp_cache *cache;
	struct xp_kallsyms *core, *modules;
	bool core_tried;
	uint64_t module_list;
	GPtrArray *images; /* by id; NULL for user code, and for what has no names here */
	struct xp_interner saved;
	char *boot, *recording, *build_id;
};

struct xp_kernel_names *xp_kernel_names_new(struct xp_kernel *kernel, struct xp_cache *cache)
{
	struct xp_kernel_names *names = g_new0(struct xp_kernel_names, 1);

	names->kernel = kernel;
	names->cache = cache;
	names->boot = xp_file_text("/proc/sys/kernel/random/boot_id");
	names->recording = g_uuid_string_random();
	names->images = g_ptr_array_new_with_free_func((GDestroyNotify)xp_image_put);
	return names;
}

void xp_kernel_names_free(struct xp_kernel_names *names)
{
	if (!names)
		return;
	xp_kallsyms_free(names->core);
	xp_kallsyms_free(names->modules);
	g_ptr_array_unref(names->images);
	xp_interner_clear(&names->saved);
	g_free(names->build_id);
	g_free(names->boot);
	g_free(names->recording);
	g_free(names);
}

static struct xp_kallsyms *load_core(const struct xp_kernel_names *names,
				     const struct xp_image *image)
{
	g_autofree char *text = image->kallsyms ? xp_file_text(image->kallsyms) : NULL;

	if (!image->kallsyms)
		return xp_kallsyms_load(XP_KALLSYMS_CORE, names->cache);
	return text ? xp_kallsyms_parse(text, XP_KALLSYMS_CORE) : NULL;
}

const char *xp_kernel_names_add_image(struct xp_kernel_names *names, uint32_t id,
				      struct xp_image *image)
{
	bool module = image->kind == XP_IMAGE_MODULE;
	uint64_t start, end;

	if (image->symbol.name || image->problem)
		return image->problem;
	if (module && image->module_list > names->module_list) {
		xp_kallsyms_free(names->modules);
		names->modules = xp_kallsyms_load(XP_KALLSYMS_MODULES, NULL);
		names->module_list = image->module_list;
	} else if (!module && !names->core_tried) {
		names->core = load_core(names, image);
		names->core_tried = true;
		if (names->core && !image->recorded) {
			xp_kallsyms_bounds(names->core, &start, &end);
			xp_kernel_set_core(names->kernel, start, end);
		}
	}
	if (id >= names->images->len)
		g_ptr_array_set_size(names->images, (int)id + 1);
	names->images->pdata[id] = xp_image_get(image);
	if (module ? names->modules : names->core)
		return NULL;
	return "/proc/kallsyms hid the addresses; record as root, with kernel.kptr_restrict below 2";
}

void xp_kernel_names_save(struct xp_kernel_names *names, struct xp_location location,
			  struct xp_writer *writer)
{
	const GPtrArray *known = names->images;
	const struct xp_image *image = location.image < known->len ? known->pdata[location.image] :
								     NULL;
	bool module = image && image->kind == XP_IMAGE_MODULE;
	const struct xp_kallsyms *table = module ? names->modules : names->core;
	struct xp_entry entry = { .tag = XP_ENTRY_SYMBOL, .symbol.image = location.image };
	uint32_t count = names->saved.count;

	if (!image || !table ||
	    !xp_kallsyms_find(table, location.offset - image->slide, module ? image->path : "",
			      &entry.symbol))
		return;
	entry.symbol.start += image->slide;
	if (xp_intern(&names->saved, entry.symbol.start, location.image) == count)
		xp_writer_add(writer, &entry);
}

void xp_kernel_names_start_segment(struct xp_kernel_names *names)
{
	g_ptr_array_set_size(names->images, 0);
	xp_interner_reset(&names->saved);
}

const char *xp_kernel_names_build_id(struct xp_kernel_names *names)
{
	if (!names->build_id)
		names->build_id = xp_kallsyms_build_id(NULL);
	return names->build_id ? names->build_id : "";
}

char *xp_kernel_names_load_of(const struct xp_kernel_names *names, const struct xp_image *image)
{
	if (image->kind == XP_IMAGE_KERNEL && !image->recorded && names->boot)
		return g_strstrip(g_strdup(names->boot));
	return g_strdup_printf("%s-%" G_GUINT64_FORMAT, names->recording, image->serial);
}
