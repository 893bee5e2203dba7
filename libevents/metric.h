/* A metric: a sum of events with coefficients, or the ratio of two such sums. */
#ifndef XP_EVENTS_METRIC_H
#define XP_EVENTS_METRIC_H

#include <glib.h>
#include <stdbool.h>

#include "libbase/error.h"

struct xp_metric_term {
	char *event; /* as `spell` gave it */
	char *typed;
	double above, below; /* its coefficients in the numerator and in the denominator */
};

typedef struct xp_metric {
	char *name;	  /* the expression, if it was given none */
	char *expression; /* in normal form, with no other metric in it */
	GArray *terms;
	bool is_ratio;
	bool has_overall; /* the coefficients mean nothing before xp_metric_settle() */
} xp_metric_t;

#define XP_TERM(metric, index) (&g_array_index((metric)->terms, struct xp_metric_term, index))

/* What the names in an expression mean. Events come first. */
struct xp_metric_names {
	/* The usual spelling of an event; free it with g_free(). `err` may be NULL. */
	int (*spell)(void *user, const char *text, char **name, struct xp_error *err);

	/*
	 * The expression of a metric, or NULL. *name gets its usual spelling, also if the metric is
	 * known and cannot be used; `spell` must then fail, and say why.
	 */
	const char *(*define)(void *user, const char *text, const char **name);
	void *user;
};

/* Parses "[NAME =] EXPRESSION". Fails with -EINVAL, or as `spell` does. */
int xp_metric_parse(const char *text, const struct xp_metric_names *names,
		    struct xp_metric **result, struct xp_error *err);
void xp_metric_free(struct xp_metric *metric);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(xp_metric_t, xp_metric_free)

/* Whether a text starts with "NAME =". */
bool xp_metric_is_named(const char *text);

/* Gives each overall() its value. `counts` has one for each term: that of all that was measured. */
int xp_metric_settle(struct xp_metric *metric, const double *counts, struct xp_error *err);

/* Settles it with these counts. NaN if a denominator is zero. */
double xp_metric_value(struct xp_metric *metric, const double *counts);

#endif
