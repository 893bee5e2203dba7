#include "report/symbols/symtab.h"

#include "config.h" /* bfd.h insists on PACKAGE */

#include <bfd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
	VERSION_HIDDEN = 0x8000
};

/* What is wrong with a binary shows in the report, as samples without a name. */
static void stay_silent(const char *format G_GNUC_UNUSED, va_list args G_GNUC_UNUSED)
{
}

/* BFD 2.40 prints the warnings of this one call by itself, past the handler. */
static bool is_object(bfd *abfd)
{
	FILE *kept = stderr, *nowhere = fopencookie(NULL, "w", (cookie_io_functions_t){ 0 });
	bool result;

	stderr = nowhere ? nowhere : kept;
	result = bfd_check_format(abfd, bfd_object);
	stderr = kept;
	if (nowhere)
		fclose(nowhere);
	return result;
}

bfd *xp_symtab_open(const struct xp_binary *binary)
{
	static bool started;
	bfd *abfd;

	if (!started) {
		bfd_init();
		bfd_set_error_handler(stay_silent);
		started = true;
	}
	/* BFD takes a new file to be at its start. Nothing else here uses the position. */
	lseek(binary->fd, 0, SEEK_SET);
	abfd = bfd_fdopenr("binary", NULL, dup(binary->fd));
	if (abfd && !is_object(abfd))
		g_clear_pointer(&abfd, xp_symtab_close);
	return abfd;
}

void xp_symtab_close(bfd *abfd)
{
	if (abfd)
		bfd_close(abfd);
}

/* Returns their count. The symbols themselves belong to `abfd`. */
static long read_table(bfd *abfd, bool dynamic, asymbol ***symbols)
{
	long bytes = dynamic ? bfd_get_dynamic_symtab_upper_bound(abfd) :
			       bfd_get_symtab_upper_bound(abfd);

	if (bytes <= 0 || !(*symbols = g_try_malloc((size_t)bytes)))
		return 0;
	return dynamic ? bfd_canonicalize_dynamic_symtab(abfd, *symbols) :
			 bfd_canonicalize_symtab(abfd, *symbols);
}

/* "name@VERSION" is for programs that were linked long ago; "name@@VERSION" is the present one. */
static bool is_outdated(const char *name, Elf_Data *versions, int index)
{
	const char *at = strchr(name, '@');
	GElf_Versym version = 0;

	return at ? at[1] != '@' :
		    versions && gelf_getversym(versions, index, &version) &&
			       (version & VERSION_HIDDEN);
}

static struct xp_range range_of(const asymbol *symbol, const GElf_Sym *entry, bool outdated)
{
	const char *name = symbol->name;
	unsigned binding = GELF_ST_BIND(entry->st_info);
	bool is_mangled = name[0] == '_' && name[1] && strchr("ZRD", name[1]);

	return (struct xp_range){
		.start = bfd_asymbol_value(symbol),
		.size = entry->st_size,
		.name = name,
		.rank = (uint32_t)!entry->st_size << 24 |
			(uint32_t)(GELF_ST_TYPE(entry->st_info) != STT_FUNC) << 23 |
			xp_alias_rank(name, binding, outdated),
		.minor = outdated || (!is_mangled && (binding == STB_WEAK || *name == '_')),
	};
}

/* Not a temporary object or a Rust codegen unit, whose name changes with every build. */
static bool is_source_file(const char *name)
{
	const char *dot = strrchr(name, '.');

	return dot && g_ascii_isalpha(dot[1]) && strlen(dot) <= strlen(".cpp") &&
	       strcmp(dot, ".o") != 0;
}

static bool is_code(const asymbol *symbol)
{
	return (symbol->section->flags & SEC_CODE) &&
	       !(symbol->flags & (BSF_SECTION_SYM | BSF_FILE | BSF_OBJECT));
}

/* "$x" and its like mark where code starts, inside functions too. */
static bool has_name(const asymbol *symbol)
{
	return *symbol->name && (*symbol->name != '$' || (symbol->flags & BSF_FUNCTION));
}

bool xp_symtab_offer(const struct xp_binary *binary, bfd *abfd, uint32_t type,
		     struct xp_matches *matches)
{
	GElf_Shdr header;
	Elf_Scn *section = xp_binary_section_of_type(binary, type, &header);
	Elf_Data *raw = section ? elf_getdata(section, NULL) : NULL;
	bool dynamic = type == SHT_DYNSYM;
	g_autofree asymbol **symbols = NULL;
	long count = raw ? read_table(abfd, dynamic, &symbols) : 0;
	Elf_Scn *versym = xp_binary_section_of_type(binary, SHT_GNU_versym, &header);
	Elf_Data *versions = dynamic ? elf_getdata(versym, NULL) : NULL;
	const char *scope = NULL;

	for (long i = 0; i < count; i++) {
		const asymbol *symbol = symbols[i];
		struct xp_range range;
		GElf_Sym entry;

		if (symbol->flags & BSF_FILE)
			scope = is_source_file(symbol->name) ? symbol->name : NULL;
		/*
		 * BFD's installed headers give no sizes. Its symbols keep the table's order, less
		 * the null one, so libelf has them.
		 */
		if (!is_code(symbol) || !gelf_getsym(raw, (int)i + 1, &entry) ||
		    (entry.st_value | 1) != (bfd_asymbol_value(symbol) | 1))
			continue;
		/* Reading every name would take longer than all the rest. */
		if (xp_matches_pass_over(matches, bfd_asymbol_value(symbol), entry.st_size) ||
		    !has_name(symbol))
			continue;
		range = range_of(symbol, &entry, is_outdated(symbol->name, versions, (int)i + 1));
		range.scope = symbol->flags & BSF_LOCAL ? scope : NULL;
		xp_matches_offer(matches, range);
	}
	return count > 0;
}
