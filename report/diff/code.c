#include "report/diff/code.h"

#include <string.h>

#include "libbase/text.h"
#include "report/diff/pairing.h"
#include "report/diff/stable_name.h"
#include "report/model/spelling.h"
#include "report/views/keys.h"

enum image_likeness {
	SAME_CONTENT,
	SAME_BASE_NAME,
	SAME_BUT_FOR_VERSION,
	IMAGE_LIKENESSES
};

enum {
	FILE_COMPONENTS = 4, /* that the paths of moved sources are compared in, at most */
	BOTH_SIDES = 1 << XP_OLD | 1 << XP_NEW
};

struct matcher {
	const struct xp_side *sides;
	struct xp_code_match *match;
	struct xp_pairing images, files;
	uint32_t *member_of[XP_SIDES]; /* by image; XP_NONE if it has no place */
	const char **names[XP_SIDES];  /* by function; NULL if it has none */
	GStringChunk *strings;	       /* in which equal ones, of either side, have one address */
	bool *rebuilt;		       /* by group of images */
};

static struct xp_function *rename_function(struct xp_selection *selection, uint32_t index,
					   const char *symbol)
{
	struct xp_function *function = XP_AT(xp_selection_unshare(selection, &selection->functions),
					     xp_function, index);

	function->symbol = g_string_chunk_insert_const(selection->strings, symbol);
	g_clear_pointer(&function->name, g_free);
	g_clear_pointer(&function->spellings, g_strfreev);
	return function;
}

static void list_side(struct matcher *m, int side)
{
	struct xp_selection *selection = m->sides[side].selection;
	uint32_t *member_of = g_new(uint32_t, selection->images->len);

	for (guint i = 0; i < selection->images->len; i++)
		member_of[i] = XP_NONE;
	m->member_of[side] = member_of;
	m->names[side] = g_new0(const char *, selection->functions->len);
	for (guint i = 0; i < selection->places->len; i++) {
		uint32_t index = XP_PLACE(selection, i)->image;
		const struct xp_profile_image *image = XP_IMAGE(selection, index);

		if (member_of[index] == XP_NONE)
			member_of[index] = xp_pairing_add(&m->images, side, image->info.path,
							  image);
	}
	for (guint i = 0; i < selection->functions->len; i++) {
		const struct xp_function *function = XP_FUNCTION(selection, i);
		g_autofree char *stable = NULL, *name = NULL;

		if (function->unresolved)
			continue;
		if (function->of_runtime) {
			m->names[side][i] = g_string_chunk_insert_const(m->strings,
									function->symbol);
			continue;
		}
		stable = xp_stable_symbol(function->symbol);
		if (strcmp(stable, function->symbol) != 0)
			rename_function(selection, i, stable);
		/* Demangled, a Rust name loses the hash that changes with the build. */
		name = XP_IMAGE(selection, function->image)->info.kind == XP_IMAGE_ANONYMOUS ?
			       xp_stable_script_name(stable) :
			       xp_spell(stable, XP_NAMES_FULL);
		m->names[side][i] = g_string_chunk_insert_const(m->strings, name);
	}
}

static char *image_likeness(const struct xp_paired_name *member, int level)
{
	const struct xp_profile_image *image = member->detail;
	const char *base = xp_image_base_name(image);
	GString *key;

	if (image->info.kind != XP_IMAGE_FILE)
		return NULL;
	if (level == SAME_CONTENT)
		return *image->info.identity ? g_strdup(image->info.identity) : NULL;
	if (level == SAME_BASE_NAME)
		return g_strdup(base);
	key = g_string_new(NULL);
	for (; *base; base++)
		if (!g_ascii_isdigit(*base) && *base != '.')
			g_string_append_c(key, *base);
	return g_string_free(key, FALSE);
}

static uint32_t group_of(const struct matcher *m, int side, uint32_t image)
{
	return XP_PAIRED_NAME(&m->images, m->member_of[side][image])->group;
}

