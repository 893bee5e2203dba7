#include "libbinary/kallsyms.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* "address type name", then a tab and "[module]" outside the core. */
static bool parse_line(char *line, struct xp_kernel_symbol *symbol)
{
	line = strsep(&line, "\n");
	*symbol = (struct xp_kernel_symbol){ .address = strtoull(line, &line, 16) };
	if (strnlen(line, 4) < 4)
		return false;
	symbol->type = line[1];
	line += 3;
	symbol->name = strsep(&line, "\t");
	symbol->module = line ? line : "";
	return true;
}

/* A line at a time: the whole text is larger than all else that the daemon holds. */
bool xp_kallsyms_each(const char *path, xp_kallsyms_visitor *visit, void *user)
{
	FILE *file = fopen(path, "re");
	struct xp_kernel_symbol symbol;
	char buffer[BUFSIZ], *line = NULL;
	bool stopped = false;
	size_t room = 0;

	if (!file)
		return false;
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	while (!stopped && getline(&line, &room, file) > 0)
		stopped = parse_line(line, &symbol) && visit(user, &symbol);
	fclose(file);
	free(line);
	return stopped;
}

static uint32_t add_string(GString *strings, const char *text)
{
	uint32_t at = (uint32_t)strings->len;

	g_string_append_len(strings, text, (gssize)strlen(text) + 1);
	return at;
}

/* All the symbols of one part, in a block that has no strings yet. */
struct candidates {
	enum xp_kallsyms_part part;
	GString *block;
	GString *strings; /* a symbol's type comes before its name */
	uint32_t last_module;
};

static bool add_candidate(void *user, const struct xp_kernel_symbol *symbol)
{
	struct candidates *all = user;
	struct symbol added = { .address = symbol->address };

	/* Mapping symbols and assembler labels lie inside functions. */
	if (!symbol->address || *symbol->name == '$' || g_str_has_prefix(symbol->name, ".L") ||
	    (all->part == XP_KALLSYMS_CORE ? *symbol->module || !is_function(symbol) :
					     !*symbol->module))
		return false;
	if (strcmp(all->strings->str + all->last_module, symbol->module) != 0)
		all->last_module = add_string(all->strings, symbol->module);
	added.module = all->last_module;
	added.name = add_string(g_string_append_c(all->strings, symbol->type), symbol->name);
	g_string_append_len(all->block, (const char *)&added, sizeof(added));
	return false;
}

static struct xp_kernel_symbol spelled_out(const struct symbol *candidate, const char *strings)
{
	return (struct xp_kernel_symbol){ candidate->address, .name = strings + candidate->name,
					  .module = strings + candidate->module,
					  .type = strings[candidate->name - 1] };
}

static int by_address_and_rank(const void *left, const void *right, void *strings)
{
	const struct xp_kernel_symbol a = spelled_out(left, strings),
				      b = spelled_out(right, strings);

	if (a.address != b.address)
		return a.address < b.address ? -1 : 1;
	if (rank(&a) != rank(&b))
		return rank(&a) < rank(&b) ? -1 : 1;
	return (a.name > b.name) - (a.name < b.name);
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

/* Keeps one symbol for each function, in place, and moves its names to `strings`. */
static size_t thin_out(struct symbol *symbols, size_t count, const char *old_strings,
		       GString *strings)
{
	struct symbol symbol = { 0 };
	bool after_padding = false;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const struct xp_kernel_symbol next = spelled_out(&symbols[i], old_strings);
		bool same_module = !strcmp(strings->str + symbol.module, next.module);
		bool is_known = next.address == symbol.address ||
				(after_padding && same_module &&
				 !strcmp(strings->str + symbol.name, next.name));

		after_padding = padding_prefix(next.name);
		if (is_known)
			continue;
		symbol.address = next.address;
		symbol.name = add_string(strings, name_of(&next));
		if (!same_module)
			symbol.module = add_string(strings, next.module);
		symbols[kept++] = symbol;
	}
	return kept;
}

struct xp_kallsyms *xp_kallsyms_read(const char *path, enum xp_kallsyms_part part)
{
	uint64_t count = 0;
	struct candidates all = { part, g_string_new_len((const char *)&count, sizeof(count)),
				  .strings = g_string_new_len("", 1) };
	g_autoptr(GString) strings = g_string_new_len("", 1);
	struct symbol *symbols;

	xp_kallsyms_each(path, add_candidate, &all);
	symbols = (void *)(all.block->str + sizeof(count));
	count = (all.block->len - sizeof(count)) / sizeof(*symbols);
	qsort_r(symbols, count, sizeof(*symbols), by_address_and_rank, all.strings->str);
	count = thin_out(symbols, count, all.strings->str, strings);
	g_string_free(all.strings, TRUE);
	memcpy(all.block->str, &count, sizeof(count));
	g_string_truncate(all.block, sizeof(count) + count * sizeof(*symbols));
	g_string_append_len(all.block, strings->str, (gssize)strings->len);
	return xp_kallsyms_from_block(g_string_free_to_bytes(all.block));
}

GBytes *xp_kallsyms_block(const struct xp_kallsyms *table)
{
	return table->block;
}

static bool is_wanted(void *user, const struct xp_kernel_symbol *symbol)
{
	struct xp_kernel_symbol *wanted = user;

	wanted->address = symbol->address;
	return !*symbol->module && !strcmp(symbol->name, wanted->name);
}

bool xp_kallsyms_lookup(const char *path, const char *name, uint64_t *address)
{
	struct xp_kernel_symbol wanted = { .name = name };
	bool found = xp_kallsyms_each(path, is_wanted, &wanted);

	*address = found ? wanted.address : 0;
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
