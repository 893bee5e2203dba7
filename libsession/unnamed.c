#include "libsession/unnamed.h"

#include <stdlib.h>

#include "libbase/text.h"

#define NOTABLE_SHARE 0.01

void xp_unnamed_add(struct xp_unnamed *unnamed, const char *sentence, uint64_t samples)
{
	struct xp_unnamed_cause *rarest = unnamed->causes;

	if (!sentence || !*sentence)
		return;
	for (size_t i = 0; i < XP_UNNAMED_CAUSES; i++) {
		struct xp_unnamed_cause *cause = &unnamed->causes[i];

		if (cause->sentence == sentence) {
			cause->samples += samples;
			return;
		}
		rarest = cause->samples < rarest->samples ? cause : rarest;
	}
	*rarest = (struct xp_unnamed_cause){ sentence, samples };
}

static int largest_first(const void *left, const void *right)
{
	const struct xp_unnamed_cause *a = left, *b = right;

	return (a->samples < b->samples) - (a->samples > b->samples);
}

void xp_unnamed_caveats(const struct xp_unnamed *unnamed, uint64_t all, GPtrArray *lines)
{
	struct xp_unnamed sorted = *unnamed;

	qsort(sorted.causes, XP_UNNAMED_CAUSES, sizeof(*sorted.causes), largest_first);
	for (size_t i = 0; i < XP_UNNAMED_CAUSES; i++) {
		uint64_t samples = sorted.causes[i].samples;
		double share = (double)samples / (double)MAX(MAX(all, samples), 1);

		if (share >= NOTABLE_SHARE)
			xp_texts_add(lines, "%s of the samples lack their runtime's functions. %s",
				     xp_text_percent(share).text, sorted.causes[i].sentence);
	}
}
