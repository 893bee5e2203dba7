/* Numbers texts 0, 1, 2... in order of arrival, for the formats that name each only once. */
#ifndef XP_REPORT_EXPORT_WORDS_H
#define XP_REPORT_EXPORT_WORDS_H

#include <glib.h>
#include <stdint.h>

struct xp_words {
	GPtrArray *texts;    /* char *, by number */
	GHashTable *numbers; /* text to number + 1 */
};

void xp_words_init(struct xp_words *words);
void xp_words_clear(struct xp_words *words);

/* Takes over `text`. It is new if its number equals the count before the call. */
uint32_t xp_words_take(struct xp_words *words, char *text);

static inline const char *xp_words_text(const struct xp_words *words, uint64_t number)
{
	return words->texts->pdata[number];
}

#endif
