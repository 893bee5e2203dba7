#include "daemon/system/recorded/kernel_parts.h"

#include "daemon/system/live/kallsyms.h"

#define RUNNING "/proc/kallsyms"
#define TRAMPOLINE "__entry_SYSCALL_64_trampoline"

struct module {
	struct xp_image *image;
	uint64_t start;
};

struct xp_kernel_parts {
	struct xp_kernel *kernel, *running;
	const struct xp_provenance *provenance;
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

struct xp_kernel_parts *xp_kernel_parts_new(struct xp_kernel *kernel,
					    const struct xp_provenance *provenance,
					    const struct xp_search_paths *search_paths)
{
	struct xp_kernel_parts *parts = g_new(struct xp_kernel_parts, 1);

	*parts = (struct xp_kernel_parts){
		.kernel = kernel,
		.running = xp_kernel_new(),
		.provenance = provenance,
		.search_paths = search_paths,
		.modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, module_free),
	};
	return parts;
}

void xp_kernel_parts_free(struct xp_kernel_parts *parts)
{
	if (!parts)
		return;
	xp_kernel_free(parts->running);
	xp_image_put(parts->core);
	g_free(parts->anchor);
	g_hash_table_unref(parts->modules);
	g_free(parts);
}

static void start_afresh(const struct xp_kernel_parts *parts, struct xp_image *image,
			 const struct xp_mapping_record *mapping)
{
	image->recorded = true;
	g_clear_pointer(&image->problem, g_free);
	g_free(image->build_id);
	image->build_id = xp_files_build_id(parts->provenance, mapping);
}

static bool is_running(const char *module, const char *build_id)
{
	g_autofree char *running = *build_id ? xp_kallsyms_build_id(module) : NULL;

	return running && !strcmp(running, build_id);
}

/* KASLR moves the whole kernel, so one symbol shows by how much. */
static bool find_table(const struct xp_kernel_parts *parts, struct xp_image *core)
{
	uint64_t address = is_running(NULL, core->build_id) ?
				   xp_kallsyms_address(RUNNING, parts->anchor) :
				   0;

	if (!address) {
		core->kallsyms = xp_search_paths_cached(parts->search_paths, core->build_id,
							"kallsyms");
		address = xp_kallsyms_address(core->kallsyms, parts->anchor);
	}
	core->slide = parts->anchor_address - address;
	return address;
}

static void identify_core(const struct xp_kernel_parts *parts, struct xp_mapping_record mapping)
{
	struct xp_image *core = parts->core;
	char *running;

	mapping.path = XP_RECORDED_KERNEL;
	start_afresh(parts, core, &mapping);
	/* A pipe and a compressed file list no build IDs. */
	if (!*core->build_id && parts->provenance->this_boot &&
	    xp_kallsyms_address(RUNNING, parts->anchor) == parts->anchor_address &&
	    (running = xp_kallsyms_build_id(NULL))) {
		g_free(core->build_id);
		core->build_id = running;
	}
	if (!*core->build_id) {
		core->problem = g_strdup(
			"the recording has no build ID for the kernel; 'perf record --buildid-mmap' notes it");
	} else if (!parts->anchor_address || !*parts->anchor) {
		core->problem =
			g_strdup("the kernel hid from perf where it was loaded; record as root");
	} else if (!find_table(parts, core)) {
		core->problem = g_strdup(
			"the import had no table of this kernel's symbols; name its file with --vmlinux");
		core->symbol = (struct xp_symbol_info){ .start = parts->anchor_address,
							.name = g_strdup(parts->anchor) };
	}
}

/* The path is followed by the name of a symbol, and the offset is that symbol's address. */
static void add_core(struct xp_kernel_parts *parts, const struct xp_mapping_record *mapping,
		     uint64_t end)
{
	if (!parts->core) {
		parts->core = xp_image_new(XP_IMAGE_KERNEL, "[kernel]");
		parts->anchor = g_strdup(mapping->path + strlen(XP_RECORDED_KERNEL));
		parts->anchor_address = mapping->file_off;
		identify_core(parts, *mapping);
	}
	/* Both are 0 if the kernel hid them. */
	xp_kernel_place(parts->kernel, mapping->start, end ? end : UINT64_MAX, parts->core);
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

static void identify_module(const struct xp_kernel_parts *parts, const struct module *module,
			    const struct xp_mapping_record *mapping)
{
	struct xp_image *image = module->image;
	g_autofree char *name = g_strndup(image->path + 1, strcspn(image->path + 1, "]/"));
	uint64_t start = 0;

	start_afresh(parts, image, mapping);
	/* The kernel lays a module out, so both must be the same. */
	if (is_running(name, image->build_id) && parts->core &&
	    is_running(NULL, parts->core->build_id))
		start = xp_kernel_module_start(parts->running, image->path);
	image->module_list = 1;
	image->slide = module->start - start;
	if (!start)
		image->problem = g_strdup(
			"this build of the module is not known to be loaded here, so its names cannot be had");
}

static void add_module(struct xp_kernel_parts *parts, const struct xp_mapping_record *mapping,
		       uint64_t end)
{
	g_autofree char *name = module_name(mapping->path);
	struct module *module = g_new(struct module, 1);

	*module = (struct module){ xp_image_new(XP_IMAGE_MODULE, name), mapping->start };
	identify_module(parts, module, mapping);
	g_hash_table_insert(parts->modules, g_strdup(mapping->path), module);
	/* An old perf lets the last module reach to the end of memory, across any kernel above it.
	 */
	if (mapping->start < parts->anchor_address)
		end = MIN(end, parts->anchor_address);
	xp_kernel_place(parts->kernel, mapping->start, end, module->image);
}

void xp_kernel_parts_add(struct xp_kernel_parts *parts, const struct xp_mapping_record *mapping)
{
	uint64_t end = mapping->start + MIN(mapping->length, UINT64_MAX - mapping->start);

	if (g_str_has_prefix(mapping->path, XP_RECORDED_KERNEL))
		add_core(parts, mapping, end);
	else if (parts->core && !strcmp(mapping->path, TRAMPOLINE))
		xp_kernel_place(parts->kernel, mapping->start, end, parts->core);
	else if (mapping->start && (*mapping->path == '/' || *mapping->path == '['))
		add_module(parts, mapping, end);
}

void xp_kernel_parts_learn(struct xp_kernel_parts *parts, const char *path)
{
	const struct xp_mapping_record mapping = { .path = path };
	const struct module *module = g_hash_table_lookup(parts->modules, path);
	const struct xp_image *core = parts->core;

	if (module && !module->image->segment && !*module->image->build_id)
		identify_module(parts, module, &mapping);
	if (core && !core->segment && !*core->build_id && !strcmp(path, XP_RECORDED_KERNEL))
		identify_core(parts, mapping);
}
