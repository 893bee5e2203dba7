#include "libbinary/kallsyms.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libbase/file.h"
#include "libbinary/binary.h"

/* A block is the count, the symbols, then the strings. */
struct symbol {
	uint64_t address;
	uint32_t name; /* offsets into the strings; "" ends the function before */
	uint32_t module;
};

struct xp_kallsyms {
	GBytes *block;
	const struct symbol *symbols;
	size_t count;
	const char *strings;
	size_t strings_size;
};

struct xp_kallsyms *xp_kallsyms_from_block(GBytes *block)
{
	size_t size;
	const uint64_t *words = g_bytes_get_data(block, &size);
	struct xp_kallsyms *table;

	if (size <= sizeof(*words) || !words[0] || ((const char *)words)[size - 1] ||
	    words[0] > (size - sizeof(*words) - 1) / sizeof(struct symbol)) {
		g_bytes_unref(block);
		return NULL;
	}
	table = g_new(struct xp_kallsyms, 1);
	table->block = block;
	table->count = words[0];
	table->symbols = (const struct symbol *)(words + 1);
	table->strings = (const char *)(table->symbols + table->count);
	table->strings_size = size - (size_t)(table->strings - (const char *)words);
	return table;
}

static bool is_function(const struct xp_kernel_symbol *symbol)
{
	return (symbol->type | 0x20) == 't' || (symbol->type | 0x20) == 'w';
}

/* Linker labels such as _stext and __sched_text_start. */
static bool is_marker(const char *name)
{
	return *name == '_' && (g_str_has_suffix(name, "text") ||
				g_str_has_suffix(name, "_start") || g_str_has_suffix(name, "_end"));
}

/* Among the names of one address, the lowest wins. */
static size_t rank(const struct xp_kernel_symbol *symbol)
{
	return (size_t)!is_function(symbol) << 12 | (size_t)is_marker(symbol->name) << 11 |
	       (size_t)(g_ascii_islower(symbol->type) != 0) << 10 | strspn(symbol->name, "_") << 1 |
	       g_str_has_prefix(symbol->name, "__ia32_");
}

static int by_address_and_rank(const void *left, const void *right)
{
	const struct xp_kernel_symbol *a = left, *b = right;

	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return (rank(a) > rank(b)) - (rank(a) < rank(b));
}

/* "address type name", then a tab and "[module]" outside the core. */
bool xp_kallsyms_next(char **text, struct xp_kernel_symbol *symbol)
{
	for (char *line; (line = strsep(text, "\n"));) {
		*symbol = (struct xp_kernel_symbol){ .address = strtoull(line, &line, 16) };
		if (strnlen(line, 4) < 4)
			continue;
		symbol->type = line[1];
		line += 3;
		symbol->name = strsep(&line, "\t");
		symbol->module = line ? line : "";
		return true;
	}
	return false;
}

static GArray *read_candidates(char *text, enum xp_kallsyms_part part)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(struct xp_kernel_symbol));
	struct xp_kernel_symbol symbol;

	while (xp_kallsyms_next(&text, &symbol)) {
		/* Mapping symbols and assembler labels lie inside functions. */
		if (!symbol.address || *symbol.name == '$' || g_str_has_prefix(symbol.name, ".L"))
			continue;
		if (part == XP_KALLSYMS_CORE ? !*symbol.module && is_function(&symbol) :
					       *symbol.module)
			g_array_append_val(all, symbol);
	}
	g_array_sort(all, by_address_and_rank);
	return all;
}

static uint32_t add_string(GString *strings, const char *text)
{
	uint32_t at = (uint32_t)strings->len;

	g_string_append_len(strings, text, (gssize)strlen(text) + 1);
	return at;
}

/* The length of the prefix that marks the padding before a function; 0 for other names. */
static size_t padding_prefix(const char *name)
{
	return g_str_has_prefix(name, "__pfx_") || g_str_has_prefix(name, "__cfi_") ?
		       strlen("__pfx_") :
		       0;
}

