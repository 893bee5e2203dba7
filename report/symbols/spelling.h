/* The ways to write a function's name. Free each result with g_free(); it may hold any bytes. */
#ifndef XP_REPORT_SYMBOLS_SPELLING_H
#define XP_REPORT_SYMBOLS_SPELLING_H

#include "report/symbols/lookup.h"

/* Demangles C++, Rust and D. The short style has no parameters, and folds template arguments. */
char *xp_spell(const char *symbol, enum xp_name_style style);

/* Demangled, without parameters or return type. */
char *xp_spell_bare(const char *symbol);

/* Puts "..." in the outermost brackets of one kind. Unbalanced ones change nothing. */
char *xp_spell_fold(const char *name, char open, char close);

#endif
