/* Gives every place of a profile its function, and what else its `lookup` asks for. */
#ifndef XP_REPORT_SYMBOLS_SYMBOLIZE_H
#define XP_REPORT_SYMBOLS_SYMBOLIZE_H

#include "report/model/profile.h"

/* Opens each image once, and looks each distinct address up once. A second call does nothing. */
void xp_symbolize(struct xp_profile *profile);

/* Spelt on first use; it may hold any bytes. Borrowed from the function. */
const char *xp_function_name(struct xp_function *function);

/* The same without parameters or return type. Free it with g_free(). */
char *xp_function_bare_name(const struct xp_function *function);

/* Its other symbols. Free them with g_strfreev(). */
char **xp_function_aliases(const struct xp_function *function);

#endif