static const char *name_of(const struct xp_kernel_symbol *symbol)
{
	if (!is_function(symbol) || !strcmp(symbol->name, "_etext") ||
	    !strcmp(symbol->name, "_einittext"))
		return "";
	/* A function interrupted at its first byte is looked up one byte early, in its padding. */
	return symbol->name + padding_prefix(symbol->name);
}

struct xp_kallsyms *xp_kallsyms_parse(char *text, enum xp_kallsyms_part part)
{
	g_autoptr(GArray) all = read_candidates(text, part);
	g_autoptr(GString) strings = g_string_new_len("", 1);
	GString *block = g_string_new(NULL);
	struct symbol symbol = { 0 };
	uint64_t count = 0;

	g_string_set_size(block, sizeof(count));
	for (guint i = 0; i < all->len; i++) {
		const struct xp_kernel_symbol *next = &g_array_index(all, struct xp_kernel_symbol,
								     i);
		bool same_module = !strcmp(strings->str + symbol.module, next->module);

		if (next->address == symbol.address ||
		    (count && same_module && padding_prefix(next[-1].name) &&
		     !strcmp(strings->str + symbol.name, next->name)))
			continue;
		symbol.address = next->address;
		symbol.name = add_string(strings, name_of(next));
		if (!same_module)
			symbol.module = add_string(strings, next->module);
		g_string_append_len(block, (const char *)&symbol, sizeof(symbol));
		count++;
	}
	memcpy(block->str, &count, sizeof(count));
	g_string_append_len(block, strings->str, (gssize)strings->len);
	return xp_kallsyms_from_block(g_string_free_to_bytes(block));
}

struct xp_kallsyms *xp_kallsyms_read(const char *path, enum xp_kallsyms_part part)
{
	g_autofree char *text = xp_file_text(path);

	return text ? xp_kallsyms_parse(text, part) : NULL;
}

GBytes *xp_kallsyms_block(const struct xp_kallsyms *table)
{
	return table->block;
}

bool xp_kallsyms_lookup(const char *path, const char *name, uint64_t *address)
{
	FILE *file = fopen(path, "re");
	struct xp_kernel_symbol symbol;
	bool found = false;
	char line[1024];

	/* A line at a time: most that are asked for come early. */
	while (file && !found && fgets(line, sizeof(line), file))
		found = xp_kallsyms_next(&(char *){ line }, &symbol) && !*symbol.module &&
			!strcmp(symbol.name, name);
	if (file)
		fclose(file);
	*address = found ? symbol.address : 0;
	return found;
}

char *xp_kallsyms_build_id(const char *name)
{
	g_autofree char *path = name ? g_strdup_printf("/sys/module/%s/notes/.note.gnu.build-id",
						       name) :
				       g_strdup("/sys/kernel/notes");
	g_autofree char *notes = NULL;
	size_t size;

	return g_file_get_contents(path, &notes, &size, NULL) ? xp_build_id_in_notes(notes, size) :
								NULL;
}

void xp_kallsyms_free(struct xp_kallsyms *table)
{
	if (!table)
		return;
	g_bytes_unref(table->block);
	g_free(table);
}

void xp_kallsyms_bounds(const struct xp_kallsyms *table, uint64_t *start, uint64_t *end)
{
	*start = table->symbols[0].address;
	*end = table->symbols[table->count - 1].address;
}

static const char *string_at(const struct xp_kallsyms *table, uint32_t offset)
{
	return offset < table->strings_size ? table->strings + offset : "";
}

bool xp_kallsyms_find(const struct xp_kallsyms *table, uint64_t address, const char *module,
		      struct xp_kernel_symbol *symbol)
{
	size_t low = 0, high = table->count;
	const struct symbol *found;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (table->symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	/* The core's last symbol has no known end; a module's is bounded by the module. */
	if (!low || (low == table->count && !*module))
		return false;
	found = &table->symbols[low - 1];
	if (!*string_at(table, found->name) || strcmp(string_at(table, found->module), module) != 0)
		return false;
	symbol->address = found->address;
	symbol->size = (low < table->count ? found[1].address : UINT64_MAX) - found->address;
	symbol->name = string_at(table, found->name);
	return true;
}
