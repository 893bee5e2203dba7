#include "report/annotate/targets.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "report/model/compare.h"
#include "report/model/spelling.h"
#include "report/symbols/elf_names.h"
#include "report/symbols/plt.h"

static bool is_code(const struct xp_binary *binary, uint64_t address)
{
	GElf_Shdr section;

	return address && *xp_binary_section_at(binary, address, &section);
}

/* Where each instruction leads. Without a PLT, a call goes through the GOT itself. */
static struct xp_got_slot *follow(const struct xp_binary *binary, const GArray *instructions)
{
	struct xp_got_slot *leads = g_new0(struct xp_got_slot, instructions->len);

	for (guint i = 0; i < instructions->len; i++) {
		const struct xp_instruction *instruction = XP_AT(instructions, xp_instruction, i);

		if (is_code(binary, instruction->target))
			leads[i].target = instruction->target;
		else if (strstr(instruction->text, "call") || strstr(instruction->text, "jmp"))
			leads[i].address = instruction->target;
	}
	xp_plt_read_slots(binary, NULL, leads, instructions->len);
	return leads;
}

static char *name_of(const struct xp_object *object, const struct xp_range *function,
		     uint64_t address)
{
	bool mangled = object->search.profile->lookup.style == XP_NAMES_MANGLED;
	g_autofree char *name = NULL;

	if (!function->found)
		return NULL;
	if (function->name)
		name = xp_spell(function->name, mangled ? XP_NAMES_MANGLED : XP_NAMES_SHORT);
	else
		name = g_strdup_printf("%s+0x%" PRIx64, object->search.name, function->start);
	return address == function->start ?
		       g_steal_pointer(&name) :
		       g_strdup_printf("%s+0x%" PRIx64, name, address - function->start);
}

void xp_targets_name(struct xp_object *object, GArray *instructions, GStringChunk *strings)
{
	g_autofree struct xp_got_slot *leads = follow(object->binary, instructions);
	g_autofree uint64_t *sorted = g_new(uint64_t, instructions->len + 1);
	g_autofree struct xp_range *functions = g_new(struct xp_range, instructions->len + 1);
	size_t count = 0;

	for (guint i = 0; i < instructions->len; i++)
		if (!leads[i].symbol && is_code(object->binary, leads[i].target))
			sorted[count++] = leads[i].target;
	qsort(sorted, count, sizeof(*sorted), xp_by_value);
	xp_elf_names(object, sorted, count, strings, functions);
	for (guint i = 0; i < instructions->len; i++) {
		struct xp_instruction *instruction = XP_AT(instructions, xp_instruction, i);
		const uint64_t *found = bsearch(&leads[i].target, sorted, count, sizeof(*sorted),
						xp_by_value);
		g_autofree char *name = NULL, *text = NULL;

		if (leads[i].symbol)
			name = name_of(object,
				       &(struct xp_range){ .name = leads[i].symbol, .found = true },
				       0);
		else if (found)
			name = name_of(object, &functions[found - sorted], *found);
		if (!name)
			continue;
		text = g_strdup_printf("%s <%s>", instruction->text, name);
		instruction->text = g_string_chunk_insert(strings, text);
	}
}
