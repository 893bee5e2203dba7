#include "commands/stat/sites.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <libiberty/demangle.h>
#include <string.h>

#include "commands/stat/images.h"
#include "libbase/file.h"
#include "libbase/text.h"
#include "libbinary/debug_file.h"
#include "libevents/word.h"

#define KERNEL "[kernel]"

enum {
	MAX_FUNCTIONS = 32
};

struct search {
	const char *name;
	char *word; /* what a mangled name must contain */
	struct xp_nearest nearest;
	struct xp_sites *sites;
	const struct xp_binary *binary;
	bool indirect, entry_point, suggests;
};

struct xp_sites *xp_sites_new(const char *name, const char *image, enum xp_probe_kind kind)
{
	struct xp_sites sites = { g_intern_string(name), g_intern_string(image), .kind = kind,
				  .fd = -1,
				  .file_offs = g_array_new(FALSE, FALSE, sizeof(uint64_t)) };

	return g_memdup2(&sites, sizeof(sites));
}

void xp_sites_free(struct xp_sites *sites)
{
	xp_close(&sites->fd);
	g_array_unref(sites->file_offs);
	g_free(sites);
}

static bool demangles_to(const char *symbol, const char *name)
{
	g_autofree char *plain = cplus_demangle(
		symbol, DMGL_AUTO | DMGL_ANSI | (strchr(name, '(') ? DMGL_PARAMS : 0));

	/* Template arguments and ABI tags may be left out. */
	return plain && g_str_has_prefix(plain, name) &&
	       (!plain[strlen(name)] || g_str_has_prefix(plain + strlen(name), "[abi:") ||
		(plain[strlen(name)] == '<' && g_str_has_suffix(plain, ">")) ||
		(strchr(name, '(') && !strcmp(plain + strlen(name), " const")));
}

/* The compiler's clones are the function; its cold pieces are only jumped to. */
static bool is_named(const struct search *search, const char *symbol)
{
	size_t length = strcspn(symbol, ".@");
	g_autofree char *stem = NULL;

	if (!strstr(symbol, search->word))
		return false;
	if (!strcmp(symbol, search->name))
		return true;
	stem = g_strndup(symbol, length);
	return !strstr(symbol + length, ".cold") &&
	       (!strcmp(stem, search->name) || demangles_to(stem, search->name) ||
		(symbol[length] && demangles_to(symbol, search->name)));
}

static enum xp_probe_kind kind_at(const struct xp_binary *binary, uint64_t elf_vaddr)
{
	static const uint8_t others[] = { 0x90, 0xe8, 0xe9, 0xeb };
	uint8_t code[2];

	if (binary->header.e_machine != EM_X86_64 && binary->header.e_machine != EM_386)
		return XP_PROBE_STEPPED;
	xp_binary_read(binary, elf_vaddr, 0, code, sizeof(code));
	/* push, nop, call and jmp. */
	return (code[*code == 0x41] & 0xf8) == 0x50 || memchr(others, *code, sizeof(others)) ?
		       XP_PROBE_EMULATED :
		       XP_PROBE_STEPPED;
}

static void add_site(struct search *search, const GElf_Sym *symbol)
{
	const struct xp_binary *binary = search->binary;
	GArray *file_offs = search->sites->file_offs;
	uint64_t start = symbol->st_value, file_off;

	/* A call from the same module skips the first instructions. */
	if (binary->header.e_machine == EM_PPC64)
		start += PPC64_LOCAL_ENTRY_OFFSET(symbol->st_other);
	if (!xp_binary_file_off(binary, start, &file_off))
		return;
	for (guint i = 0; i < file_offs->len; i++)
		if (g_array_index(file_offs, uint64_t, i) == file_off)
			return;
	g_array_append_val(file_offs, file_off);
	search->sites->kind = kind_at(binary, start);
	search->entry_point |= symbol->st_value == binary->header.e_entry;
}

