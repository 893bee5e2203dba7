#include "daemon/stack/runtime/jit/code_map.h"

#include <glib.h>
#include <string.h>

enum {
	GRANULE_BITS = 8, /* samples are remembered to this precision */
	MAX_NAME_BYTES = 4096,
	PIECE_BYTES = 192, /* with its symbol, its node and their malloc headers */
	GRANULE_BYTES = 80,
	LAYERS = 3,
};

/* Counted: later code may cut it into several pieces. */
struct symbol {
	struct xp_jit_info info;
	uint32_t segment; /* in which it was last passed on */
	char name[];
};

/* `end` comes first in both, as the key of their trees. */
struct piece {
	uint64_t end, start;
	struct symbol *symbol;
	struct xp_jit_code_map *map;
};

struct granule {
	uint64_t end;
	uint32_t segment;
};

struct xp_jit_code_map {
	/* The first has the present code, and each further one what the one before has replaced. */
	GTree *pieces[LAYERS];
	GTree *sampled;
	uint64_t kept_until_ns;
	uint64_t count;
	size_t *bytes;
	xp_jit_sink *sink;
	void *user;
};

static int by_end(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

static void piece_free(void *data)
{
	struct piece *piece = data;

	*piece->map->bytes -= PIECE_BYTES + strlen(piece->symbol->name);
	g_rc_box_release(piece->symbol);
	g_free(piece);
}

struct xp_jit_code_map *xp_jit_code_map_new(xp_jit_sink *sink, void *user, size_t *bytes)
{
	struct xp_jit_code_map *map = g_new(struct xp_jit_code_map, 1);

	*map = (struct xp_jit_code_map){ .sampled = g_tree_new_full(by_end, NULL, g_free, NULL),
					 .bytes = bytes,
					 .sink = sink,
					 .user = user };
	for (size_t i = 0; i < LAYERS; i++)
		map->pieces[i] = g_tree_new_full(by_end, NULL, piece_free, NULL);
	return map;
}

void xp_jit_code_map_free(struct xp_jit_code_map *map)
{
	if (!map)
		return;
	*map->bytes -= (size_t)g_tree_nnodes(map->sampled) * GRANULE_BYTES;
	for (size_t i = 0; i < LAYERS; i++)
		g_tree_unref(map->pieces[i]);
	g_tree_unref(map->sampled);
	g_free(map);
}

void xp_jit_code_map_keep(struct xp_jit_code_map *map, uint64_t until_ns)
{
	map->kept_until_ns = until_ns;
}

/* The first that ends after `address`, or NULL. */
static void *first_after(GTree *tree, uint64_t address)
{
	GTreeNode *node = g_tree_upper_bound(tree, &address);

	return node ? g_tree_node_key(node) : NULL;
}

static void pass_on(const struct xp_jit_code_map *map, struct symbol *symbol, uint32_t segment)
{
	if (symbol->segment != segment)
		map->sink(map->user, &symbol->info);
	symbol->segment = segment;
}

void xp_jit_code_map_sample(struct xp_jit_code_map *map, uint64_t address, uint32_t segment)
{
	uint64_t start = address >> GRANULE_BITS << GRANULE_BITS, end = start + (1 << GRANULE_BITS);
	struct granule *granule = g_tree_lookup(map->sampled, &end);

	if (!granule) {
		granule = g_memdup2(&(struct granule){ end, 0 }, sizeof(*granule));
		g_tree_insert(map->sampled, granule, granule);
		*map->bytes += GRANULE_BYTES;
	}
	if (granule->segment == segment)
		return;
	granule->segment = segment;
	for (GTree **layer = map->pieces; layer < map->pieces + LAYERS; layer++)
		for (const struct piece *piece = first_after(*layer, start);
		     piece && piece->start < end; piece = first_after(*layer, piece->end))
			pass_on(map, piece->symbol, segment);
}

static void add_piece(struct xp_jit_code_map *map, size_t layer, uint64_t start, uint64_t end,
		      struct symbol *symbol)
{
	struct piece *piece = g_new(struct piece, 1);

	*piece = (struct piece){ end, start, g_rc_box_acquire(symbol), map };
	g_tree_insert(map->pieces[layer], piece, piece);
	*map->bytes += PIECE_BYTES + strlen(symbol->name);
}

/* Returns whether there was anything. */
static bool make_room(struct xp_jit_code_map *map, size_t layer, uint64_t start, uint64_t end)
{
	bool any = false;

	for (struct piece *old;
	     (old = first_after(map->pieces[layer], start)) && old->start < end;) {
		if (layer + 1 < LAYERS && old->symbol->info.after_ns < map->kept_until_ns) {
			uint64_t from = MAX(start, old->start), to = MIN(end, old->end);

			make_room(map, layer + 1, from, to);
			add_piece(map, layer + 1, from, to, old->symbol);
		}
		if (old->start < start)
			add_piece(map, layer, old->start, start, old->symbol);
		if (old->end > end)
			old->start = end;
		else
			g_tree_remove(map->pieces[layer], old);
		any = true;
	}
	return any;
}

static struct symbol *symbol_new(const struct xp_jit_code_map *map,
				 const struct xp_announcement *code)
{
	const char *name = code->name;
	size_t length = MIN(code->name_length, MAX_NAME_BYTES);
	struct symbol *symbol;

	if (!name) {
		const struct piece *old = first_after(*map->pieces, code->moved_from);

		name = old && old->symbol->info.start == code->moved_from ? old->symbol->name : "";
		length = strlen(name);
	}
	symbol = g_rc_box_alloc0(sizeof(*symbol) + length + 1);
	memcpy(symbol->name, name, length);
	return symbol;
}

void xp_jit_code_map_add(struct xp_jit_code_map *map, const struct xp_announcement *code,
			 const struct xp_jit_info *when, uint32_t segment)
{
	uint64_t start = code->start, end = start + code->size;
	const struct piece *old = first_after(*map->pieces, start);
	const struct granule *sampled = first_after(map->sampled, start);
	struct symbol *symbol;

	if (end <= start || code->size > XP_MAX_JIT_BYTES)
		return;
	symbol = symbol_new(map, code);
	if (!old || old->start != start || old->end != end ||
	    strcmp(old->symbol->name, symbol->name) != 0) {
		symbol->info = (struct xp_jit_info){
			.order = ++map->count,
			.start = start,
			.size = code->size,
			.after_ns = when->after_ns,
			.by_ns = when->by_ns,
			.flags = when->flags |
				 (make_room(map, 0, start, end) ? XP_JIT_REPLACES : 0),
			.name = symbol->name,
		};
		add_piece(map, 0, start, end, symbol);
		if (sampled && sampled->end - (1 << GRANULE_BITS) < end)
			pass_on(map, symbol, segment);
	}
	g_rc_box_release(symbol);
}
