#include "libevents/modifiers.h"

#include <string.h>

enum {
	MOST_PRECISE = 3
};

bool xp_is_modifiers(const char *word, bool surely)
{
	return *word && !word[strspn(word, surely ? "ukhp" : "ukhpUKPGHIDe")];
}

static void set_modes(const char *letters, struct xp_event *event, GString *spelling)
{
	bool user = strpbrk(letters, "uU"), kernel = strpbrk(letters, "kK");
	/* ":uk" is everything. */
	bool hypervisor = strchr(letters, 'h') || (user && kernel);

	if (!user && !kernel && !hypervisor)
		return;
	event->modes_chosen = true;
	event->attr.exclude_user = !user;
	event->attr.exclude_kernel = !kernel;
	event->attr.exclude_hv = !hypervisor;
	if (!user || !kernel)
		g_string_append_printf(spelling, "%s%s%s", user ? "u" : "", kernel ? "k" : "",
				       hypervisor ? "h" : "");
}

bool xp_modifiers_apply(const char *letters, struct xp_event *event)
{
	g_autoptr(GString) spelling = g_string_new(NULL);
	struct perf_event_attr *attr = &event->attr;
	unsigned precision = 0;

	set_modes(letters, event, spelling);
	for (const char *at = letters; *at; at++)
		precision += *at == 'p';
	if (precision > MOST_PRECISE)
		return false;
	if (strpbrk(letters, "pP")) {
		event->most_precise = strchr(letters, 'P');
		attr->precise_ip = event->most_precise ? MOST_PRECISE : precision;
		g_string_append(spelling,
				event->most_precise ? "P" : &"ppp"[MOST_PRECISE - precision]);
	}
	event->guests_chosen |= strpbrk(letters, "GH") != NULL;
	attr->exclude_host |= strchr(letters, 'G') && !strchr(letters, 'H');
	attr->exclude_guest |= strchr(letters, 'H') && !strchr(letters, 'G');
	attr->exclude_idle = strchr(letters, 'I') != NULL;
	attr->pinned |= strchr(letters, 'D') != NULL;
	attr->exclusive |= strchr(letters, 'e') != NULL;
	for (const char *letter = "GHIDe"; *letter; letter++)
		if (strchr(letters, *letter))
			g_string_append_c(spelling, *letter);
	if (spelling->len && !g_str_has_suffix(event->name, "/"))
		g_string_prepend_c(spelling, ':');
	g_strlcat(event->name, spelling->str, sizeof(event->name));
	return true;
}
