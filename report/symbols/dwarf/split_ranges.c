#include "report/symbols/dwarf/split_ranges.h"

#include <dwarf.h>

#include "report/symbols/dwarf/sections.h"

/* The bytes of an attribute, which libdw would take for an index into a section that it lacks. */
static struct xp_cursor raw_value(struct xp_cursor info, const Dwarf_Attribute *attribute)
{
	return xp_sections_from(info, (uint64_t)((uintptr_t)attribute->valp - (uintptr_t)info.at));
}

static uint64_t read_offset(const struct xp_split_ranges *ranges, struct xp_cursor cur)
{
	return xp_cursor_fixed(&cur, ranges->offset_size, ranges->big_endian);
}

static uint64_t offset_in(const struct xp_split_ranges *ranges, struct xp_cursor info,
			  Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_attr(die, name, &attribute) ?
		       read_offset(ranges, raw_value(info, &attribute)) :
		       0;
}

void xp_split_ranges_init(struct xp_split_ranges *ranges, const struct xp_binary *skeletons,
			  Dwarf_Die *skeleton, const struct xp_binary *file)
{
	struct xp_cursor info = xp_sections_bytes(skeletons, ".debug_info");

	*ranges = (struct xp_split_ranges){ .info = xp_sections_bytes(file, ".debug_info.dwo"),
					    .big_endian = xp_binary_is_big_endian(file) };
	dwarf_cu_info(skeleton->cu, &ranges->version, NULL, NULL, NULL, NULL, &ranges->address_size,
		      &ranges->offset_size);
	dwarf_lowpc(skeleton, &ranges->base);
	ranges->addresses =
		xp_sections_from(xp_sections_bytes(skeletons, ".debug_addr"),
				 offset_in(ranges, info, skeleton, DW_AT_addr_base) +
					 offset_in(ranges, info, skeleton, DW_AT_GNU_addr_base));
	if (ranges->version >= 5)
		ranges->lists = xp_sections_bytes(file, ".debug_rnglists.dwo");
	else
		ranges->lists =
			xp_sections_from(xp_sections_bytes(skeletons, ".debug_ranges"),
					 offset_in(ranges, info, skeleton, DW_AT_GNU_ranges_base));
}

static uint64_t read_address(const struct xp_split_ranges *ranges, struct xp_cursor *cur)
{
	return xp_cursor_fixed(cur, ranges->address_size, ranges->big_endian);
}

static uint64_t address_at(const struct xp_split_ranges *ranges, uint64_t index)
{
	struct xp_cursor cur = xp_sections_from(ranges->addresses, index * ranges->address_size);

	return read_address(ranges, &cur);
}

static void each_of_old_list(const struct xp_split_ranges *ranges, struct xp_cursor cur,
			     xp_range_sink *sink, void *user)
{
	uint64_t base = ranges->base, marker = ranges->address_size == 4 ? UINT32_MAX : UINT64_MAX;

	for (;;) {
		uint64_t start = read_address(ranges, &cur), end = read_address(ranges, &cur);

		if (!start && !end)
			return;
		if (start == marker)
			base = end;
		else
			sink(user, base + start, base + end);
	}
}

static void each_of_list(const struct xp_split_ranges *ranges, struct xp_cursor cur,
			 xp_range_sink *sink, void *user)
{
	uint64_t base = ranges->base;

	for (unsigned kind; (kind = xp_cursor_u8(&cur)) && kind <= DW_RLE_offset_pair;) {
		uint64_t first = xp_cursor_uleb(&cur);
		uint64_t start = kind == DW_RLE_offset_pair ? base + first :
							      address_at(ranges, first);

		if (kind == DW_RLE_base_addressx)
			base = start;
		else if (kind == DW_RLE_startx_endx)
			sink(user, start, address_at(ranges, xp_cursor_uleb(&cur)));
		else
			sink(user, start,
			     (kind == DW_RLE_offset_pair ? base : start) + xp_cursor_uleb(&cur));
	}
}

static struct xp_cursor list_of(const struct xp_split_ranges *ranges,
				const Dwarf_Attribute *attribute)
{
	struct xp_cursor value = raw_value(ranges->info, attribute);
	/* After the header: its length, then a version, two sizes and a count. */
	struct xp_cursor table = xp_sections_from(ranges->lists,
						  ranges->offset_size == 8 ? 20 : 12);

	if (attribute->form != DW_FORM_rnglistx)
		return xp_sections_from(ranges->lists, read_offset(ranges, value));
	value = xp_sections_from(table, xp_cursor_uleb(&value) * ranges->offset_size);
	return xp_sections_from(table, read_offset(ranges, value));
}

void xp_split_ranges_each(const struct xp_split_ranges *ranges, Dwarf_Die *die, xp_range_sink *sink,
			  void *user)
{
	Dwarf_Attribute attribute, high;
	struct xp_cursor value;
	uint64_t start;
	Dwarf_Word size;

	if (dwarf_attr(die, DW_AT_ranges, &attribute)) {
		(ranges->version >= 5 ? each_of_list : each_of_old_list)(
			ranges, list_of(ranges, &attribute), sink, user);
	} else if (dwarf_attr(die, DW_AT_low_pc, &attribute) &&
		   !dwarf_formudata(dwarf_attr(die, DW_AT_high_pc, &high), &size)) {
		unsigned width = attribute.form - DW_FORM_addrx1 + 1;

		value = raw_value(ranges->info, &attribute);
		start = address_at(ranges,
				   width >= 1 && width <= 4 ?
					   xp_cursor_fixed(&value, width, ranges->big_endian) :
					   xp_cursor_uleb(&value));
		sink(user, start, start + size);
	}
}
