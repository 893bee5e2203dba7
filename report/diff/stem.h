/* What stays of a function's name from one build to the next. Free each result with g_free(). */
#ifndef XP_REPORT_DIFF_STEM_H
#define XP_REPORT_DIFF_STEM_H

/* Without what compilers append to their copies of a function. */
char *xp_symbol_stem(const char *symbol);

/* Of a name that node or Python gave: the function and its file's base name. Else a copy. */
char *xp_script_stem(const char *name);

#endif
