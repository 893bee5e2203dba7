#include "libevents/metric.h"

#include <math.h>
#include <string.h>

#include "libevents/modifiers.h"
#include "libevents/word.h"

#define NAME_ENDS " \t\r\n+-*/()"
#define OVERALL "overall("

/* What overall() is until there are counts. Unlike 1, it is unlikely to cancel. */
#define UNSETTLED M_SQRT1_2

enum {
	MAX_TERMS = 64,
	MAX_DEPTH = 32,
	MAX_OPERANDS = 1024,
	LONGEST_NAME = 255,
	LONGEST_QUOTE = 400
};

/* Coefficients by term. The last is a constant. */
struct sum {
	double of[MAX_TERMS + 1];
};

#define CONSTANT(sum) ((sum).of[MAX_TERMS])

struct value {
	struct sum above, below; /* `below` is the constant 1, or has no constant */
};

struct parser {
	const struct xp_metric_names *names;
	struct xp_metric *metric;
	const char *whole, *at;
	const char *modifiers; /* for every event, as in "ipc:u" */
	int depth, operands;
	struct xp_error *err;
	GString *spelling;    /* of what has been read, with other metrics written out */
	const double *counts; /* of each term; NULL until they are known */
};

static int parse_sum(struct parser *parser, struct value *value);

static int refuse(const struct parser *parser, const char *why)
{
	/* The cause must fit in the message. */
	return xp_refuse(parser->err, -EINVAL, "metric '%.*s%s': %s", LONGEST_QUOTE, parser->whole,
			 strlen(parser->whole) > LONGEST_QUOTE ? "..." : "", why);
}

static int expected(const struct parser *parser, const char *what)
{
	g_autofree char *why = g_strdup_printf("expected %s %s%s%s", what,
					       *parser->at ? "at '" : "at its end", parser->at,
					       *parser->at ? "'" : "");

	return refuse(parser, why);
}

static char peek(struct parser *parser)
{
	while (g_ascii_isspace(*parser->at))
		parser->at++;
	return *parser->at;
}

/* Steps over an operator or a parenthesis. */
static char take(struct parser *parser)
{
	g_string_append_printf(parser->spelling, strchr("()", *parser->at) ? "%c" : " %c ",
			       *parser->at);
	return *parser->at++;
}

static bool has_events(const struct sum *sum)
{
	for (int i = 0; i < MAX_TERMS; i++)
		if (sum->of[i] != 0)
			return true;
	return false;
}

static void add_to(struct sum *sum, const struct sum *part, double factor)
{
	for (int i = 0; i <= MAX_TERMS; i++)
		sum->of[i] += factor * part->of[i];
}

static bool are_equal(struct sum a, const struct sum *b)
{
	add_to(&a, b, -1);
	return !has_events(&a) && CONSTANT(a) == 0;
}

/* False if both have events. */
static bool multiply_sums(struct sum *a, const struct sum *b)
{
	struct sum product = { 0 };

	if (has_events(a) && has_events(b))
		return false;
	if (has_events(a))
		add_to(&product, a, CONSTANT(*b));
	else
		add_to(&product, b, CONSTANT(*a));
	*a = product;
	return true;
}

static int multiply(const struct parser *parser, struct value *a, const struct sum *above,
		    const struct sum *below)
{
	struct sum scaled = { 0 };

	if (!multiply_sums(&a->above, above) || !multiply_sums(&a->below, below))
		return refuse(parser, "events cannot be multiplied, or divided twice");
	if (has_events(&a->below))
		return 0;
	if (CONSTANT(a->below) == 0)
		return refuse(parser, "it divides by zero");
	add_to(&scaled, &a->above, 1 / CONSTANT(a->below));
	a->above = scaled;
	CONSTANT(a->below) = 1;
	return 0;
}

/* "1 - a/b" is (b - a)/b. */
static int add(const struct parser *parser, struct value *a, struct value *b, double sign)
{
	if (!are_equal(a->below, &b->below)) {
		struct value *plain = has_events(&a->below) ? b : a;
		const struct sum *below = plain == a ? &b->below : &a->below;

		if (has_events(&plain->below) || !multiply_sums(&plain->above, below))
			return refuse(parser, "only ratios with one denominator can be added");
		plain->below = *below;
	}
	add_to(&a->above, &b->above, sign);
	return 0;
}

static char *with_modifiers(const struct parser *parser, const char *name)
{
	return g_strconcat(name, *parser->modifiers ? ":" : "", parser->modifiers, NULL);
}

