#include "compat/reports/changes.h"

#include <math.h>

#include "compat/reports/figures.h"
#include "libevents/word.h"

int xp_op_changes_check(const struct xp_op_columns *old, const struct xp_op_columns *new,
			struct xp_error *err)
{
	if (old->count != new->count)
		return xp_refuse(
			err, -EINVAL,
			"the old profile has %u column%s and the new one %u; choose an event: "
			"that both have, or add --merge=all",
			old->count, xp_plural(old->count), new->count);
	for (uint32_t i = 0; i < old->count; i++) {
		const struct xp_op_label *a = &xp_op_column_event(old, i)->label,
					 *b = &xp_op_column_event(new, i)->label;

		if (!xp_word_is(a->name, b->name))
			return xp_refuse(err, -EINVAL,
					 "the old profile has %s where the new one has %s", a->name,
					 b->name);
		if (a->mask != b->mask && !(new->samples->options->merge &XP_OP_MERGE_MASK))
			return xp_refuse(
				err, -EINVAL,
				"the profiles have different unit masks of %s; add --merge=unitmask",
				a->name);
	}
	return 0;
}

static bool has_one_app(const struct xp_op_rows *rows)
{
	for (guint i = 1; i < rows->all->len; i++)
		if (((struct xp_op_row *)rows->all->pdata[i])->owner.app !=
		    ((struct xp_op_row *)rows->all->pdata[0])->owner.app)
			return false;
	return true;
}

/* Two lone applications are compared whatever their paths, and generated code whatever its pid. */
static char *key_of(const struct xp_op_rows *rows, const struct xp_op_row *row, bool lone_apps)
{
	const struct xp_selection *selection = rows->columns->samples->selection;
	const struct xp_image_info *image = &XP_IMAGE_AT(selection, row->place)->info;
	const struct xp_function *function = row->function == XP_NONE ?
						     NULL :
						     XP_FUNCTION(selection, row->function);
	const char *path = image->kind == XP_IMAGE_FILE ? row->owner.image : image->path;
	bool own = row->owner.image == row->owner.app;

	return g_strjoin("\n",
			 lone_apps ? "" :
			 own	   ? path :
				     row->owner.app,
			 lone_apps && own ? "" : path, function ? function->symbol : "",
			 function ? function->scope : NULL, NULL);
}

static void measure(struct xp_op_row *row, const struct xp_op_rows *new,
		    const struct xp_op_row *before, const struct xp_op_rows *old)
{
	row->changes = g_new(double, new->columns->count);
	for (uint32_t i = 0; i < new->columns->count; i++) {
		double share = xp_op_share(row->counts[i], new->totals[i]);
		double earlier = before ? xp_op_share(before->counts[i], old->totals[i]) : 0;

		row->changes[i] = row == before ? -INFINITY :
				  earlier > 0	? (share - earlier) / earlier :
				  share > 0	? INFINITY :
						  0;
	}
}

/* The first of the rows with that key which is not taken yet. */
static struct xp_op_row *take(GHashTable *unpaired, const char *key)
{
	GQueue *rows = g_hash_table_lookup(unpaired, key);

	return rows ? g_queue_pop_head(rows) : NULL;
}

GPtrArray *xp_op_changes_find(const struct xp_op_rows *old, const struct xp_op_rows *new,
			      double threshold)
{
	g_autoptr(GHashTable) unpaired = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
							       (GDestroyNotify)g_queue_free);
	g_autoptr(GHashTable) paired = g_hash_table_new(NULL, NULL);
	bool lone_apps = has_one_app(old) && has_one_app(new);
	uint32_t count = new->columns->count;
	GPtrArray *listed = g_ptr_array_new();

	for (guint i = 0; i < old->all->len; i++) {
		g_autofree char *key = key_of(old, old->all->pdata[i], lone_apps);

		if (!g_hash_table_contains(unpaired, key))
			g_hash_table_insert(unpaired, g_strdup(key), g_queue_new());
		g_queue_push_tail(g_hash_table_lookup(unpaired, key), old->all->pdata[i]);
	}
	for (guint i = 0; i < new->all->len; i++) {
		struct xp_op_row *row = new->all->pdata[i];
		g_autofree char *key = key_of(new, row, lone_apps);
		struct xp_op_row *before = take(unpaired, key);

		g_hash_table_add(paired, before);
		measure(row, new, before, old);
		if (xp_op_reaches(row->counts, new->totals, count, threshold) ||
		    (before && xp_op_reaches(before->counts, old->totals, count, threshold)))
			g_ptr_array_add(listed, row);
	}
	for (guint i = 0; i < old->all->len; i++) {
		struct xp_op_row *row = old->all->pdata[i];

		if (g_hash_table_contains(paired, row) ||
		    !xp_op_reaches(row->counts, old->totals, count, threshold))
			continue;
		measure(row, new, row, old);
		g_ptr_array_add(listed, row);
	}
	return listed;
}
