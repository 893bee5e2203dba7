#include "report/symbols/binary/object.h"
#include "libbinary/debug_file.h"

#include <string.h>
#include <sys/stat.h>

#include "report/symbols/binary/vmlinux.h"

static const char *has_identity(const struct xp_binary *binary, const void *facts)
{
	const struct xp_image_info *image = facts;
	g_autofree char *identity = NULL, *stripped = NULL;

	if (strcmp(binary->build_id, image->build_id) != 0)
		return "another build";
	if (!xp_binary_has_code(binary))
		return "a debug file, without the code";
	/* The collector never saw this file: the kernel's build ID is all there is. */
	if (!*image->identity)
		return *image->build_id ? NULL : "nothing to identify it by";
	identity = xp_binary_identity(binary);
	/* It may be the original of the one that ran. */
	stripped = xp_binary_stripped_identity(binary);
	return g_strcmp0(identity, image->identity) && g_strcmp0(stripped, image->identity) ?
		       "another build" :
		       NULL;
}

/* The cache checked its copy when it made it; hashing a whole file again would be slow. */
static const char *is_intact_copy(const struct xp_binary *binary, const void *facts)
{
	const struct xp_image_info *image = facts;
	struct stat status;

	if (*image->build_id)
		return has_identity(binary, image);
	return !fstat(binary->fd, &status) && (uint64_t)status.st_size == image->size ? NULL :
											"damaged";
}

static const char *why_not_found(const struct xp_object *object)
{
	const GPtrArray *attempts = object->search.attempts;

	if (*object->info.problem)
		return object->info.problem;
	for (guint i = 0; i < attempts->len; i++) {
		const struct xp_attempt *attempt = attempts->pdata[i];

		if (strcmp(attempt->path, object->info.path) != 0)
			continue;
		if (!strcmp(attempt->outcome, XP_NO_ANSWER))
			return XP_NO_ANSWER ", and the cache has no copy";
		if (attempt->outcome == g_strerror(EACCES))
			return "this user may not read the file, and the cache has no copy";
		if (strcmp(attempt->outcome, XP_NOT_THERE) != 0)
			return "the file has changed since the recording, and the cache has no copy";
	}
	return "the file is gone, and the cache has no copy";
}

static struct xp_binary *find_binary(struct xp_object *object)
{
	const struct xp_image_info *info = &object->info;
	g_autofree char *key = *info->identity ? g_strdup(info->identity) :
						 xp_object_key(object, "binary");
	struct xp_wanted_file wanted = { &object->search, key, is_intact_copy, info, NULL };

	xp_search_cache(&wanted);
	wanted.check = has_identity;
	if (*info->path == '/' && (*info->identity || *info->build_id))
		xp_search_rooted(&wanted, "%s", info->path);
	xp_search_debug_dirs(&wanted, true, "%s", object->search.name);
	xp_search_servers(&wanted, info->build_id, true);
	return wanted.file;
}

struct xp_object *xp_object_open(const struct xp_profile *profile, uint32_t index,
				 GPtrArray *attempts, const char **why)
{
	const struct xp_profile_image *image = XP_IMAGE(profile, index);
	struct xp_object *object = g_new0(struct xp_object, 1);

	attempts = attempts ? g_ptr_array_ref(attempts) : g_ptr_array_new_with_free_func(g_free);
	object->needs_dwarf = xp_needs_dwarf(&profile->needs);
	object->info = image->info;
	object->search = (struct xp_search){ profile, xp_image_base_name(image), attempts, NULL };
	if (image->info.kind == XP_IMAGE_KERNEL) {
		object->binary = xp_vmlinux_find(&object->search, image, &object->slide);
		*why = "no vmlinux of this kernel was found; name one with --vmlinux";
	} else {
		object->binary = find_binary(object);
		*why = why_not_found(object);
	}
	if (!object->binary)
		g_clear_pointer(&object, xp_object_close);
	return object;
}

void xp_object_close(struct xp_object *object)
{
	if (!object)
		return;
	xp_search_close(object->binary);
	xp_search_close(object->debug_file);
	g_ptr_array_unref(object->search.attempts);
	g_free(object->search.found);
	g_free(object->debug_path);
	g_free(object);
}

