#include "report/model/profile.h"

#include <string.h>

enum {
	USUAL_DEPTH = 64
};

static void clear_image(void *data)
{
	struct xp_profile_image *image = data;

	g_clear_pointer(&image->symbols, g_array_unref);
	g_clear_pointer(&image->attempts, g_ptr_array_unref);
}

static void clear_function(void *data)
{
	g_free(((struct xp_function *)data)->name);
	g_strfreev(((struct xp_function *)data)->spellings);
}

GArray *xp_nodes_new(void)
{
	return g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct xp_node)), 1);
}

GArray *xp_functions_new(void)
{
	GArray *functions = g_array_new(FALSE, TRUE, sizeof(struct xp_function));

	g_array_set_clear_func(functions, clear_function);
	return functions;
}

GArray *xp_functions_copy(const GArray *functions)
{
	GArray *copy = g_array_append_vals(xp_functions_new(), functions->data, functions->len);

	for (guint i = 0; i < copy->len; i++) {
		XP_AT(copy, xp_function, i)->name = NULL;
		XP_AT(copy, xp_function, i)->spellings = NULL;
	}
	return copy;
}

struct xp_profile *xp_profile_new(void)
{
	struct xp_profile *profile = g_new0(struct xp_profile, 1);

	profile->runs = g_array_new(FALSE, TRUE, sizeof(struct xp_run_info));
	profile->run_results = g_array_new(FALSE, TRUE, sizeof(struct xp_run_result));
	profile->events = g_array_new(FALSE, TRUE, sizeof(struct xp_profile_event));
	profile->images = g_array_new(FALSE, TRUE, sizeof(struct xp_profile_image));
	profile->contexts = g_array_new(FALSE, TRUE, sizeof(struct xp_context_info));
	profile->places = g_array_new(FALSE, TRUE, sizeof(struct xp_place));
	profile->nodes = xp_nodes_new();
	profile->stacks = g_array_new(FALSE, TRUE, sizeof(struct xp_stack));
	profile->accesses = g_array_new(FALSE, TRUE, sizeof(struct xp_data_access));
	profile->waits = g_array_new(FALSE, TRUE, sizeof(struct xp_wait_detail));
	profile->heap_changes = g_array_new(FALSE, TRUE, sizeof(struct xp_heap_change));
	profile->branches = g_array_new(FALSE, TRUE, sizeof(struct xp_stack));
	profile->jumps = g_array_new(FALSE, TRUE, sizeof(struct xp_jump));
	profile->functions = xp_functions_new();
	profile->calls = g_array_new(FALSE, TRUE, sizeof(struct xp_inlined_call));
	profile->metrics = g_array_new(FALSE, TRUE, sizeof(struct xp_metric_info));
	profile->periods = g_array_new(FALSE, TRUE, sizeof(struct xp_period));
	profile->trace = g_array_new(FALSE, FALSE, sizeof(struct xp_occurrence));
	profile->doubts = g_array_new(FALSE, FALSE, sizeof(struct xp_doubt));
	profile->notes = g_hash_table_new(g_str_hash, g_str_equal);
	g_array_set_clear_func(profile->images, clear_image);
	profile->strings = g_string_chunk_new(1 << 16);
	profile->remarks = g_ptr_array_new_with_free_func(g_free);
	profile->warnings = g_ptr_array_new_with_free_func(g_free);
	return profile;
}

void xp_profile_free(struct xp_profile *profile)
{
	if (!profile)
		return;
	g_array_unref(profile->runs);
	g_array_unref(profile->run_results);
	g_array_unref(profile->events);
	g_array_unref(profile->images);
	g_array_unref(profile->contexts);
	g_array_unref(profile->places);
	g_array_unref(profile->nodes);
	g_array_unref(profile->stacks);
	g_array_unref(profile->accesses);
	g_array_unref(profile->waits);
	g_array_unref(profile->heap_changes);
	g_array_unref(profile->branches);
	g_array_unref(profile->jumps);
	g_array_unref(profile->functions);
	g_array_unref(profile->calls);
	g_array_unref(profile->metrics);
	g_array_unref(profile->periods);
	g_array_unref(profile->trace);
	g_array_unref(profile->doubts);
	g_hash_table_unref(profile->notes);
	g_string_chunk_free(profile->strings);
	g_ptr_array_unref(profile->warnings);
	g_ptr_array_unref(profile->remarks);
	g_free(profile->path);
	g_free(profile->dir);
	g_free(profile);
}

void xp_profile_reset(struct xp_profile *profile)
{
	struct xp_profile *spare = xp_profile_new(), old = *profile;

	*profile = *spare;
	profile->lookup = old.lookup;
	*spare = old;
	xp_profile_free(spare);
}

