#include "daemon/system/recorded/kernel.h"

#include "daemon/system/live/kernel.h"
#include "daemon/system/maps.h"
#include "libbinary/kallsyms.h"

#define TRAMPOLINE "__entry_SYSCALL_64_trampoline"

struct module {
	struct xp_image *image;
	uint64_t start;
};

struct xp_recorded_kernel {
	struct xp_live_kernel *running;
	struct xp_maps parts, generated;
	const struct xp_recorded_boot *boot;
	const struct xp_search_paths *search_paths;

	struct xp_image *core; /* NULL until it is placed */
	char *anchor;	       /* a symbol of it, such as _text */
	uint64_t anchor_address;
	GHashTable *modules; /* by the recorded path */
};

static void module_free(void *module)
{
	xp_image_put(((struct module *)module)->image);
	g_free(module);
}

struct xp_recorded_kernel *xp_recorded_kernel_new(const struct xp_recorded_boot *boot,
						  const struct xp_search_paths *search_paths)
{
	struct xp_recorded_kernel *kernel = g_new(struct xp_recorded_kernel, 1);

	*kernel = (struct xp_recorded_kernel){
		.running = xp_live_kernel_new(),
		.boot = boot,
		.search_paths = search_paths,
		.modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, module_free),
	};
	return kernel;
}

void xp_recorded_kernel_free(struct xp_recorded_kernel *kernel)
{
	xp_live_kernel_free(kernel->running);
	xp_maps_clear(&kernel->parts);
	xp_maps_clear(&kernel->generated);
	xp_image_put(kernel->core);
	g_free(kernel->anchor);
	g_hash_table_unref(kernel->modules);
	g_free(kernel);
}

static void start_afresh(const struct xp_recorded_kernel *kernel, struct xp_image *image,
			 const struct xp_mapping_record *mapping)
{
	g_clear_pointer(&image->problem, g_free);
	g_free(image->build_id);
	image->build_id = xp_recorded_images_build_id(kernel->boot, mapping);
}

static bool is_running(const char *module, const char *build_id)
{
	g_autofree char *running = *build_id ? xp_kallsyms_build_id(module) : NULL;

	return running && !strcmp(running, build_id);
}

/* KASLR moves the whole kernel, so one symbol shows by how much. */
static bool find_table(const struct xp_recorded_kernel *kernel, struct xp_image *core)
{
	uint64_t address = 0;

	if (is_running(NULL, core->build_id))
		xp_kallsyms_lookup(XP_KALLSYMS, kernel->anchor, &address);
	if (!address) {
		core->kallsyms = xp_search_paths_cached(kernel->search_paths, core->build_id,
							"kallsyms");
		xp_kallsyms_lookup(core->kallsyms, kernel->anchor, &address);
	}
	core->slide = kernel->anchor_address - address;
	return address;
}

static void identify_core(const struct xp_recorded_kernel *kernel, struct xp_mapping_record mapping)
{
	struct xp_image *core = kernel->core;
	uint64_t address;
	char *running;

	mapping.path = XP_RECORDED_KERNEL;
	start_afresh(kernel, core, &mapping);
	/* A pipe and a compressed file list no build IDs. */
	if (!*core->build_id && kernel->boot->this_boot &&
	    xp_kallsyms_lookup(XP_KALLSYMS, kernel->anchor, &address) &&
	    address == kernel->anchor_address && (running = xp_kallsyms_build_id(NULL))) {
		g_free(core->build_id);
		core->build_id = running;
	}
	if (!*core->build_id) {
		core->problem = g_strdup(
			"the recording has no build ID for the kernel; 'perf record --buildid-mmap' notes it");
	} else if (!kernel->anchor_address || !*kernel->anchor) {
		core->problem =
			g_strdup("the kernel hid from perf where it was loaded; record as root");
	} else if (!find_table(kernel, core)) {
		core->problem = g_strdup(
			"the import had no table of this kernel's symbols; name its file with --vmlinux");
		core->symbol = (struct xp_symbol_info){ .start = kernel->anchor_address,
							.name = g_strdup(kernel->anchor) };
	}
}

