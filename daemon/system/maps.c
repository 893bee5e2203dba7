#include "daemon/system/maps.h"

#include <glib.h>
#include <string.h>

enum {
	USUAL_MAPPINGS = 8
};

size_t xp_maps_first_after(const struct xp_maps *maps, uint64_t address)
{
	size_t low = 0, high = maps->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (maps->sorted[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct xp_mapping *xp_maps_find(const struct xp_maps *maps, uint64_t address)
{
	size_t at = xp_maps_first_after(maps, address);

	return at < maps->count && maps->sorted[at].start <= address ? &maps->sorted[at] : NULL;
}

static void make_room(struct xp_maps *maps, size_t spare)
{
	struct xp_mapping *room = g_new(struct xp_mapping, maps->count + 2 * spare);

	if (maps->count)
		memcpy(room + spare, maps->sorted, maps->count * sizeof(*room));
	g_free(maps->room);
	*maps = (struct xp_maps){ room + spare, maps->count, room, maps->count + 2 * spare };
}

/*
 * Makes `count` places of those from `first` up to `last`. Programs map downwards or upwards, and
 * so near one end: moving the shorter side keeps that linear.
 */
static void resize_span(struct xp_maps *maps, size_t first, size_t last, size_t count)
{
	size_t after = maps->count - last;
	size_t spare_before = maps->room ? (size_t)(maps->sorted - maps->room) : 0;
	struct xp_mapping *sorted;

	if (MIN(spare_before, maps->capacity - spare_before - maps->count) < count)
		make_room(maps, maps->count / 2 + USUAL_MAPPINGS);
	sorted = maps->sorted;
	if (first < after)
		maps->sorted = memmove(sorted + last - count - first, sorted,
				       first * sizeof(*sorted));
	else
		memmove(sorted + first + count, sorted + last, after * sizeof(*sorted));
	maps->count = first + count + after;
}

void xp_maps_add(struct xp_maps *maps, struct xp_mapping mapping)
{
	size_t first = xp_maps_first_after(maps, mapping.start), last = first, count = 0;
	struct xp_mapping pieces[3];

	if (mapping.start >= mapping.end)
		return;
	while (last < maps->count && maps->sorted[last].start < mapping.end)
		last++;
	if (first < last && maps->sorted[first].start < mapping.start) {
		pieces[count] = maps->sorted[first];
		pieces[count++].end = mapping.start;
	}
	pieces[count++] = mapping;
	if (first < last && maps->sorted[last - 1].end > mapping.end) {
		pieces[count] = maps->sorted[last - 1];
		pieces[count++].start = mapping.end;
	}

	for (size_t i = 0; i < count; i++)
		xp_image_get(pieces[i].image);
	for (size_t i = first; i < last; i++)
		xp_image_put(maps->sorted[i].image);
	resize_span(maps, first, last, count);
	memcpy(maps->sorted + first, pieces, count * sizeof(mapping));
}

void xp_maps_add_kernel_code(struct xp_maps *maps, const struct xp_code_record *code)
{
	struct xp_image *image = xp_image_new(XP_IMAGE_MODULE,
					      code->is_bpf ? "[bpf]" : "[kernel trampolines]");

	if (!code->gone)
		image->symbol = (struct xp_symbol_info){ 0, code->start, code->length,
							 .name = g_strdup(code->name) };
	xp_maps_add(maps, (struct xp_mapping){ code->start, code->start + code->length, 0, image });
	xp_image_put(image);
}

struct xp_image *xp_maps_kernel_code_at(const struct xp_maps *maps, uint64_t address)
{
	const struct xp_mapping *mapping = xp_maps_find(maps, address);

	return mapping && mapping->image->symbol.name ? mapping->image : NULL;
}

void xp_maps_copy(struct xp_maps *to, const struct xp_maps *from)
{
	to->room = to->sorted = g_memdup2(from->sorted, from->count * sizeof(*from->sorted));
	to->count = to->capacity = from->count;
	for (size_t i = 0; i < to->count; i++)
		xp_image_get(to->sorted[i].image);
}

void xp_maps_clear(struct xp_maps *maps)
{
	for (size_t i = 0; i < maps->count; i++)
		xp_image_put(maps->sorted[i].image);
	g_free(maps->room);
	*maps = (struct xp_maps){ 0 };
}
