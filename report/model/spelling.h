/* The ways to write a function's name.  Each may hold any bytes; free it with g_free(). */
#ifndef XP_REPORT_MODEL_SPELLING_H
#define XP_REPORT_MODEL_SPELLING_H

#include "report/model/profile.h"

/* Demangles C++, Rust and D. The short style has no parameters, and folds template arguments. */
char *xp_spell(const char *symbol, enum xp_name_style style);

/* Demangled, without parameters or return type. */
char *xp_spell_bare(const char *symbol);

/* Puts "..." in the outermost brackets of one kind. Unbalanced ones change nothing. */
char *xp_spell_fold(const char *name, char open, char close);

/* In its own style. Spelt on first use, and borrowed from the function. */
const char *xp_function_name(const struct xp_function *function);

/* Sets the `short_file` of each runtime's function. */
void xp_functions_shorten_files(GArray *functions);

/* Where a runtime's function is, as in "app.py:7"; else NULL. Free it with g_free(). */
char *xp_function_place(const struct xp_function *function, bool with_line);

/* Its name with that, as in "run [app.py:7]". Free it with g_free(). */
char *xp_function_label(const struct xp_function *function, bool with_line);

/* Its other symbols. Free them with g_strfreev(). */
char **xp_function_aliases(const struct xp_function *function);

#endif