/* Takes over both names. */
static int use_event(struct parser *parser, char *event, char *typed, struct value *value)
{
	GArray *terms = parser->metric->terms;
	guint index = 0;

	g_string_append(parser->spelling, event);
	while (index < terms->len && strcmp(XP_TERM(parser->metric, index)->event, event) != 0)
		index++;
	if (index < terms->len || index == MAX_TERMS) {
		g_free(event);
		g_free(typed);
	} else {
		g_array_append_vals(terms, &(struct xp_metric_term){ event, typed, 0, 0 }, 1);
	}
	if (index == MAX_TERMS)
		return refuse(parser, "it has more than 64 events");
	value->above.of[index] = 1;
	return 0;
}

/* Returns 1 if `name`, less any modifiers, is no metric. */
static int use_metric(struct parser *parser, char *name, struct value *value)
{
	char *colon = strrchr(name, ':');
	struct parser inner = *parser;
	g_autofree char *unused = NULL;
	const char *usual = NULL;
	int result;

	if (colon && xp_is_modifiers(colon + 1, false)) {
		*colon = '\0';
		inner.modifiers = colon + 1;
	}
	inner.at = parser->names->define(parser->names->user, name, &usual);
	/* Its start must not pass for an event, as LLC-load would in LLC-load-hits. */
	if (!inner.at)
		return usual ? parser->names->spell(parser->names->user, name, &unused,
						    parser->err) :
			       1;
	g_string_append_c(parser->spelling, '(');
	result = parse_sum(&inner, value);
	g_string_append_c(parser->spelling, ')');
	parser->operands = inner.operands;
	g_free(parser->metric->name);
	parser->metric->name = with_modifiers(&inner, usual);
	return !result && peek(&inner) ? expected(&inner, "an operator") : result;
}

/* Reads the name that ends at `end`. Returns 1 if there is no such name. */
static int try_name(struct parser *parser, const char *end, struct value *value)
{
	g_autofree char *name = g_strndup(parser->at, (size_t)(end - parser->at));
	g_autofree char *typed = with_modifiers(parser, name);
	char *event;
	int result = parser->names->spell(parser->names->user, typed, &event, NULL) ?
			     use_metric(parser, name, value) :
			     use_event(parser, event, g_steal_pointer(&typed), value);

	if (!result)
		parser->at = end;
	return result;
}

static int refuse_name(const struct parser *parser)
{
	g_autofree char *word = g_strndup(parser->at, strcspn(parser->at, " \t\r\n+*()"));
	g_autofree char *typed = NULL, *event = NULL;
	int result;

	/* One slash divides; two hold terms. */
	if (strchr(word, '/') && strchr(word, '/') == strrchr(word, '/'))
		*strchr(word, '/') = '\0';
	typed = with_modifiers(parser, word);
	result = *word ? parser->names->spell(parser->names->user, typed, &event, parser->err) : 0;
	return result ? result : expected(parser, "an event or a number");
}

/* Names may hold '-' and '/', so the longest one that exists is taken. */
static int parse_name_or_number(struct parser *parser, struct value *value)
{
	char *number_end;
	int result = 1;

	for (const char *end = parser->at + strnlen(parser->at, LONGEST_NAME);
	     end > parser->at && result > 0; end--)
		if (strchr(NAME_ENDS, *end) && !g_ascii_isspace(end[-1]))
			result = try_name(parser, end, value);
	if (result <= 0)
		return result;
	CONSTANT(value->above) = g_ascii_strtod(parser->at, &number_end);
	if ((!g_ascii_isdigit(*parser->at) && *parser->at != '.') || number_end == parser->at)
		return refuse_name(parser);
	g_string_append_len(parser->spelling, parser->at, number_end - parser->at);
	parser->at = number_end;
	return 0;
}

static int parse_parentheses(struct parser *parser, struct value *value)
{
	int result;

	take(parser);
	result = parse_sum(parser, value);
	if (!result && peek(parser) != ')')
		return expected(parser, "an operator or ')'");
	if (!result)
		take(parser);
	return result;
}

static double value_of(const struct parser *parser, const struct sum *sum)
{
	double value = CONSTANT(*sum);

	for (guint i = 0; i < parser->metric->terms->len; i++)
		value += sum->of[i] != 0 ? sum->of[i] * parser->counts[i] : 0;
	return value;
}

