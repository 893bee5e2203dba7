/* The advice in xprof's messages, in terms of the flags that OProfile's commands have. */
#ifndef XP_COMPAT_ADVICE_H
#define XP_COMPAT_ADVICE_H

/* Free the result with g_free(). */
char *xp_op_reword(const char *message);

/* These print it so on stderr, the second as a warning. */
void xp_op_notice(const char *message);
void xp_op_warn(const char *message);

#endif
