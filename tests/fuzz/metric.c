/* The input is a metric. Its normal form, which sessions store, must parse to the same one. */
#include <math.h>

#include "libevents/metric.h"
#include "libevents/word.h"
#include "tests/fuzz/target.h"

/* Names with the operators in them, and e0 to e99 for the limit on terms. */
static int spell(void *user G_GNUC_UNUSED, const char *text, char **name, struct xp_error *err)
{
	static char *const events[] = { "a", "b", "a-b", "a:u", "b:u", "cpu/event=1/", NULL };

	if (!xp_word_in(events, text) &&
	    !(*text == 'e' && g_ascii_string_to_unsigned(text + 1, 10, 0, 99, NULL, NULL)))
		return xp_refuse(err, -ENOENT, "unknown event '%s'", text);
	*name = xp_word_fold(text);
	return 0;
}

static const char *define(void *user G_GNUC_UNUSED, const char *text, const char **name)
{
	static const char *const metrics[][2] = { { "ipc", "a / b" },
						  { "sum", "a + 2 * b" },
						  { "loop", "loop + loop" },
						  { "bad", "a b" } };

	for (size_t i = 0; i < G_N_ELEMENTS(metrics); i++) {
		if (xp_word_is(text, metrics[i][0])) {
			*name = metrics[i][0];
			return metrics[i][1];
		}
	}
	return NULL;
}

static const struct xp_metric_term *term_of(const struct xp_metric *metric, const char *event)
{
	static const struct xp_metric_term absent;

	for (guint i = 0; i < metric->terms->len; i++)
		if (g_str_equal(XP_TERM(metric, i)->event, event))
			return XP_TERM(metric, i);
	return &absent;
}

/* The normal form has 15 digits. */
static bool is_near(double a, double b)
{
	return fabs(a - b) <= 1e-13 * fabs(a) + 1e-300;
}

bool fuzz_metric(const uint8_t *data, size_t size)
{
	static const struct xp_metric_names names = { spell, define, NULL };
	g_autofree char *text = fuzz_text(data, size);
	g_autoptr(xp_metric_t) metric = NULL, again = NULL;
	g_autofree double *counts = NULL;
	struct xp_error err = { "" };

	if (xp_metric_parse(text, &names, &metric, &err)) {
		g_assert_true(*err.message);
		return false;
	}
	if (xp_metric_parse(metric->expression, &names, &again, &err))
		g_error("%s", err.message);
	g_assert_true(metric->is_ratio == again->is_ratio);
	for (guint i = 0; i < metric->terms->len; i++) {
		const struct xp_metric_term *term = XP_TERM(metric, i);

		g_assert_true(is_near(term->above, term_of(again, term->event)->above));
		g_assert_true(is_near(term->below, term_of(again, term->event)->below));
	}
	counts = g_new(double, metric->terms->len);
	for (guint i = 0; i < metric->terms->len; i++)
		counts[i] = i;
	xp_metric_value(metric, counts);
	return true;
}