/* Its value over all that was measured is a plain number, so it may multiply events. */
static int parse_overall(struct parser *parser, struct value *value)
{
	struct value inner = { 0 };
	int result;

	g_string_append_len(parser->spelling, OVERALL, strlen(OVERALL) - 1);
	parser->at += strlen(OVERALL) - 1;
	parser->metric->has_overall = true;
	result = parse_parentheses(parser, &inner);
	if (result)
		return result;
	CONSTANT(value->above) = parser->counts ? value_of(parser, &inner.above) /
							  value_of(parser, &inner.below) :
						  UNSETTLED;
	return isfinite(CONSTANT(value->above)) ? 0 :
						  refuse(parser, "its overall() divides by zero");
}

static int parse_operand(struct parser *parser, struct value *value)
{
	double sign = 1;
	int result;

	*value = (struct value){ .below.of[MAX_TERMS] = 1 };
	for (; peek(parser) == '-' || *parser->at == '+'; parser->at++)
		sign *= *parser->at == '-' ? -1 : 1;
	g_string_append(parser->spelling, sign < 0 ? "-" : "");
	if (++parser->operands > MAX_OPERANDS)
		return refuse(parser, "it is too long, with more than 1024 operands");
	if (*parser->at == '(')
		result = parse_parentheses(parser, value);
	else if (!g_ascii_strncasecmp(parser->at, OVERALL, strlen(OVERALL)))
		result = parse_overall(parser, value);
	else
		result = parse_name_or_number(parser, value);
	multiply_sums(&value->above, &(struct sum){ .of[MAX_TERMS] = sign });
	return result;
}

static int parse_product(struct parser *parser, struct value *value)
{
	int result = parse_operand(parser, value);

	while (!result && (peek(parser) == '*' || *parser->at == '/')) {
		bool divide = take(parser) == '/';
		struct value other;

		result = parse_operand(parser, &other);
		if (!result)
			result = multiply(parser, value, divide ? &other.below : &other.above,
					  divide ? &other.above : &other.below);
	}
	return result;
}

static int parse_sum(struct parser *parser, struct value *value)
{
	int result = ++parser->depth > MAX_DEPTH ?
			     refuse(parser, "it is nested too deeply, or refers to itself") :
			     parse_product(parser, value);

	while (!result && (peek(parser) == '+' || *parser->at == '-')) {
		double sign = take(parser) == '-' ? -1 : 1;
		struct value other;

		result = parse_product(parser, &other);
		if (!result)
			result = add(parser, value, &other, sign);
	}
	parser->depth--;
	return result;
}

static void write_sum(const struct xp_metric *metric, const struct sum *sum, GString *text)
{
	size_t start = text->len;
	int count = 0;

	for (guint i = 0; i < metric->terms->len; i++) {
		char digits[G_ASCII_DTOSTR_BUF_SIZE];

		/* "a - a" keeps its event. */
		if (sum->of[i] == 0 && (count || has_events(sum)))
			continue;
		g_string_append(text, sum->of[i] < 0 ? (count ? " - " : "-") : count ? " + " : "");
		if (fabs(sum->of[i]) != 1)
			g_string_append_printf(
				text, "%s * ",
				g_ascii_formatd(digits, sizeof(digits), "%.15g", fabs(sum->of[i])));
		g_string_append(text, XP_TERM(metric, i)->event);
		count += 1 + (fabs(sum->of[i]) != 1 && start);
	}
	if (metric->is_ratio && count > 1)
		g_string_append_c(g_string_insert_c(text, (gssize)start, '('), ')');
}

static int finish(const struct parser *parser, const struct value *value)
{
	struct xp_metric *metric = parser->metric;
	GString *text;

	metric->is_ratio = has_events(&value->below);
	if (!metric->terms->len)
		return refuse(parser, "it has no event");
	if (CONSTANT(value->above) != 0 || (metric->is_ratio && CONSTANT(value->below) != 0))
		return refuse(parser,
			      "a plain number has no share in any row; it may only multiply "
			      "an event, or be added to a ratio");
	for (guint i = 0; i < metric->terms->len; i++) {
		if (!(fabs(value->above.of[i]) <= 1e15 && fabs(value->below.of[i]) <= 1e15))
			return refuse(parser, "a coefficient is beyond 1e15");
		XP_TERM(metric, i)->above = value->above.of[i];
		XP_TERM(metric, i)->below = value->below.of[i];
	}
	if (metric->has_overall) {
		/* A metric that was given alone has gained parentheses. */
		bool alone = metric->name && strlen(metric->name) == strlen(parser->whole);

		metric->expression = g_strndup(parser->spelling->str + alone,
					       parser->spelling->len - 2 * (size_t)alone);
		return 0;
	}
	text = g_string_new(NULL);
	write_sum(metric, &value->above, text);
	if (metric->is_ratio)
		write_sum(metric, &value->below, g_string_append(text, " / "));
	metric->expression = g_string_free(text, FALSE);
	return 0;
}

