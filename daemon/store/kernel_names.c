#include "daemon/store/kernel_names.h"

#include <sys/mman.h>

#include "libbase/file.h"
#include "libbase/interner.h"
#include "libbinary/kallsyms.h"
#include "libprocess/procfs.h"

struct xp_kernel_names {
	struct xp_cache *cache;
	struct xp_kallsyms *core, *modules;
	bool core_tried;
	uint64_t module_list;
	GPtrArray *images; /* by id; NULL for user code, and for what has no names here */
	struct xp_interner saved;
};

struct xp_kernel_names *xp_kernel_names_new(struct xp_cache *cache)
{
	struct xp_kernel_names *names = g_new0(struct xp_kernel_names, 1);

	names->cache = cache;
	names->images = g_ptr_array_new_with_free_func((GDestroyNotify)xp_image_put);
	return names;
}

void xp_kernel_names_free(struct xp_kernel_names *names)
{
	xp_kallsyms_free(names->core);
	xp_kallsyms_free(names->modules);
	g_ptr_array_unref(names->images);
	xp_interner_clear(&names->saved);
	g_free(names);
}

static struct xp_kallsyms *load_cached(struct xp_cache *cache, const char *identity)
{
	XP_AUTO_FD fd = xp_cache_get(cache, identity);
	g_autoptr(GMappedFile) file = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);

	return file ? xp_kallsyms_from_block(g_mapped_file_get_bytes(file)) : NULL;
}

/* A failure only costs the next recording some time. */
static void store_cached(struct xp_cache *cache, const char *identity, GBytes *block)
{
	XP_AUTO_FD fd = memfd_create("kallsyms", MFD_CLOEXEC);
	struct stat status;

	if (fd >= 0 &&
	    !xp_file_write_at(fd, g_bytes_get_data(block, NULL), g_bytes_get_size(block), 0) &&
	    !fstat(fd, &status))
		xp_cache_add(cache, identity, fd, &status, NULL);
}

/* Reading /proc/kallsyms takes longer than a short recording, and its core holds for a boot. */
static struct xp_kallsyms *load_core(struct xp_cache *cache, const struct xp_image *image)
{
	g_autofree char *boot = cache && !image->kallsyms ? xp_procfs_boot_id() : NULL;
	g_autofree char *identity = boot ? g_strconcat("kallsyms1-", boot, NULL) : NULL;
	struct xp_kallsyms *table = identity ? load_cached(cache, identity) : NULL, *cached;

	if (table)
		return table;
	table = xp_kallsyms_read(image->kallsyms ? image->kallsyms : XP_KALLSYMS, XP_KALLSYMS_CORE);
	if (!table || !identity)
		return table;
	/* Of the cached one, only the pages in use take memory. */
	store_cached(cache, identity, xp_kallsyms_block(table));
	cached = load_cached(cache, identity);
	if (cached) {
		xp_kallsyms_free(table);
		table = cached;
	}
	return table;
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
		names->modules = xp_kallsyms_read(XP_KALLSYMS, XP_KALLSYMS_MODULES);
		names->module_list = image->module_list;
	} else if (!module && !names->core_tried) {
		names->core = load_core(names->cache, image);
		names->core_tried = true;
		if (names->core) {
			xp_kallsyms_bounds(names->core, &start, &end);
			image->core_start = start;
			image->core_end = end;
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
	struct xp_entry entry = { .tag = XP_ENTRY_SYMBOL };
	struct xp_kernel_symbol symbol;
	uint32_t count = names->saved.count;

	if (!image || !table ||
	    !xp_kallsyms_find(table, location.offset - image->slide, module ? image->path : "",
			      &symbol))
		return;
	entry.symbol = (struct xp_symbol_info){ location.image, symbol.address + image->slide,
						symbol.size, .name = symbol.name };
	if (xp_intern(&names->saved, entry.symbol.start, location.image) == count)
		xp_writer_add(writer, &entry);
}

void xp_kernel_names_start_segment(struct xp_kernel_names *names)
{
	g_ptr_array_set_size(names->images, 0);
	xp_interner_reset(&names->saved);
}
