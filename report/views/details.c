#include "report/views/details.h"

#include <inttypes.h>

#include "report/model/branches.h"
#include "report/model/data_access.h"
#include "report/model/spelling.h"
#include "report/views/locks.h"

static bool is_named(const struct xp_function *function)
{
	return !function->unresolved && !function->of_runtime;
}

static char *target_label(const struct xp_selection *selection, const struct xp_line *line)
{
	const struct xp_place *to = XP_PLACE(selection,
					     xp_jump_of(selection->profile, line->detail)->to);
	const struct xp_function *function = XP_FUNCTION(selection, to->function);
	const struct xp_profile_image *image = XP_IMAGE(selection, to->image);
	GString *text = g_string_new(NULL);

	g_string_printf(text, "0x%" PRIx64 " %s", to->address, xp_function_name(function));
	if (is_named(function) &&
	    image->info.path != XP_IMAGE_AT(selection, line->place)->info.path)
		g_string_append_printf(text, " in %s", xp_image_base_name(image));
	return g_string_free(text, FALSE);
}

static char *data_label(const struct xp_profile *profile, const struct xp_data_access *access)
{
	g_autofree char *name = xp_data_access_name(profile, access);

	if (!access || !access->variable)
		return g_steal_pointer(&name);
	return g_strdup_printf("%s in %s", name,
			       xp_image_base_name(XP_IMAGE(profile, access->image)));
}

char *xp_detail_label(const struct xp_view *view, const struct xp_line *line, enum xp_by by)
{
	const struct xp_profile *profile = view->selection->profile;
	const struct xp_data_access *access;

	if (by == XP_BY_BRANCH)
		return target_label(view->selection, line);
	if (by == XP_BY_LOCK)
		return xp_lock_label(profile, line->detail, line->wait_kind);
	access = xp_data_access_of(profile, line->detail);
	if (by == XP_BY_DATA)
		return data_label(profile, access);
	if (by == XP_BY_MEMORY)
		return g_strdup(xp_data_access_source(access));
	return xp_data_access_line(profile, access) ?
		       g_strdup_printf("0x%" PRIx64, xp_data_access_line(profile, access)) :
		       g_strdup("-");
}

static void put_target(json_object *row, const struct xp_selection *selection,
		       const struct xp_line *line)
{
	const struct xp_place *to = XP_PLACE(selection,
					     xp_jump_of(selection->profile, line->detail)->to);

	xp_json_put(row, "target_symbol",
		    xp_json_text(xp_function_name(XP_FUNCTION(selection, to->function))));
	xp_json_put(row, "target_image", xp_json_text(XP_IMAGE(selection, to->image)->info.path));
	xp_json_put(row, "target_address", xp_json_hex(to->address));
}

static void put_data(json_object *row, const struct xp_profile *profile, const struct xp_line *line)
{
	const struct xp_data_access *access = xp_data_access_of(profile, line->detail);
	g_autofree char *name = xp_data_access_name(profile, access);
	bool is_variable = access && access->variable;

	xp_json_put(row, "data", xp_json_text(line->unseen ? line->unseen : name));
	xp_json_put(row, "data_image",
		    xp_json_text(is_variable ? XP_IMAGE(profile, access->image)->info.path : NULL));
	xp_json_put(row, "data_address", is_variable ? xp_json_hex(access->variable_start) : NULL);
}

void xp_detail_put_keys(json_object *row, const struct xp_view *view, const struct xp_line *line)
{
	const struct xp_profile *profile = view->selection->profile;
	unsigned keys = view->options.keys;
	const struct xp_data_access *access = keys & XP_DATA_KEYS ?
						      xp_data_access_of(profile, line->detail) :
						      NULL;
	uint64_t cache_line = xp_data_access_line(profile, access);

	if (keys & XP_KEY(XP_BY_BRANCH))
		put_target(row, view->selection, line);
	if (keys & XP_KEY(XP_BY_LOCK))
		xp_lock_put(row, profile, line->detail, line->wait_kind);
	if (keys & XP_KEY(XP_BY_DATA))
		put_data(row, profile, line);
	if (keys & XP_KEY(XP_BY_CACHE_LINE))
		xp_json_put(row, "cacheline", cache_line ? xp_json_hex(cache_line) : NULL);
	if (keys & XP_KEY(XP_BY_MEMORY))
		xp_json_put(
			row, "memory",
			xp_json_text(line->unseen ? line->unseen : xp_data_access_source(access)));
}

void xp_detail_put_figures(json_object *row, const struct xp_view *view, const struct xp_line *line)
{
	const struct xp_cost *cost = &line->cost;

	if (view->options.keys & XP_KEY(XP_BY_LOCK))
		xp_parties_put(row, view->options.parties, line->parties, XP_WAITERS);
	xp_parties_put(row, view->options.parties, line->parties, XP_WAKERS);
	if (view->options.keys & XP_KEY(XP_BY_BRANCH))
		xp_json_put(row, "mispredicted",
			    cost->known > 0 ? xp_json_count((uint64_t)cost->sum) : NULL);
	if (view->options.keys & XP_DATA_KEYS)
		xp_json_put(row, "latency",
			    xp_view_has_costs(view) && cost->known > 0 ?
				    xp_json_real(cost->sum / cost->known) :
				    NULL);
}

void xp_detail_add_columns(GString *columns, unsigned keys)
{
	static const struct {
		unsigned keys;
		const char *columns;
	} labels[] = {
		{ XP_KEY(XP_BY_BRANCH), " target_symbol target_image target_address mispredicted" },
		{ XP_KEY(XP_BY_LOCK), XP_LOCK_COLUMNS " waiters wakers" },
		{ XP_KEY(XP_BY_DATA), " data data_image data_address" },
		{ XP_KEY(XP_BY_CACHE_LINE), " cacheline" },
		{ XP_KEY(XP_BY_MEMORY), " memory" },
		{ XP_DATA_KEYS, " latency" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
		if (keys & labels[i].keys)
			g_string_append(columns, labels[i].columns);
}