/* For each unpaired binary, the set of its functions' names; empty for the others. */
static GPtrArray *names_of_unpaired(const struct matcher *m)
{
	GPtrArray *sets = g_ptr_array_new_with_free_func((GDestroyNotify)g_hash_table_unref);

	while (sets->len < m->images.members->len)
		g_ptr_array_add(sets, g_hash_table_new(NULL, NULL));
	for (int side = 0; side < XP_SIDES; side++) {
		const struct xp_selection *selection = m->sides[side].selection;

		for (guint i = 0; i < selection->functions->len; i++) {
			uint32_t image = XP_FUNCTION(selection, i)->image;
			uint32_t member = m->member_of[side][image];

			if (m->names[side][i] && !XP_PAIRED_NAME(&m->images, member)->paired &&
			    XP_IMAGE(selection, image)->info.kind == XP_IMAGE_FILE)
				g_hash_table_add(sets->pdata[member], (char *)m->names[side][i]);
		}
	}
	return sets;
}

static guint count_common(GHashTable *one, GHashTable *other)
{
	GHashTableIter names;
	guint common = 0;
	void *name;

	for (g_hash_table_iter_init(&names, one); g_hash_table_iter_next(&names, &name, NULL);)
		common += g_hash_table_contains(other, name);
	return common;
}

/* ./before and ./after are one program if at least half the functions of one are in the other. */
static void pair_by_functions(struct matcher *m)
{
	g_autoptr(GPtrArray) sets = names_of_unpaired(m);
	struct xp_pairing *images = &m->images;

	for (guint old = 0; old < sets->len && XP_PAIRED_NAME(images, old)->side == XP_OLD; old++) {
		guint size = g_hash_table_size(sets->pdata[old]), best = 0, most = 0;

		for (guint i = old + 1; size && i < sets->len; i++) {
			const struct xp_paired_name *other = XP_PAIRED_NAME(images, i);
			guint common;

			if (other->side != XP_NEW || other->paired)
				continue;
			common = count_common(sets->pdata[old], sets->pdata[i]);
			if (common > most &&
			    2 * common >= MIN(size, g_hash_table_size(sets->pdata[i]))) {
				most = common;
				best = i;
			}
		}
		if (most)
			xp_pairing_join(images, old, best);
	}
}

static void note_rebuilds(struct matcher *m)
{
	m->rebuilt = g_new0(bool, m->images.members->len);
	for (int side = 0; side < XP_SIDES; side++) {
		const struct xp_selection *selection = m->sides[side].selection;

		for (guint i = 0; i < selection->images->len; i++) {
			const struct xp_profile_image *image = XP_IMAGE(selection, i), *other;
			uint32_t group;

			if (m->member_of[side][i] == XP_NONE)
				continue;
			group = group_of(m, side, i);
			other = XP_PAIRED_NAME(&m->images, group)->detail;
			m->rebuilt[group] |= strcmp(image->info.identity, other->info.identity) !=
					     0;
			m->match->rebuilt |= m->rebuilt[group];
			if (XP_PAIRED_NAME(&m->images, m->member_of[side][i])->detail == image &&
			    strcmp(xp_image_base_name(image), xp_image_base_name(other)) != 0)
				xp_texts_add(m->match->renamed, "%s with %s",
					     xp_image_base_name(image), xp_image_base_name(other));
		}
	}
}

static void number_images(const struct matcher *m, int side)
{
	guint count = m->sides[side].selection->images->len;
	uint32_t *numbers = m->match->of_image[side] = g_new(uint32_t, count);

	for (guint i = 0; i < count; i++) {
		uint32_t member = m->member_of[side][i];

		numbers[i] = member != XP_NONE && XP_PAIRED_NAME(&m->images, member)->paired ?
				     group_of(m, side, i) :
				     XP_NONE;
	}
}

static void pair_images(struct matcher *m)
{
	xp_pairing_pair_equal(&m->images);
	for (int level = 0; level < IMAGE_LIKENESSES; level++)
		xp_pairing_pair(&m->images, image_likeness, level, level == SAME_BUT_FOR_VERSION);
	/* On a whole system, it would pair any two programs that were seen only in main(). */
	if (m->sides[XP_OLD].is_command && m->sides[XP_NEW].is_command)
		pair_by_functions(m);
	note_rebuilds(m);
	for (int side = 0; side < XP_SIDES; side++)
		number_images(m, side);
}

