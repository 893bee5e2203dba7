#include "report/annotate/branch_counts.h"

#include "libbase/text.h"

void xp_branch_counts_add(struct xp_branch_counts *first, struct xp_branch_counts *last,
			  const struct xp_branch *branch)
{
	last->taken += branch->count;
	last->mispredicted += branch->mispredicted;
	last->judged += branch->judged;
	if (!first)
		return;
	last->ended += branch->count;
	for (struct xp_branch_counts *at = first; at <= last; at++)
		at->runs += branch->count;
}

bool xp_is_conditional_jump(const char *instruction)
{
	/* Those of x86, of aarch64, and of POWER, RISC-V and s390. */
	static const char pattern[] =
		"^((bnd )?(j(?!mp|al|r )\\w+|loop\\w*)|b\\.\\w+|[ct]bn?z|b(eq|ne|[lg][te]|dn?z)\\w*[+-]?)\\s";
	static GRegex *compiled;

	if (!compiled)
		compiled = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
	return instruction && g_regex_match(compiled, instruction, 0, NULL);
}

/*
 * A stack's oldest branch has no run, and nothing there tells of a branch that was not taken. So
 * the share is of the known runs alone.
 */
char *xp_branch_counts_text(const struct xp_branch_counts *counts)
{
	GString *text = g_string_new(NULL);

	if (counts->runs)
		g_string_printf(text, "taken %s of %s",
				xp_text_percent((double)counts->ended / (double)counts->runs).text,
				xp_text_count(counts->runs).text);
	else
		g_string_printf(text, "taken %s time%s", xp_text_count(counts->taken).text,
				xp_plural(counts->taken));
	if (counts->mispredicted)
		g_string_append_printf(
			text, ", %s of those mispredicted",
			xp_text_percent((double)counts->mispredicted / (double)counts->judged)
				.text);
	return g_string_free(text, FALSE);
}
