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
	GArray *tables[TABLES]; /* uint32_t: for each of its numbers, the index in the profile plus
				   1 */
	const char *host;
};

struct xp_numbering *xp_numbering_new(struct xp_profile *profile, struct xp_profile_index *index)
{
	struct xp_numbering *numbering = g_new(struct xp_numbering, 1);

	*numbering = (struct xp_numbering){ .profile = profile, .index = index };
	for (int table = 0; table < TABLES; table++)
		numbering->tables[table] = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	return numbering;
}

void xp_numbering_free(struct xp_numbering *numbering)
{
	for (int table = 0; table < TABLES; table++)
		g_array_unref(numbering->tables[table]);
	xp_interner_clear(&numbering->events);
	xp_interner_clear(&numbering->contexts);
	xp_interner_clear(&numbering->names);
	xp_interner_clear(&numbering->symbols);
	g_free(numbering);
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

void xp_numbering_start_segment(struct xp_numbering *numbering)
{
	for (int table = 0; table < TABLES; table++)
		g_array_set_size(numbering->tables[table], 0);
	assign(numbering->tables[NODES], 0, 0);
	numbering->host = "";
}

/* Equal strings of one profile have one address, which can then serve as a key. */
static uint64_t key_of(struct xp_numbering *numbering, const char *text)
{
	return (uintptr_t)g_string_chunk_insert_const(numbering->profile->strings, text);
}

static uint32_t add_event(struct xp_numbering *numbering, const struct xp_event_info *info)
{
	uint32_t index = xp_intern(&numbering->events, key_of(numbering, info->name),
				   numbering->profile->needs.periods ? info->period : 0);

	xp_profile_event(numbering->profile, index, info);
	return assign(numbering->tables[EVENTS], info->id, index);
}

static uint32_t add_image(struct xp_numbering *numbering, const struct xp_image_info *info)
{
	struct xp_key key = { xp_intern(&numbering->names, key_of(numbering, info->path),
					key_of(numbering, info->problem)),
			      key_of(numbering, *info->load	? info->load :
						*info->identity ? info->identity :
								  info->build_id) };

	if (xp_image_holds_for_one_segment(info))
		key.b = (uint64_t)numbering->profile->images->len << 32 | 1;
	return assign(numbering->tables[IMAGES], info->id,
		      xp_profile_image(numbering->profile, numbering->index, key, info));
}

static uint32_t add_context(struct xp_numbering *numbering, struct xp_context_info info)
{
	GArray *contexts = numbering->profile->contexts;
	uint64_t names, process;
	uint32_t index;

	if (!numbering->profile->needs.tasks)
		info = xp_context_without_task(&info);
	if (!numbering->profile->needs.programs)
		info.program = "";
	info.host = numbering->host;
	info.flags &= ~(uint64_t)XP_CONTEXT_UNSEEN;
	names = xp_intern(&numbering->names, key_of(numbering, info.command),
			  key_of(numbering, info.thread_name));
	names = xp_intern(&numbering->names, key_of(numbering, info.cgroup), names << 1 | 1);
	names = xp_intern(&numbering->names, key_of(numbering, info.program), names << 1 | 1);
	names = xp_intern(&numbering->names, key_of(numbering, info.host), names << 1 | 1);
	process = xp_intern(&numbering->names, info.birth, info.pid << 1 | 1);
	index = xp_intern(&numbering->contexts, names << 32 | process,
			  info.tid << 8 | (info.flags & 0xff));
	if (index == contexts->len)
		g_array_append_val(contexts, info);
	return assign(numbering->tables[CONTEXTS], info.id, index);
}

uint32_t xp_numbering_event(struct xp_numbering *numbering, uint64_t id)
{
	uint32_t index = index_of(numbering->tables[EVENTS], id);

	if (index != XP_NONE)
		return index;
	return add_event(numbering, &(struct xp_event_info){ .id = id, .name = DAMAGED });
}

static uint32_t image_of(struct xp_numbering *numbering, uint64_t id)
{
	uint32_t index = index_of(numbering->tables[IMAGES], id);

	if (index != XP_NONE)
		return index;
	return add_image(numbering,
			 &(struct xp_image_info){ id, XP_IMAGE_UNMAPPED, 0, DAMAGED, "", "",
						  "its entry in the session is damaged", "", 0 });
}

uint32_t xp_numbering_context(struct xp_numbering *numbering, uint64_t id)
{
	uint32_t index = index_of(numbering->tables[CONTEXTS], id);

	if (index != XP_NONE)
		return index;
	return add_context(numbering, (struct xp_context_info){ .id = id,
								.command = DAMAGED,
								.thread_name = DAMAGED,
								.cgroup = DAMAGED,
								.program = "" });
}

uint32_t xp_numbering_place(struct xp_numbering *numbering, struct xp_location location)
{
	return xp_profile_place(numbering->profile, numbering->index,
				image_of(numbering, location.image), location.offset);
}

static void add_symbol(struct xp_numbering *numbering, const struct xp_symbol_info *symbol)
{
	uint32_t index = image_of(numbering, symbol->image), known = numbering->symbols.count;

	if (xp_intern(&numbering->symbols, symbol->start, index) == known)
		xp_image_add_symbol(XP_AT(numbering->profile->images, xp_profile_image, index),
				    symbol);
}

void xp_numbering_take(struct xp_numbering *numbering, const struct xp_entry *entry)
{
	if (entry->tag == XP_ENTRY_RUN && numbering->profile->needs.hosts)
		numbering->host = entry->run.host;
	else if (entry->tag == XP_ENTRY_EVENT)
		add_event(numbering, &entry->event);
	else if (entry->tag == XP_ENTRY_IMAGE)
		add_image(numbering, &entry->image);
	else if (entry->tag == XP_ENTRY_CONTEXT)
		add_context(numbering, entry->context);
	else if (entry->tag == XP_ENTRY_SYMBOL)
		add_symbol(numbering, &entry->symbol);
}

void xp_numbering_take_tree(struct xp_numbering *numbering, const struct xp_tree_part *part)
{
	uint32_t *slot = slots_for(numbering->tables[PLACES], part->first_location,
				   part->locations->len);

	for (guint i = 0; i < part->locations->len; i++)
		slot[i] = xp_numbering_place(numbering, g_array_index(part->locations,
								      struct xp_location, i)) +
			  1;

	slot = slots_for(numbering->tables[NODES], part->first_node, part->nodes->len);
	for (guint i = 0; i < part->nodes->len; i++) {
		const struct xp_node *stored = XP_AT(part->nodes, xp_node, i);
		struct xp_node node = { index_of(numbering->tables[NODES], stored->parent),
					index_of(numbering->tables[PLACES], stored->location) };

		if (node.parent != XP_NONE && node.location != XP_NONE)
			slot[i] = xp_profile_node(numbering->profile, numbering->index, node) + 1;
	}
}

uint32_t xp_numbering_defined_event(const struct xp_numbering *numbering, uint64_t id)
{
	return index_of(numbering->tables[EVENTS], id);
}

uint32_t xp_numbering_node(const struct xp_numbering *numbering, uint64_t id)
{
	return index_of(numbering->tables[NODES], id);
}

const char *xp_numbering_host(const struct xp_numbering *numbering)
{
	return numbering->host;
}
