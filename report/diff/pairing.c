#include "report/diff/pairing.h"

/* The members with one likeness. */
struct kind {
	uint32_t count;
	uint32_t unpaired[XP_SIDES]; /* one of them, plus 1 */
};

void xp_pairing_init(struct xp_pairing *pairing)
{
	pairing->members = g_array_new(FALSE, FALSE, sizeof(struct xp_paired_name));
	for (int side = 0; side < XP_SIDES; side++)
		pairing->known[side] = g_hash_table_new(g_str_hash, g_str_equal);
}

void xp_pairing_clear(struct xp_pairing *pairing)
{
	g_clear_pointer(&pairing->members, g_array_unref);
	for (int side = 0; side < XP_SIDES; side++)
		g_clear_pointer(&pairing->known[side], g_hash_table_unref);
}

uint32_t xp_pairing_add(struct xp_pairing *pairing, int side, const char *name, const void *detail)
{
	uint32_t known = GPOINTER_TO_UINT(g_hash_table_lookup(pairing->known[side], name));
	struct xp_paired_name member = { side, name, detail, pairing->members->len, false };

	if (known)
		return known - 1;
	g_array_append_val(pairing->members, member);
	g_hash_table_insert(pairing->known[side], (char *)name, GUINT_TO_POINTER(member.group + 1));
	return member.group;
}

void xp_pairing_join(struct xp_pairing *pairing, uint32_t one, uint32_t other)
{
	XP_PAIRED_NAME(pairing, one)->group = XP_PAIRED_NAME(pairing, other)->group;
	XP_PAIRED_NAME(pairing, one)->paired = XP_PAIRED_NAME(pairing, other)->paired = true;
}

void xp_pairing_pair_equal(struct xp_pairing *pairing)
{
	for (guint i = 0; i < pairing->members->len; i++) {
		const struct xp_paired_name *member = XP_PAIRED_NAME(pairing, i);
		uint32_t twin =
			GPOINTER_TO_UINT(g_hash_table_lookup(pairing->known[XP_NEW], member->name));

		if (member->side == XP_OLD && twin)
			xp_pairing_join(pairing, i, twin - 1);
	}
}

void xp_pairing_pair(struct xp_pairing *pairing, xp_likeness *likeness, int level, bool alone)
{
	g_autoptr(GHashTable)
		kinds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autofree struct kind **kind_of = g_new0(struct kind *, pairing->members->len);

	for (guint i = 0; i < pairing->members->len; i++) {
		const struct xp_paired_name *member = XP_PAIRED_NAME(pairing, i);
		g_autofree char *key = likeness(member, level);
		struct kind *kind;

		if (!key)
			continue;
		kind = g_hash_table_lookup(kinds, key);
		if (!kind) {
			kind = g_new0(struct kind, 1);
			g_hash_table_insert(kinds, g_steal_pointer(&key), kind);
		}
		kind->count++;
		if (member->paired)
			continue;
		kind->unpaired[member->side] = i + 1;
		kind_of[i] = kind;
	}
	for (guint i = 0; i < pairing->members->len; i++) {
		const struct kind *kind = kind_of[i];

		if (kind && kind->unpaired[XP_OLD] && kind->unpaired[XP_NEW] &&
		    (!alone || kind->count == XP_SIDES))
			xp_pairing_join(pairing, i, kind->unpaired[XP_NEW] - 1);
	}
}
