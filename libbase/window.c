#include "libbase/window.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "libbase/clock.h"
#include "libbase/command.h"
#include "libbase/text.h"

#define SOON_NS (3600 * XP_SECOND)

enum {
	LAST_YEAR = 2500 /* its nanoseconds fit 64 bits */
};

enum part {
	DAY = 1,
	HOUR,
	MINUTE,
	SECOND,
	MERIDIEM,
	ZONE
};

static const char pattern[] = "^(\\d{4}-\\d\\d-\\d\\d|today|yesterday)?[ T]*"
			      "(?:(\\d\\d?):(\\d\\d)(?::(\\d\\d(?:[.,]\\d+)?))? *([ap]m)? *"
			      "(Z|UTC|[-+]\\d\\d(?::?\\d\\d)?)?)?$";

static char *part_of(const GMatchInfo *match, enum part part, const char *otherwise)
{
	g_autofree char *text = g_match_info_fetch(match, part);

	return g_ascii_strup(text && *text ? text : otherwise, -1);
}

/* Without a date, the time is on the day of `near`, moved by `days`. */
static GDateTime *read_date(const GMatchInfo *match, GDateTime *near, int days, GDateTime *now)
{
	g_autofree char *day = part_of(match, DAY, ""), *hour = part_of(match, HOUR, "0");
	g_autofree char *minute = part_of(match, MINUTE, "00"),
			*second = part_of(match, SECOND, "00");
	g_autofree char *meridiem = part_of(match, MERIDIEM, ""), *zone = part_of(match, ZONE, "");
	g_autoptr(GDateTime)
		base = g_date_time_add_days(*day ? now : near, *day ? -(*day == 'Y') : days);
	g_autofree char *date = g_ascii_isdigit(*day) ? g_strdup(day) :
							g_date_time_format(base, "%F");
	long hours = strtol(hour, NULL, 10);
	g_autofree char *iso = g_strdup_printf(
		"%sT%02ld:%s:%s%s", date, *meridiem ? hours % 12 + 12L * (*meridiem == 'P') : hours,
		minute, second, *zone == 'U' ? "Z" : zone);

	return *meridiem && hours > 12 ?
		       NULL :
		       g_date_time_new_from_iso8601(iso, g_date_time_get_timezone(now));
}

static GDateTime *date_of(uint64_t unix_ns)
{
	return g_date_time_new_from_unix_local((gint64)(unix_ns / XP_SECOND));
}

/* 0 stands for no limit, so the epoch itself is 1. */
static uint64_t ns_of(GDateTime *date)
{
	gint64 seconds = g_date_time_to_unix(date);

	if (g_date_time_get_year(date) > LAST_YEAR)
		return UINT64_MAX - 1;
	return seconds <= 0 ? 1 :
			      (uint64_t)seconds * XP_SECOND +
				      (uint64_t)g_date_time_get_microsecond(date) * 1000;
}

/* A time of day is the first one after `after`; or, if that is 0, the last one up to now. */
static bool read_absolute(const char *text, uint64_t after, uint64_t now_ns, uint64_t *unix_ns)
{
	g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
	g_autoptr(GDateTime) now = date_of(now_ns), near = date_of(after ? after : now_ns);
	g_autoptr(GMatchInfo) match = NULL;
	bool usual = g_regex_match(regex, text, 0, &match);

	for (int step = -1; step <= 1; step++) {
		g_autoptr(GDateTime) date =
			usual ? read_date(match, near, after ? step : -step, now) :
				g_date_time_new_from_iso8601(text, g_date_time_get_timezone(now));

		if (!date)
			return false;
		/* Tomorrow is never meant: the two times are in the wrong order. */
		if (after && step == 1 && ns_of(date) > now_ns + SOON_NS)
			break;
		*unix_ns = ns_of(date);
		if (after ? *unix_ns > after : *unix_ns <= now_ns)
			break;
	}
	return true;
}

static int read_offset(const char *option, const char *text, uint64_t start_ns, uint64_t *unix_ns,
		       struct xp_error *err)
{
	uint64_t offset_ns = 0;
	int result = 0;

	if (!start_ns)
		return xp_refuse(
			err, -EINVAL,
			"%s %s counts from the start of a recording, and here there is none; give a time such as 03:10 or -15m",
			option, text);
	/* A duration cannot be zero. */
	if (!g_regex_match_simple("^\\+ *[0.]+ *(m?s|m|min|h)?$", text, G_REGEX_RAW, 0))
		result = xp_option_duration(option, text + 1, &offset_ns, err);
	if (result == -EINVAL)
		return xp_refuse(
			err, result,
			"%s takes a time from the start such as +1.5s, +250ms or +2m30s, not '%s'",
			option, text);
	*unix_ns = start_ns + offset_ns;
	return result;
}

static int read_moment(const char *option, const char *typed, uint64_t after, uint64_t start_ns,
		       uint64_t now_ns, uint64_t *unix_ns, struct xp_error *err)
{
	g_autofree char *text = g_strstrip(g_strdup(typed));
	bool ago = g_str_has_suffix(text, " ago");
	uint64_t number = 0;
	int relative = -EINVAL;

	if (*text == '+')
		return read_offset(option, text, start_ns, unix_ns, err);
	if (ago)
		text[strlen(text) - strlen(" ago")] = '\0';
	/* A bare number could be an hour, seconds or a Unix time. */
	if (*text && g_ascii_isalpha(text[strlen(text) - 1]))
		relative = xp_option_duration(option, text + (*text == '-'), &number, err);
	if (relative == -EDOM)
		return relative;
	if (!relative || !g_ascii_strcasecmp(text, "now"))
		*unix_ns = now_ns - MIN(number, now_ns - 1);
	else if (*text == '@' && g_ascii_strtod(text + 1, NULL) >= 1 &&
		 g_ascii_strtod(text + 1, NULL) < 1e10 &&
		 !text[1 + strspn(text + 1, G_CSET_DIGITS ".")])
		*unix_ns = (uint64_t)(g_ascii_strtod(text + 1, NULL) * XP_SECOND);
	else if (ago || !*text || !read_absolute(text, after, now_ns, unix_ns))
		return xp_refuse(
			err, -EINVAL,
			"%s takes a time such as 03:10, '2026-01-05 03:10', 2026-01-05T03:10:00Z, -15m or +1.5s, not '%s'",
			option, typed);
	return 0;
}

int xp_window_parse(const char *since, const char *until, uint64_t start_unix_ns,
		    uint64_t now_unix_ns, struct xp_window *window, struct xp_error *err)
{
	struct xp_window read = { 0 };
	int result = since ? read_moment("--since", since, 0, start_unix_ns, now_unix_ns,
					 &read.since, err) :
			     0;

	if (!result && until)
		result = read_moment("--until", until, read.since, start_unix_ns, now_unix_ns,
				     &read.until, err);
	if (!result && read.since >= xp_window_end(&read))
		return xp_refuse(err, -EINVAL, "--until (%s) is not after --since (%s)",
				 xp_text_instant(read.until).text,
				 xp_text_instant(read.since).text);
	if (!result)
		*window = read;
	return result;
}