/* Its address is all that tells unnamed code apart, and that means nothing in another build. */
static uint64_t name_key(const struct matcher *m, int side, uint32_t index)
{
	struct xp_selection *selection = m->sides[side].selection;
	const struct xp_function *function = XP_FUNCTION(selection, index);
	g_autofree char *name = NULL;

	if (m->names[side][index])
		return (uintptr_t)m->names[side][index];
	if (function->start && m->rebuilt[group_of(m, side, function->image)]) {
		name = g_strdup_printf("[unresolved in %s]",
				       xp_image_base_name(XP_IMAGE(selection, function->image)));
		rename_function(selection, index, name)->start = 0;
	}
	return XP_FUNCTION(selection, index)->start | 1ULL << 63;
}

static uint64_t scope_key(const struct matcher *m, const struct xp_function *function)
{
	if (function->of_runtime)
		return function->start;
	return function->scope ?
		       (uintptr_t)g_string_chunk_insert_const(m->strings, function->scope) :
		       0;
}

/* Its row may stand for several, and its label must serve both sides. */
static void drop_first_line(struct xp_selection *selection, uint32_t index)
{
	if (XP_FUNCTION(selection, index)->of_runtime)
		rename_function(selection, index, XP_FUNCTION(selection, index)->symbol)
			->entry.line = 0;
}

static uint32_t file_group(struct matcher *m, int side, const char *path)
{
	uint32_t member = xp_pairing_add(&m->files, side, path, NULL);

	return XP_PAIRED_NAME(&m->files, member)->group;
}

/* Namesakes in two of a runtime's files are never one function. */
static uint64_t home_key(struct matcher *m, int side, const struct xp_function *function)
{
	uint64_t file = function->of_runtime && function->scope ?
				file_group(m, side, function->scope) + 1ULL :
				0;

	return file << 32 | group_of(m, side, function->image);
}

/* Static namesakes stay apart where both sides have them from the same source file, and a runtime's
 * where both have them at the same line. */
static uint32_t number_functions(struct matcher *m)
{
	XP_AUTO_INTERNER names = { 0 }, scoped = { 0 }, matches = { 0 };
	g_autoptr(GByteArray) seen_on = g_byte_array_new();
	uint32_t count;

	for (int side = 0; side < XP_SIDES; side++) {
		const struct xp_selection *selection = m->sides[side].selection;
		uint32_t *numbers = m->match->of_function[side] = g_new(uint32_t,
									selection->functions->len);

		for (guint i = 0; i < selection->functions->len; i++) {
			const struct xp_function *function = XP_FUNCTION(selection, i);
			uint32_t name = xp_intern(&names, name_key(m, side, i),
						  home_key(m, side, function));

			numbers[i] = xp_intern(&scoped, name, scope_key(m, function));
			if (numbers[i] == seen_on->len)
				g_byte_array_append(seen_on, &(guint8){ 0 }, 1);
			seen_on->data[numbers[i]] |= 1 << side;
		}
	}
	for (int side = 0; side < XP_SIDES; side++) {
		uint32_t *numbers = m->match->of_function[side];

		for (guint i = 0; i < m->sides[side].selection->functions->len; i++) {
			bool on_both = seen_on->data[numbers[i]] == BOTH_SIDES;

			numbers[i] = xp_intern(&matches, scoped.keys[numbers[i]].a,
					       on_both ? scoped.keys[numbers[i]].b : 0);
			if (!on_both)
				drop_first_line(m->sides[side].selection, i);
		}
	}
	count = matches.count;
	return count;
}

/* Or a function that calls its own copy would have that sample twice in its total. */
static void merge_copies(struct xp_selection *selection, const uint32_t *match_of, uint32_t matches)
{
	GArray *places = xp_selection_unshare(selection, &selection->places);
	g_autofree uint32_t *chosen = g_new0(uint32_t, matches);

	for (guint i = 0; i < selection->functions->len; i++)
		if (!chosen[match_of[i]] || !XP_FUNCTION(selection, i)->inlined)
			chosen[match_of[i]] = i + 1;
	for (guint i = 0; i < selection->places->len; i++)
		XP_AT(places, xp_place, i)->function =
			chosen[match_of[XP_PLACE(selection, i)->function]] - 1;
}