static void search_table(struct search *search, const struct xp_binary *holder, uint32_t type)
{
	GElf_Shdr header;
	Elf_Scn *section = holder ? xp_binary_section_of_type(holder, type, &header) : NULL;
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(holder->elf, header.sh_link, symbol.st_name);
		int kind = GELF_ST_TYPE(symbol.st_info);

		if (!name || !symbol.st_shndx || (kind != STT_FUNC && kind != STT_GNU_IFUNC))
			continue;
		if (!is_named(search, name)) {
			if (search->suggests && strlen(name) <= strlen(search->name) + 3)
				xp_nearest_offer(&search->nearest, name);
		} else if (kind == STT_GNU_IFUNC) {
			search->indirect = true;
		} else {
			add_site(search, &symbol);
			search->sites->is_split |= strstr(name, ".part") != NULL;
		}
	}
}

/* A return probe replaces the return address, which these keep or look at. */
static int refuse_harmful(const struct search *search, struct xp_error *err)
{
	static const char *const reading[] = { "*setjmp",	"*vfork",    "getcontext",
					       "swapcontext",	"dl*open",   "dl*sym",
					       "_dl_runtime_*", "_Unwind_*", "__cxa_*throw" };
	const char *why = search->entry_point ? "nothing calls it, so it has no return address" :
						NULL;
	GElf_Shdr header;

	for (size_t i = 0; i < G_N_ELEMENTS(reading); i++)
		if (!fnmatch(reading[i], search->name, 0))
			why = "it needs its true return address";
	if (xp_binary_section(search->binary, ".go.buildinfo", &header))
		why = "Go moves its stacks, and crashes on a return probe";
	if (search->indirect)
		why = "it only chooses an implementation for the CPU; name the one that 'xprof report' shows";
	return why ? xp_refuse(err, -EINVAL, "cannot probe %s in %s: %s", search->name,
			       search->sites->image, why) :
		     0;
}

/* Sets search->sites if the file has the function. */
static int search_image(struct search *search, const struct xp_target_image *image,
			struct xp_error *err)
{
	XP_AUTO_FD fd = xp_file_open_regular(AT_FDCWD, image->access);
	g_autoptr(xp_binary_t) binary = fd < 0 ? NULL : xp_binary_new(fd, ELF_C_READ);
	const struct xp_binary_origin origin = { .path = image->path };
	XP_AUTO_FD debug_fd = binary ? xp_debug_file_open(binary, &origin) : -1;
	g_autoptr(xp_binary_t) debug = debug_fd < 0 ? NULL : xp_binary_new(debug_fd, ELF_C_READ);

	if (!binary)
		return 0;
	search->binary = binary;
	search->sites = xp_sites_new(search->name, image->path, XP_PROBE_STEPPED);
	search_table(search, binary, SHT_SYMTAB);
	search_table(search, binary, SHT_DYNSYM);
	search_table(search, debug, SHT_SYMTAB);
	if (!search->sites->file_offs->len && !search->indirect) {
		g_clear_pointer(&search->sites, xp_sites_free);
		return 0;
	}
	search->sites->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return refuse_harmful(search, err);
}

/* The last identifier before any template arguments or parameters. */
static char *last_word(const char *name)
{
	const char *end = name + strcspn(name, "<(["), *start = end;

	while (start > name && (g_ascii_isalnum(start[-1]) || start[-1] == '_'))
		start--;
	return strstr(name, "operator") || strstr(name, "std::") ?
		       g_strdup("") :
		       g_strndup(start, (size_t)(end - start));
}

/* The colon of FILE:NAME, or NULL. */
static const char *file_end(const char *text)
{
	const char *colon = text + strcspn(text, ":<([");

	if (g_str_has_prefix(text, KERNEL ":"))
		return text + strlen(KERNEL);
	return *colon == ':' && colon[1] != ':' && colon > text ? colon : NULL;
}

