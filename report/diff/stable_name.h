/* What stays of a function's name from one build to the next. Free each result with g_free(). */
#ifndef XP_REPORT_DIFF_STABLE_NAME_H
#define XP_REPORT_DIFF_STABLE_NAME_H

/* Without what compilers append to their copies of a function. */
char *xp_stable_symbol(const char *symbol);

/* Of a name that node or Python gave: the function and its file's base name. Else a copy. */
char *xp_stable_script_name(const char *name);

#endif
