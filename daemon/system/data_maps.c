#include "daemon/system/data_maps.h"

#include <gelf.h>

#include "libprocess/procfs.h"

#define ANONYMOUS "[heap or anon]"
#define NO_ACCESS "[no access]"
#define MAIN_STACK "[stack]"
#define THREAD_STACK "[stack of thread "

enum {
	SMALLEST_PAGE = 4 << 10,
	LARGEST_PAGE = 64 << 10,
	LARGEST_GUARD = 1 << 20,
	STACK_ROOM = 128 << 20, /* the kernel maps nothing this close below the main stack */
	HEAP_SLIDE = 1 << 30,	/* the most that it puts between a program and its heap */
	FEW_NAMES = 1 << 10,
};

GHashTable *xp_data_names_new(void)
{
	return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)xp_image_put);
}

static gboolean is_unused(void *name G_GNUC_UNUSED, void *image, void *user G_GNUC_UNUSED)
{
	return g_atomic_int_get(&((struct xp_image *)image)->references) == 1;
}

static struct xp_image *image_named(GHashTable *names, const char *name)
{
	struct xp_image *image = g_hash_table_lookup(names, name);

	if (image)
		return image;
	if (g_hash_table_size(names) % FEW_NAMES == 0)
		g_hash_table_foreach_remove(names, is_unused, NULL);
	image = xp_image_new(XP_IMAGE_ANONYMOUS, name);
	g_hash_table_insert(names, image->path, image);
	return image;
}

/*
 * The kernel calls the heap of brk() by its name only once that grows. It begins a little above the
 * program, far below where mmap() puts things.
 */
static bool begins_heap(const struct xp_maps *data, const struct xp_mapping_record *record)
{
	size_t above = xp_maps_first_after(data, record->start);
	const struct xp_mapping *below;

	if (above < 2 || above == data->count)
		return false;
	below = &data->sorted[above - 1];
	if (record->start == below->end || record->start - below->end > HEAP_SLIDE ||
	    below[1].start < record->start + record->length + HEAP_SLIDE)
		return false;
	/* The program is the lowest mapping, and may end in zeroed data. */
	return below->image == data->sorted->image ||
	       (below[-1].image == data->sorted->image && below[-1].end == below->start);
}

static const char *name_of(const struct xp_maps *data, const struct xp_mapping_record *record)
{
	const char *path = record->path;

	if (!xp_path_is_anonymous(path))
		return path;
	if (record->no_access)
		return NO_ACCESS;
	if (record->shared)
		return "[shared anon]";
	return begins_heap(data, record) ? "[heap]" : ANONYMOUS;
}

static bool is(const struct xp_mapping *mapping, const char *name)
{
	return mapping && g_str_has_prefix(mapping->image->path, name);
}

/*
 * The kernel joins anonymous neighbours, and reports the whole. But a thread's stack is made of
 * memory that was reserved just for it, and ends where that did.
 */
static uint64_t add_own_part(struct xp_maps *data, struct xp_mapping mapping)
{
	const struct xp_mapping *old = xp_maps_find(data, mapping.start);
	bool was_stack = is(old, THREAD_STACK) && old->start == mapping.start;

	if (!is(&mapping, ANONYMOUS) || !(was_stack || is(old, NO_ACCESS)) ||
	    old->end >= mapping.end)
		return mapping.start;
	mapping.end = old->end;
	xp_maps_add(data, mapping);
	return mapping.end;
}

void xp_data_maps_add(struct xp_maps *data, GHashTable *names,
		      const struct xp_mapping_record *record)
{
	const char *name = name_of(data, record);
	struct xp_mapping mapping = { record->start, record->start + record->length,
				      *name == '/' ? record->start - record->file_off : 0,
				      image_named(names, name) };

	mapping.start = add_own_part(data, mapping);
	xp_maps_add(data, mapping);
}