static char *say_missing(const struct search *search, const GPtrArray *images, const char *file)
{
	const struct xp_target_image *first = images->len ? images->pdata[0] : NULL;
	GString *text = g_string_new(NULL);

	g_string_printf(text, "there is no function '%s' in %s%s; it may be inlined or stripped. ",
			search->name, first ? first->path : "the kernel",
			first && !file ? ", its libraries or the kernel" : "");
	if (*search->nearest.name && search->nearest.distance <= 2)
		g_string_append_printf(text, "Or did you mean '%s'?", search->nearest.name);
	else
		g_string_append(text,
				"For a program or a library that is loaded later, write FILE:NAME");
	return g_string_free(text, FALSE);
}

static int find_one(const GPtrArray *own, const char *text, GPtrArray *functions,
		    struct xp_error *err)
{
	const char *colon = file_end(text), *name = colon ? colon + 1 : text;
	g_autofree char *file = colon ? g_strndup(text, (size_t)(colon - text)) : NULL;
	g_autofree char *word = last_word(name);
	bool kernel = file && (!strcmp(file, "kernel") || !strcmp(file, KERNEL));
	g_autoptr(GPtrArray) images = kernel ? g_ptr_array_new() : xp_images_named(own, file);
	struct search search = { name, word, .nearest.typed = name };
	int result = 0;

	if (file && !kernel && !images->len)
		return xp_refuse(err, -ENOENT,
				 "%s: there is no such file, and no such library of the target",
				 file);
	for (guint i = 0; *name && i < images->len && !search.sites; i++) {
		search.suggests = !i;
		result = search_image(&search, images->pdata[i], err);
	}
	if (!search.sites) {
		g_autofree char *absence = say_missing(&search, images, file);

		if ((file && !kernel) || !*name ||
		    name[strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.")])
			return xp_refuse(err, -ENOENT, "%s", absence);
		search.sites = xp_sites_new(name, KERNEL, XP_PROBE_KERNEL);
		search.sites->absence = g_intern_string(absence);
	}
	g_ptr_array_add(functions, search.sites);
	return result;
}

/* Other people's processes are at stake. With -a, any that maps a probed file is. */
static int refuse_risk(const GPtrArray *images, const GPtrArray *functions, struct xp_error *err)
{
	for (guint i = 0; i < functions->len; i++) {
		const struct xp_sites *sites = functions->pdata[i];
		const char *risky = xp_image_leaves_frames(sites->fd) ? sites->image : NULL;

		if (sites->fd >= 0 && !risky && images->len) {
			const struct xp_target_image *program = images->pdata[0];
			XP_AUTO_FD fd = xp_file_open_regular(AT_FDCWD, program->access);

			risky = xp_image_leaves_frames(fd) ? program->path : NULL;
		}
		if (risky)
			return xp_refuse(
				err, -EINVAL,
				"%s uses exceptions, cancellation or coroutines; one that crossed %s while it is probed would crash the running process. --force probes it all the same",
				risky, sites->name);
	}
	return 0;
}

int xp_sites_find(const struct xp_stat_request *request, GPtrArray *functions, struct xp_error *err)
{
	g_autoptr(GPtrArray) images = xp_images_of_target(request);
	g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	int result = 0;

	for (char *const *list = request->functions; *list && !result; list++) {
		for (const char *at = *list, *end; *at && !result; at = end + (*end == ',')) {
			g_autofree char *text = g_strstrip(
				g_strndup(at, (size_t)((end = xp_text_item_end(at)) - at)));

			if (*text && g_hash_table_add(seen, g_strdup(text)))
				result = find_one(images, text, functions, err);
		}
	}
	if (!result && (!functions->len || functions->len > MAX_FUNCTIONS))
		return xp_refuse(err, -EINVAL, "--function takes from 1 to %d names",
				 MAX_FUNCTIONS);
	if (!result && !xp_stat_counts_command(request) && !request->force)
		return refuse_risk(images, functions, err);
	return result;
}