/* The last `level` components of its path. */
static char *file_likeness(const struct xp_paired_name *member, int level)
{
	const char *at = member->name + strlen(member->name);

	while (at > member->name && (at[-1] != '/' || --level))
		at--;
	return g_strdup(at);
}

static void pair_files(const struct xp_side *sides, struct xp_pairing *files)
{
	for (int side = 0; side < XP_SIDES; side++)
		for (guint i = 0; i < sides[side].selection->places->len; i++) {
			const char *file = XP_PLACE(sides[side].selection, i)->source.file;

			if (file)
				xp_pairing_add(files, side, file, NULL);
		}
	xp_pairing_pair_equal(files);
	for (int level = FILE_COMPONENTS; level; level--)
		xp_pairing_pair(files, file_likeness, level, true);
}

static void number_places(struct matcher *m, unsigned keys)
{
	XP_AUTO_INTERNER frames = { 0 }, sources = { 0 };

	for (int side = 0; side < XP_SIDES; side++) {
		const struct xp_selection *selection = m->sides[side].selection;
		uint32_t *numbers = m->match->of_place[side] = g_new0(uint32_t,
								      selection->places->len);

		for (guint i = 0; i < selection->places->len; i++) {
			const struct xp_place *place = XP_PLACE(selection, i);
			uint64_t image = group_of(m, side, place->image), file = image | 1ULL << 32;
			uint64_t start = XP_FUNCTION(selection, place->function)->start;
			uint64_t offset = keys & XP_KEY(XP_BY_ADDRESS) ? place->address - start : 0;

			if (keys & XP_KEY(XP_BY_SYMBOL))
				numbers[i] =
					xp_intern(&frames, offset,
						  m->match->of_function[side][place->function]);
			else if (keys & XP_KEY(XP_BY_IMAGE))
				numbers[i] = (uint32_t)image;
			if (!(keys & XP_SOURCE_KEYS))
				continue;
			if (place->source.file)
				file = file_group(m, side, place->source.file);
			numbers[i] = xp_intern(
				&sources, file,
				(uint64_t)numbers[i] << 32 |
					(keys & XP_KEY(XP_BY_LINE) ? place->source.line : 0));
		}
	}
}

void xp_code_match_init(struct xp_code_match *match, const struct xp_side *sides, unsigned keys)
{
	struct matcher m = { sides, match, .strings = g_string_chunk_new(1 << 16) };
	uint32_t matches;

	*match = (struct xp_code_match){ .renamed = g_ptr_array_new_with_free_func(g_free) };
	xp_pairing_init(&m.images);
	for (int side = 0; side < XP_SIDES; side++)
		list_side(&m, side);
	pair_images(&m);
	xp_pairing_init(&m.files);
	pair_files(sides, &m.files);
	matches = number_functions(&m);
	/* The copies' addresses have nothing in common. */
	for (int side = 0; side < XP_SIDES && !(keys & XP_KEY(XP_BY_ADDRESS)); side++)
		merge_copies(sides[side].selection, match->of_function[side], matches);
	number_places(&m, keys);

	for (int side = 0; side < XP_SIDES; side++) {
		g_free(m.member_of[side]);
		g_free(m.names[side]);
	}
	xp_pairing_clear(&m.images);
	xp_pairing_clear(&m.files);
	g_string_chunk_free(m.strings);
	g_free(m.rebuilt);
}

void xp_code_match_clear(struct xp_code_match *match)
{
	for (int side = 0; side < XP_SIDES; side++) {
		g_clear_pointer(&match->of_image[side], g_free);
		g_clear_pointer(&match->of_function[side], g_free);
		g_clear_pointer(&match->of_place[side], g_free);
	}
	g_clear_pointer(&match->renamed, g_ptr_array_unref);
}