/* Coroutines' stacks lie among other things in a heap. A thread's has a small guard below it. */
void xp_data_maps_note_stack(struct xp_maps *data, uint32_t tid, uint64_t sp)
{
	const struct xp_mapping *found = xp_maps_find(data, sp);
	struct xp_mapping stack;
	char name[48];

	if (!found || found == data->sorted || found->image->tids[0] == tid ||
	    !(is(found, ANONYMOUS) || is(found, THREAD_STACK)) || !is(found - 1, NO_ACCESS) ||
	    found[-1].end != found->start || found[-1].end - found[-1].start > LARGEST_GUARD)
		return;
	g_snprintf(name, sizeof(name), THREAD_STACK "%u]", tid);
	stack = *found;
	stack.image = xp_image_new(XP_IMAGE_ANONYMOUS, name);
	stack.image->tids[0] = tid;
	xp_maps_add(data, stack);
	xp_image_put(stack.image);
}

/* The kernel marks the path of a file that was deleted between two of its mappings. */
static bool is_file_of(const struct xp_mapping *mapping, const struct xp_image *binary)
{
	const char *rest = is(mapping, binary->path) ? mapping->image->path + strlen(binary->path) :
						       NULL;

	return rest && (!*rest || !strcmp(rest, XP_DELETED));
}

/*
 * Nothing tells of an unmapping, so a segment is there only if no other mapping has taken its
 * place. What its file does not hold is anonymous memory that begins on the page after the file's.
 */
static bool is_still_loaded(const struct xp_maps *data, const struct xp_mapping *holder,
			    const struct xp_image *binary, const GElf_Phdr *segment, uint64_t start)
{
	uint64_t file_end = start + segment->p_filesz;

	if (holder->image->path[0] != '/') {
		if (holder->start + LARGEST_PAGE <= file_end ||
		    holder->start >= file_end + LARGEST_PAGE)
			return false;
		if (!segment->p_filesz)
			return holder->start / SMALLEST_PAGE <= start / SMALLEST_PAGE + 1;
		holder = xp_maps_find(data, holder->start - 1);
	}
	return is_file_of(holder, binary) && holder->bias == start - segment->p_offset;
}

/* How far from its own addresses a binary was loaded, by a mapping of its code. */
static bool find_slide(const struct xp_mapping *code, uint64_t *slide)
{
	const GArray *loads = code->image->loads;

	for (guint i = 0; loads && i < loads->len; i++) {
		const GElf_Phdr *load = &g_array_index(loads, GElf_Phdr, i);

		if ((load->p_flags & PF_X) && code->end - code->bias > load->p_offset &&
		    code->start - code->bias < load->p_offset + load->p_filesz) {
			*slide = code->bias + load->p_offset - load->p_vaddr;
			return true;
		}
	}
	return false;
}

/* The segment of a mapping's binary that was loaded at an address, if any was. */
static const GElf_Phdr *segment_at(const struct xp_mapping *code, uint64_t address,
				   uint64_t *elf_vaddr)
{
	uint64_t slide;

	if (!find_slide(code, &slide))
		return NULL;
	*elf_vaddr = address - slide;
	for (guint i = 0; i < code->image->loads->len; i++) {
		const GElf_Phdr *load = &g_array_index(code->image->loads, GElf_Phdr, i);

		if (*elf_vaddr - load->p_vaddr < load->p_memsz)
			return load;
	}
	return NULL;
}

struct xp_image *xp_data_maps_find(const struct xp_maps *data, const struct xp_maps *code,
				   const char *program, uint64_t address, uint64_t *offset)
{
	const struct xp_mapping *holder = xp_maps_find(data, address);
	size_t next = xp_maps_first_after(code, address),
	       above = xp_maps_first_after(data, address);

	/* A fault is sampled before the stack grows. */
	if (!holder && above < data->count && is(&data->sorted[above], MAIN_STACK) &&
	    data->sorted[above].end - address < STACK_ROOM)
		holder = &data->sorted[above];
	/* What is used there has come by mremap(), of which the kernel does not tell. */
	if (is(holder, NO_ACCESS))
		holder = NULL;
	/* A binary's data lies next to its code, on either side. The program is never unloaded. */
	for (size_t i = next - (next > 0); i <= next && i < code->count; i++) {
		struct xp_image *binary = code->sorted[i].image;
		const GElf_Phdr *segment = segment_at(&code->sorted[i], address, offset);

		if (segment &&
		    (!g_strcmp0(binary->path, program) ||
		     (holder && is_still_loaded(data, holder, binary, segment,
						address - (*offset - segment->p_vaddr)))))
			return binary;
	}
	*offset = holder ? xp_mapping_offset(holder, address) : 0;
	return holder ? holder->image : NULL;
}
