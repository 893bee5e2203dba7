/* The values that completion offers, each printed as a line "WORD<tab>DESCRIPTION". */
#ifndef XP_COMMANDS_XPROF_VALUES_H
#define XP_COMMANDS_XPROF_VALUES_H

#include "commands/xprof/help.h"

/* Prints nothing for a word that has a control character. */
void xp_offer(const char *word, const char *description);

/* Those that an option's help lists, as in "text (default), json or csv". */
void xp_offer_choices(const char *xprof, const struct xp_help_entry *option);

/* Events and metrics, among them all that begin with `start` once that is of some length. */
void xp_offer_events(const char *xprof, const char *start);

void xp_offer_metrics(const char *xprof);

/* The ids of all threads, with their names. */
void xp_offer_threads(void);

/* `directory` is as it was typed, or NULL for the default. */
void xp_offer_sessions(const char *xprof, const char *directory);

#endif