bool xp_object_vaddr(const struct xp_object *object, uint64_t offset, uint64_t *elf_vaddr)
{
	if (object->info.kind != XP_IMAGE_KERNEL)
		return xp_binary_vaddr(object->binary, offset, elf_vaddr);
	*elf_vaddr = offset - object->slide;
	return true;
}

char *xp_object_key(const struct xp_object *object, const char *kind)
{
	const char *own = *object->info.identity ? object->info.identity : object->info.build_id;

	return *own ? g_strconcat(kind, "-", own, NULL) : g_strdup("");
}

static bool has_dwarf(const struct xp_binary *binary)
{
	GElf_Shdr header;

	return xp_binary_section(binary, ".debug_info", &header) ||
	       xp_binary_section(binary, ".zdebug_info", &header);
}

struct debug_facts {
	const struct xp_binary *binary;
	const char *link; /* "" if it has none */
	bool needs_dwarf;
};

static const char *is_its_debug_file(const struct xp_binary *candidate, const void *user)
{
	const struct debug_facts *facts = user;
	GElf_Shdr header;

	if (!xp_debug_file_fits(facts->binary, candidate))
		return "another build";
	if (has_dwarf(candidate))
		return NULL;
	if (!xp_binary_section_of_type(candidate, SHT_SYMTAB, &header))
		return "stripped";
	return facts->needs_dwarf ? "no DWARF" : NULL;
}

static void find_by_link(struct xp_object *object, struct xp_wanted_file *wanted, const char *link)
{
	g_autofree char *dir = g_path_get_dirname(object->info.path);

	xp_search_debug_dirs(wanted, true, "%s", link);
	if (*dir != '/')
		return;
	xp_search_rooted(wanted, "%s/%s", dir, link);
	xp_search_rooted(wanted, "%s/.debug/%s", dir, link);
	xp_search_debug_dirs(wanted, false, "%s/%s", dir, link);
}

static void find_here(struct xp_object *object, struct xp_wanted_file *wanted)
{
	const struct debug_facts *facts = wanted->facts;
	g_autofree char *usual = g_strconcat(object->search.name, ".debug", NULL);

	xp_search_cache(wanted);
	xp_search_build_id(wanted, object->binary->build_id);
	if (*facts->link)
		find_by_link(object, wanted, facts->link);
	if (!*object->binary->build_id)
		return;
	xp_search_debug_dirs(wanted, true, "%s", object->search.name);
	xp_search_debug_dirs(wanted, true, "%s", object->info.path);
	find_by_link(object, wanted, usual);
}

struct xp_binary *xp_object_debug_file(struct xp_object *object, bool fetch)
{
	bool lines = object->needs_dwarf && !has_dwarf(object->binary);
	struct debug_facts facts = { .binary = object->binary, .needs_dwarf = lines };
	g_autofree char *key = xp_object_key(object, "debug");
	struct xp_wanted_file wanted = { &object->search, key, is_its_debug_file, &facts, NULL };

	fetch |= lines;
	if (object->debug_file || (object->sought_here && (object->sought_on_servers || !fetch)))
		return object->debug_file;
	facts.link = xp_debug_file_link(facts.binary);
	if (!object->sought_here)
		find_here(object, &wanted);
	if (fetch)
		xp_search_servers(&wanted, object->binary->build_id, false);
	facts.needs_dwarf = false;
	if (lines)
		find_here(object, &wanted);
	object->sought_here = true;
	object->sought_on_servers = fetch;
	object->debug_path = wanted.file ? g_strdup(object->search.found) : NULL;
	return object->debug_file = wanted.file;
}

struct xp_binary *xp_object_dwarf_file(struct xp_object *object, char **dir)
{
	bool own = has_dwarf(object->binary);
	struct xp_binary *file = own ? object->binary : xp_object_debug_file(object, true);

	if (!file || !has_dwarf(file))
		return NULL;
	*dir = g_path_get_dirname(own ? object->info.path : object->debug_path);
	return file;
}