/* The path is followed by the name of a symbol, and the offset is that symbol's address. */
static void add_core(struct xp_recorded_kernel *kernel, const struct xp_mapping_record *mapping,
		     uint64_t end)
{
	if (!kernel->core) {
		kernel->core = xp_image_new(XP_IMAGE_KERNEL, "[kernel]");
		kernel->anchor = g_strdup(mapping->path + strlen(XP_RECORDED_KERNEL));
		kernel->anchor_address = mapping->file_off;
		identify_core(kernel, *mapping);
	}
	/* Both are 0 if the kernel hid them. */
	xp_maps_add(&kernel->parts,
		    (struct xp_mapping){ mapping->start, end ? end : UINT64_MAX, 0, kernel->core });
}

/* "/lib/modules/6.1.0/kernel/sound/snd-pcm.ko.xz" is "[snd_pcm]". */
static char *module_name(const char *path)
{
	g_autofree char *base = g_path_get_basename(path);
	char *suffix = g_strrstr(base, ".ko");

	if (*path == '[')
		return g_strdup(path);
	if (suffix)
		*suffix = '\0';
	return g_strconcat("[", g_strdelimit(base, "-", '_'), "]", NULL);
}

static void identify_module(const struct xp_recorded_kernel *kernel, const struct module *module,
			    const struct xp_mapping_record *mapping)
{
	struct xp_image *image = module->image;
	g_autofree char *name = g_strndup(image->path + 1, strcspn(image->path + 1, "]/"));
	uint64_t start = 0;

	start_afresh(kernel, image, mapping);
	/* The kernel lays a module out, so both must be the same. */
	if (is_running(name, image->build_id) && kernel->core &&
	    is_running(NULL, kernel->core->build_id))
		start = xp_live_kernel_module_start(kernel->running, image->path);
	image->module_list = 1;
	image->slide = module->start - start;
	if (!start)
		image->problem = g_strdup(
			"this build of the module is not known to be loaded here, so its names cannot be had");
}

static void add_module(struct xp_recorded_kernel *kernel, const struct xp_mapping_record *mapping,
		       uint64_t end)
{
	g_autofree char *name = module_name(mapping->path);
	struct module *module = g_new(struct module, 1);

	*module = (struct module){ xp_image_new(XP_IMAGE_MODULE, name), mapping->start };
	identify_module(kernel, module, mapping);
	g_hash_table_insert(kernel->modules, g_strdup(mapping->path), module);
	/* An old perf lets the last module reach the end of memory, across a kernel above it. */
	if (mapping->start < kernel->anchor_address)
		end = MIN(end, kernel->anchor_address);
	xp_maps_add(&kernel->parts, (struct xp_mapping){ mapping->start, end, 0, module->image });
}

static void add_part(struct xp_recorded_kernel *kernel, const struct xp_mapping_record *mapping)
{
	uint64_t end = mapping->start + MIN(mapping->length, UINT64_MAX - mapping->start);

	if (g_str_has_prefix(mapping->path, XP_RECORDED_KERNEL))
		add_core(kernel, mapping, end);
	else if (kernel->core && !strcmp(mapping->path, TRAMPOLINE))
		xp_maps_add(&kernel->parts,
			    (struct xp_mapping){ mapping->start, end, 0, kernel->core });
	else if (mapping->start && (*mapping->path == '/' || *mapping->path == '['))
		add_module(kernel, mapping, end);
}

bool xp_recorded_kernel_take(struct xp_recorded_kernel *kernel, const struct xp_record *record)
{
	if (record->type == PERF_RECORD_KSYMBOL)
		xp_maps_add_kernel_code(&kernel->generated, &record->code);
	else if (record->type == PERF_RECORD_MMAP2 &&
		 (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL &&
		 !record->mapping.is_data)
		add_part(kernel, &record->mapping);
	else
		return false;
	return true;
}

struct xp_image *xp_recorded_kernel_image_at(const struct xp_recorded_kernel *kernel,
					     uint64_t address)
{
	struct xp_image *code = xp_maps_kernel_code_at(&kernel->generated, address);
	const struct xp_mapping *part = xp_maps_find(&kernel->parts, address);

	return code ? code : part ? part->image : NULL;
}

void xp_recorded_kernel_learn(struct xp_recorded_kernel *kernel, const char *path)
{
	const struct xp_mapping_record mapping = { .path = path };
	const struct module *module = g_hash_table_lookup(kernel->modules, path);
	const struct xp_image *core = kernel->core;

	if (module && !module->image->segment && !*module->image->build_id)
		identify_module(kernel, module, &mapping);
	if (core && !core->segment && !*core->build_id && !strcmp(path, XP_RECORDED_KERNEL))
		identify_core(kernel, mapping);
}