uint64_t xp_profile_samples(const struct xp_profile *profile)
{
	return profile->coverage.ends[XP_WALK_NONE] + xp_coverage_stacks(&profile->coverage);
}

uint32_t xp_profile_event_of_kind(const struct xp_profile *profile, enum xp_kind_id kind)
{
	for (guint i = 0; i < profile->events->len; i++)
		if (xp_event_is(&XP_EVENT(profile, i)->info, kind))
			return i;
	return XP_NONE;
}

void xp_stack_frames(const GArray *nodes, const struct xp_stack *stack, GArray *places)
{
	const struct xp_node *all = XP_READ(nodes, xp_node, 0);
	guint count = 0, room = USUAL_DEPTH;
	uint32_t *frames = (void *)g_array_set_size(places, room)->data;

	for (struct xp_node node = { stack->caller, stack->place };; node = all[node.parent]) {
		if (count == room) {
			room *= 2;
			frames = (void *)g_array_set_size(places, room)->data;
		}
		frames[count++] = node.location;
		if (!node.parent)
			break;
	}
	g_array_set_size(places, count);
}

struct xp_event_coverage xp_event_coverage(const struct xp_profile_event *event)
{
	return (struct xp_event_coverage){ event->info, event->tally, event->cpu_ns };
}

uint32_t xp_profile_image(struct xp_profile *profile, struct xp_profile_index *index,
			  struct xp_key key, const struct xp_image_info *info)
{
	uint32_t number = xp_intern(&index->images, key.a, key.b);

	if (number == profile->images->len)
		g_array_append_vals(profile->images, &(struct xp_profile_image){ .info = *info },
				    1);
	return number;
}

uint32_t xp_profile_place(struct xp_profile *profile, struct xp_profile_index *index,
			  uint32_t image, uint64_t offset)
{
	struct xp_place place = { offset, image, XP_NONE, .address = offset };
	uint32_t number = xp_intern(&index->places, offset, image);

	if (number == profile->places->len)
		g_array_append_val(profile->places, place);
	return number;
}

uint32_t xp_profile_node(struct xp_profile *profile, struct xp_profile_index *index,
			 struct xp_node node)
{
	return xp_node_index_find(&index->nodes, profile->nodes, node);
}

void xp_profile_index_clear(struct xp_profile_index *index)
{
	xp_interner_clear(&index->images);
	xp_interner_clear(&index->places);
	xp_node_index_clear(&index->nodes);
}

struct xp_profile_event *xp_profile_event(struct xp_profile *profile, uint32_t index,
					  const struct xp_event_info *info)
{
	struct xp_profile_event *event;

	if (index == profile->events->len)
		g_array_append_vals(profile->events, &(struct xp_profile_event){ .info = *info },
				    1);
	event = XP_AT(profile->events, xp_profile_event, index);
	event->mixed |= event->info.frequency != info->frequency ||
			event->info.period != info->period ||
			((event->info.flags ^ info->flags) & XP_EVENT_NO_KERNEL);
	event->info.flags |= info->flags &
			     (XP_EVENT_DATA | XP_EVENT_BRANCHES | XP_EVENT_WAKERS | XP_EVENT_LOCKS);
	return event;
}

void xp_profile_metric(struct xp_profile *profile, const struct xp_metric_info *metric)
{
	guint index = 0;

	while (index < profile->metrics->len &&
	       XP_AT(profile->metrics, xp_metric_info, index)->name != metric->name)
		index++;
	g_array_set_size(profile->metrics, MAX(profile->metrics->len, index + 1));
	*XP_AT(profile->metrics, xp_metric_info, index) = *metric;
}

void xp_image_add_symbol(struct xp_profile_image *image, const struct xp_symbol_info *symbol)
{
	if (!image->symbols)
		image->symbols = g_array_new(FALSE, FALSE, sizeof(*symbol));
	g_array_append_val(image->symbols, *symbol);
}

const char *xp_image_base_name(const struct xp_profile_image *image)
{
	const char *slash = strrchr(image->info.path, '/');

	return slash ? slash + 1 : image->info.path;
}

static gboolean keep_modes(const GMatchInfo *match, GString *plain, void *unused G_GNUC_UNUSED)
{
	g_autofree char *letters = g_match_info_fetch(match, 0);
	bool user = strchr(letters, 'u'), kernel = strchr(letters, 'k');

	if (user != kernel)
		g_string_append(plain, user ? ":u" : ":k");
	return FALSE;
}

char *xp_plain_events(const char *text)
{
	g_autoptr(GRegex) modifiers = g_regex_new(":[ukpPHSDWe]+(?![\\w:])", G_REGEX_RAW, 0, NULL);

	return g_regex_replace_eval(modifiers, text, -1, 0, 0, keep_modes, NULL, NULL);
}
