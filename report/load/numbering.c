#include "report/load/numbering.h"

#define DAMAGED "[damaged]"

enum table {
	EVENTS,
	IMAGES,
	CONTEXTS,
	PLACES,
	NODES,
	TABLES
};

struct xp_numbering {
	struct xp_profile *profile;
	struct xp_profile_index *index;
	struct xp_interner events, contexts, names, symbols;

	/* Of the segment being read. */
	GArray *tables[TABLES]; /* uint32_t, by its numbers: the profile's index plus 1 */
	const char *host;
};

struct xp_numbering *xp_numbering_new(struct xp_profile *profile, struct xp_profile_index *index)
{
	struct xp_numbering *map = g_new(struct xp_numbering, 1);

	*map = (struct xp_numbering){ .profile = profile, .index = index };
	for (int table = 0; table < TABLES; table++)
		map->tables[table] = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	return map;
}

void xp_numbering_free(struct xp_numbering *map)
{
	for (int table = 0; table < TABLES; table++)
		g_array_unref(map->tables[table]);
	xp_interner_clear(&map->events);
	xp_interner_clear(&map->contexts);
	xp_interner_clear(&map->names);
	xp_interner_clear(&map->symbols);
	g_free(map);
}

static uint32_t index_of(const GArray *table, uint64_t id)
{
	return id < table->len ? g_array_index(table, uint32_t, id) - 1 : XP_NONE;
}

static uint32_t *slots_for(GArray *table, uint64_t first, guint count)
{
	if (!count)
		return NULL;
	if (first + count > table->len)
		g_array_set_size(table, (guint)first + count);
	return &g_array_index(table, uint32_t, first);
}

static uint32_t assign(GArray *table, uint64_t id, uint32_t index)
{
	*slots_for(table, id, 1) = index + 1;
	return index;
}

void xp_numbering_start_segment(struct xp_numbering *map)
{
	for (int table = 0; table < TABLES; table++)
		g_array_set_size(map->tables[table], 0);
	assign(map->tables[NODES], 0, 0);
	map->host = "";
}

/* Equal strings of one profile have one address, which can then serve as a key. */
static uint64_t key_of(struct xp_numbering *map, const char *text)
{
	return (uintptr_t)g_string_chunk_insert_const(map->profile->strings, text);
}

static uint32_t add_event(struct xp_numbering *map, const struct xp_event_info *info)
{
	uint32_t index = xp_intern(&map->events, key_of(map, info->name),
				   map->profile->needs.rates ? info->period : 0);

	xp_profile_event(map->profile, index, info);
	return assign(map->tables[EVENTS], info->id, index);
}

static uint32_t add_image(struct xp_numbering *map, const struct xp_image_info *info)
{
	struct xp_key key = { xp_intern(&map->names, key_of(map, info->path),
					key_of(map, info->problem)),
			      key_of(map, *info->load	  ? info->load :
					  *info->identity ? info->identity :
							    info->build_id) };
	uint32_t index;

	if (xp_image_holds_for_one_segment(info))
		key.b = (uint64_t)map->profile->images->len << 32 | 1;
	index = xp_profile_image(map->profile, map->index, key, info);
	/* A recording that read no runtimes has not marked their binaries. */
	if (*info->runtime)
		XP_AT(map->profile->images, xp_profile_image, index)->info.runtime = info->runtime;
	return assign(map->tables[IMAGES], info->id, index);
}

static uint32_t add_context(struct xp_numbering *map, struct xp_context_info info)
{
	GArray *contexts = map->profile->contexts;
	uint64_t names, process;
	uint32_t index;

	if (!map->profile->needs.tasks)
		info = xp_context_without_task(&info);
	if (!map->profile->needs.programs)
		info.program = "";
	info.host = map->host;
	info.flags &= ~(uint64_t)XP_CONTEXT_UNSEEN;
	names = xp_intern(&map->names, key_of(map, info.command), key_of(map, info.thread_name));
	names = xp_intern(&map->names, key_of(map, info.cgroup), names << 1 | 1);
	names = xp_intern(&map->names, key_of(map, info.program), names << 1 | 1);
	names = xp_intern(&map->names, key_of(map, info.missing), names << 1 | 1);
	names = xp_intern(&map->names, key_of(map, info.host), names << 1 | 1);
	process = xp_intern(&map->names, info.birth, info.pid << 1 | 1);
	index = xp_intern(&map->contexts, names << 32 | process,
			  info.tid << 8 | (info.flags & 0xff));
	if (index == contexts->len)
		g_array_append_val(contexts, info);
	return assign(map->tables[CONTEXTS], info.id, index);
}

