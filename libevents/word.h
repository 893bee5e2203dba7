/* The words of event texts and tables: names, numbers and lists. */
#ifndef XP_EVENTS_WORD_H
#define XP_EVENTS_WORD_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "libbase/error.h"

/* A file that the user gave, which must be UTF-8 and of a sane size. Free *text with g_free(). */
int xp_word_read_file(const char *path, char **text, struct xp_error *err);

/* With plain spaces, signs and line ends for those of documents. Free it with g_free(). */
char *xp_word_plain(const char *text);

/* Names ignore letter case, and take '_' for '-'. Free the result with g_free(). */
char *xp_word_fold(const char *name);
bool xp_word_is(const char *a, const char *b);

/* Whether one of `names`, which may be NULL, is `name`. */
bool xp_word_in(char *const *names, const char *name);

/* A whole text as a decimal number, or in hex after 0x. */
bool xp_word_number(const char *text, uint64_t *number);

/* rNNN or r0xNNN. */
bool xp_word_raw_code(const char *text, uint64_t *code);

/*
 * The items of a list, trimmed. Commas inside {}, () and pmu/terms/ do not separate, and empty
 * items are left out. Free it with g_strfreev().
 */
char **xp_word_split(const char *text);

/* Finds the name that a mistyped one most likely meant. Zero all but `typed`. */
struct xp_nearest {
	const char *typed;
	char name[256]; /* "" if none is near */
	size_t distance;
};

void xp_nearest_offer(struct xp_nearest *nearest, const char *name);

#endif
