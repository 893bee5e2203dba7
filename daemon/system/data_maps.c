#include "daemon/system/data_maps.h"

#include <gelf.h>

#include "libprocess/procfs.h"

#define ANONYMOUS "[heap or anon]"
#define NO_ACCESS "[no access]"
#define MAIN_STACK "[stack]"
#define THREAD_STACK "[stack of thread "

/* Anonymous memory has no use for a bias, which holds what is known of it instead. */
enum {
	BSS = 1, /* a library's zeroed data */
	GUARDED, /* all that was reserved with it, but for a guard below */
};

enum {
	LARGEST_GUARD = 1 << 20,
	LARGEST_RISE = 64 << 10, /* of a stack pointer, above all of its stack that was seen */
	STACK_ROOM = 128 << 20,	 /* the kernel maps nothing this close below the main stack */
	HEAP_SLIDE = 1 << 30,	 /* the most that it puts between a program and its heap */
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

static bool is(const struct xp_mapping *mapping, const char *name)
{
	return mapping && g_str_has_prefix(mapping->image->path, name);
}

static bool is_file(const struct xp_mapping *mapping)
{
	return is(mapping, "/");
}

/*
 * The kernel calls the heap of brk() by its name only once that grows. It begins a little above the
 * program, far below where mmap() puts things.
 */
static bool begins_heap(const struct xp_maps *data, const struct xp_mapping_record *record)
{
	size_t above = xp_maps_first_after(data, record->start);
	const struct xp_mapping *below;

	if (above < 2 || above == data->count || !is_file(data->sorted))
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

/*
 * A loader maps a library's file over all that it will take, and then its zeroed data over the end
 * of that. The kernel joins that with an anonymous neighbour, and reports it again as the neighbour
 * grows. Any other anonymous memory there has come after the library was unloaded, of which nothing
 * tells. Returns where the zeroed data at the start of a new mapping ends.
 */
static uint64_t end_of_bss(const struct xp_maps *data, const struct xp_mapping *mapping)
{
	const struct xp_mapping *old = xp_maps_find(data, mapping->start);
	const struct xp_mapping *below = xp_maps_find(data, mapping->start - 1);

	if (!is(mapping, ANONYMOUS) || !is_file(below))
		return mapping->start;
	/* /proc lists it as it is. */
	if (!old)
		return mapping->end;
	if (old->image == below->image ||
	    (old->bias == BSS && !is(xp_maps_find(data, mapping->end - 1), ANONYMOUS)))
		return MIN(old->end, mapping->end);
	return mapping->start;
}

/*
 * A thread's stack is reserved without access, and then opened but for its guard. /proc shows only
 * the result, whose size is a round one unless the kernel has joined it with its neighbour.
 */
static uint64_t end_of_guarded(const struct xp_maps *data, const struct xp_mapping *mapping)
{
	const struct xp_mapping *below = xp_maps_find(data, mapping->start - 1);
	uint64_t size = mapping->end - mapping->start;

	if (!is(mapping, ANONYMOUS) || !is(below, NO_ACCESS))
		return mapping->start;
	if (!xp_maps_find(data, mapping->start) && !(size & (size - 1)))
		return mapping->end;
	return below->end <= mapping->end ? below->end : mapping->start;
}

void xp_data_maps_add(struct xp_maps *data, GHashTable *names,
		      const struct xp_mapping_record *record)
{
	const char *name = name_of(data, record);
	struct xp_mapping mapping = { record->start, record->start + record->length,
				      *name == '/' ? record->start - record->file_off : 0,
				      image_named(names, name) };
	struct xp_mapping known = { mapping.start, end_of_bss(data, &mapping), BSS, mapping.image };

	if (known.end == known.start)
		known = (struct xp_mapping){ mapping.start, end_of_guarded(data, &mapping), GUARDED,
					     mapping.image };
	mapping.start = known.end;
	xp_maps_add(data, known);
	xp_maps_add(data, mapping);
}

static bool adjoins(const struct xp_maps *data, const struct xp_mapping *mapping, const char *below)
{
	return mapping > data->sorted && mapping[-1].end == mapping->start &&
	       is(mapping - 1, below);
}

/*
 * A thread's stack has a small guard below it, unlike one that lies among other things in a heap.
 * Unless its size is known, what lies above its frames may be a neighbour.
 */
void xp_data_maps_note_stack(struct xp_maps *data, uint32_t tid, uint64_t sp, uint64_t top)
{
	const struct xp_mapping *first = xp_maps_find(data, sp),
				*last = xp_maps_find(data, top - 1);
	struct xp_image *image;
	char name[48];

	if (is(first, ANONYMOUS) && adjoins(data, first, THREAD_STACK) &&
	    sp - first->start < LARGEST_RISE)
		first--;
	if (!(is(first, ANONYMOUS) || is(first, THREAD_STACK)) ||
	    !adjoins(data, first, NO_ACCESS) || first[-1].end - first[-1].start > LARGEST_GUARD)
		return;
	if (first->bias == GUARDED ||
	    (last != first && !(last == first + 1 && is(last, ANONYMOUS))))
		top = first->end;
	if (is(first, THREAD_STACK))
		top = MAX(top, first->end);
	if (first->image->tids[0] == tid && top == first->end)
		return;
	g_snprintf(name, sizeof(name), THREAD_STACK "%u]", tid);
	image = first->image->tids[0] == tid ? xp_image_get(first->image) :
					       xp_image_new(XP_IMAGE_ANONYMOUS, name);
	image->tids[0] = tid;
	xp_maps_add(data, (struct xp_mapping){ first->start, top, first->bias, image });
	xp_image_put(image);
}

/* The kernel marks the path of a file that was deleted between two of its mappings. */
static bool is_file_of(const struct xp_mapping *mapping, const struct xp_image *binary)
{
	const char *rest = is(mapping, binary->path) ? mapping->image->path + strlen(binary->path) :
						       NULL;

	return rest && (!*rest || !strcmp(rest, XP_DELETED));
}

/* A segment is there only if no other mapping has taken its place. */
static bool is_still_loaded(const struct xp_mapping *holder, const struct xp_image *binary,
			    const GElf_Phdr *segment, uint64_t start)
{
	if (holder->bias == BSS)
		return holder->start >= start + segment->p_filesz;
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

/* A binary's data lies next to its code, on either side. */
const struct xp_mapping *xp_data_maps_binary_at(const struct xp_maps *code, uint64_t address,
						uint64_t *elf_vaddr)
{
	size_t next = xp_maps_first_after(code, address);

	for (size_t i = next - (next > 0); i <= next && i < code->count; i++)
		if (segment_at(&code->sorted[i], address, elf_vaddr))
			return &code->sorted[i];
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
		     (holder && is_still_loaded(holder, binary, segment,
						address - (*offset - segment->p_vaddr)))))
			return binary;
	}
	if (!holder)
		return NULL;
	*offset = is_file(holder) ? xp_mapping_offset(holder, address) : address;
	return holder->image;
}