uint32_t xp_numbering_event(struct xp_numbering *map, uint64_t id)
{
	uint32_t index = index_of(map->tables[EVENTS], id);

	if (index != XP_NONE)
		return index;
	return add_event(map, &(struct xp_event_info){ .id = id, .name = DAMAGED });
}

uint32_t xp_numbering_image(struct xp_numbering *map, uint64_t id)
{
	uint32_t index = index_of(map->tables[IMAGES], id);
	struct xp_image_info damaged;

	if (index != XP_NONE)
		return index;
	damaged = xp_made_up_image(XP_IMAGE_UNMAPPED, DAMAGED,
				   "its entry in the session is damaged");
	damaged.id = id;
	return add_image(map, &damaged);
}

uint32_t xp_numbering_context(struct xp_numbering *map, uint64_t id)
{
	uint32_t index = index_of(map->tables[CONTEXTS], id);

	if (index != XP_NONE)
		return index;
	return add_context(map, (struct xp_context_info){ .id = id,
							  .command = DAMAGED,
							  .thread_name = DAMAGED,
							  .cgroup = DAMAGED,
							  .program = "",
							  .missing = "" });
}

uint32_t xp_numbering_place(struct xp_numbering *map, struct xp_location location)
{
	return xp_profile_place(map->profile, map->index, xp_numbering_image(map, location.image),
				location.offset);
}

static void add_symbol(struct xp_numbering *map, const struct xp_symbol_info *symbol)
{
	uint32_t index = xp_numbering_image(map, symbol->image), known = map->symbols.count;

	if (xp_intern(&map->symbols, symbol->start, index) == known)
		xp_image_add_symbol(XP_AT(map->profile->images, xp_profile_image, index), symbol);
}

void xp_numbering_take(struct xp_numbering *map, const struct xp_entry *entry)
{
	if (entry->tag == XP_ENTRY_RUN && map->profile->needs.hosts)
		map->host = entry->run.host;
	else if (entry->tag == XP_ENTRY_EVENT)
		add_event(map, &entry->event);
	else if (entry->tag == XP_ENTRY_IMAGE)
		add_image(map, &entry->image);
	else if (entry->tag == XP_ENTRY_CONTEXT)
		add_context(map, entry->context);
	else if (entry->tag == XP_ENTRY_SYMBOL)
		add_symbol(map, &entry->symbol);
}

void xp_numbering_take_tree(struct xp_numbering *map, const struct xp_tree_part *part)
{
	uint32_t *slot = slots_for(map->tables[PLACES], part->first_location, part->locations->len);

	for (guint i = 0; i < part->locations->len; i++)
		slot[i] = xp_numbering_place(
				  map, g_array_index(part->locations, struct xp_location, i)) +
			  1;

	slot = slots_for(map->tables[NODES], part->first_node, part->nodes->len);
	for (guint i = 0; i < part->nodes->len; i++) {
		const struct xp_node *stored = XP_AT(part->nodes, xp_node, i);
		struct xp_node node = { index_of(map->tables[NODES], stored->parent),
					index_of(map->tables[PLACES], stored->location) };

		if (node.parent != XP_NONE && node.location != XP_NONE)
			slot[i] = xp_profile_node(map->profile, map->index, node) + 1;
	}
}

uint32_t xp_numbering_defined_event(const struct xp_numbering *map, uint64_t id)
{
	return index_of(map->tables[EVENTS], id);
}

uint32_t xp_numbering_node(const struct xp_numbering *map, uint64_t id)
{
	return index_of(map->tables[NODES], id);
}

const char *xp_numbering_host(const struct xp_numbering *map)
{
	return map->host;
}