bool xp_metric_is_named(const char *text)
{
	return text[strcspn(text, "=/:{(")] == '=';
}

static void term_clear(void *data)
{
	g_free(((struct xp_metric_term *)data)->event);
	g_free(((struct xp_metric_term *)data)->typed);
}

/* With `counts`, the terms start as those of `known`. */
static int parse(const char *text, const struct xp_metric_names *names,
		 const struct xp_metric *known, const double *counts, struct xp_metric **result,
		 struct xp_error *err)
{
	g_autofree char *plain = g_strstrip(xp_word_plain(text));
	const char *equals = xp_metric_is_named(plain) ? strchr(plain, '=') : NULL;
	g_autoptr(xp_metric_t) metric = g_new0(struct xp_metric, 1);
	g_autoptr(GString) spelling = g_string_new(NULL);
	struct parser parser = { names,
				 metric,
				 plain,
				 equals ? equals + 1 : plain,
				 "",
				 .err = err,
				 .spelling = spelling,
				 .counts = counts };
	struct value value = { 0 };
	int status;

	metric->terms = g_array_new(FALSE, FALSE, sizeof(struct xp_metric_term));
	g_array_set_clear_func(metric->terms, term_clear);
	for (guint i = 0; known && i < known->terms->len; i++)
		g_array_append_vals(
			metric->terms,
			&(struct xp_metric_term){ g_strdup(XP_TERM(known, i)->event), NULL, 0, 0 },
			1);
	status = equals == plain ? refuse(&parser, "it has no name before its '='") :
				   parse_sum(&parser, &value);
	if (!status && peek(&parser))
		status = expected(&parser, "an operator");
	if (!status)
		status = finish(&parser, &value);
	if (status)
		return status;
	/* The name of a metric that was given alone has stayed. */
	if (equals || !metric->name || strlen(metric->name) != strlen(plain)) {
		g_free(metric->name);
		metric->name = equals ? g_strstrip(g_strndup(plain, (size_t)(equals - plain))) :
					g_strdup(metric->expression);
	}
	*result = g_steal_pointer(&metric);
	return 0;
}

int xp_metric_parse(const char *text, const struct xp_metric_names *names,
		    struct xp_metric **result, struct xp_error *err)
{
	return parse(text, names, NULL, NULL, result, err);
}

static int spell_term(void *user, const char *text, char **name, struct xp_error *err)
{
	const struct xp_metric *metric = user;

	for (guint i = 0; i < metric->terms->len; i++) {
		if (!strcmp(XP_TERM(metric, i)->event, text)) {
			*name = g_strdup(text);
			return 0;
		}
	}
	return xp_refuse(err, -EINVAL, "%s is no term of the metric", text);
}

static const char *define_none(void *user G_GNUC_UNUSED, const char *text G_GNUC_UNUSED,
			       const char **name G_GNUC_UNUSED)
{
	return NULL;
}

int xp_metric_settle(struct xp_metric *metric, const double *counts, struct xp_error *err)
{
	const struct xp_metric_names names = { spell_term, define_none, metric };
	g_autoptr(xp_metric_t) settled = NULL;
	int result = metric->has_overall ?
			     parse(metric->expression, &names, metric, counts, &settled, err) :
			     0;

	for (guint i = 0; settled && i < metric->terms->len; i++) {
		XP_TERM(metric, i)->above = XP_TERM(settled, i)->above;
		XP_TERM(metric, i)->below = XP_TERM(settled, i)->below;
	}
	return result;
}

void xp_metric_free(struct xp_metric *metric)
{
	if (!metric)
		return;
	g_array_unref(metric->terms);
	g_free(metric->name);
	g_free(metric->expression);
	g_free(metric);
}

double xp_metric_value(struct xp_metric *metric, const double *counts)
{
	double above = 0, below = !metric->is_ratio;

	if (xp_metric_settle(metric, counts, NULL))
		return NAN;
	for (guint i = 0; i < metric->terms->len; i++) {
		above += XP_TERM(metric, i)->above * counts[i];
		below += XP_TERM(metric, i)->below * counts[i];
	}
	return below != 0 ? above / below : NAN;
}
