#include "compat/advice.h"

#include <glib.h>

#include "libbase/command.h"

/* With short flags, since a comment in XML cannot hold two hyphens. */
static const struct {
	const char *xprof, *oprofile;
} phrases[] = {
	{ "lower the rate, or use --stack-size or --flat",
	  "raise the event's count, or leave out operf's -g" },
	{ "behind, lower the rate", "behind, raise the event's count" },
	{ ". Lower the rate", ". Raise the event's count" },
	{ "its weights are scaled up", "its samples are of that time alone" },
	{ "'xprof report --missing' says more",
	  "'opreport -l -V bfd' shows where files were sought" },
	{ "name one with --vmlinux", "name one to operf with -k" },
	{ "with --sysroot or --debug-dir", "with -R or -p" },
	{ " JSON rows list their aliases.", "" },
	{ ", or start the daemon with --group", "" },
	{ "whole cache (--cache-size)", "whole cache" },
	{ "Follow them with --no-cgroup", "'xprof record' can follow them" },
	{ "only, use --no-cgroup", "only, use 'xprof record --no-cgroup'" },
	{ "-p, -t and -a need", "-p and -s need" },
	{ "as root, or use -a", "as root, or use -s" },
	{ "use 'xprof stat', or '-e cpu-clock'", "use ocount, or sample cpu-clock" },
};

char *xp_op_reword(const char *message)
{
	GString *text = g_string_new(message);

	for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++)
		g_string_replace(text, phrases[i].xprof, phrases[i].oprofile, 0);
	return g_string_free(text, FALSE);
}

void xp_op_notice(const char *message)
{
	g_autofree char *text = xp_op_reword(message);

	xp_say("%s", text);
}

void xp_op_warn(const char *message)
{
	g_autofree char *text = xp_op_reword(message);

	xp_say("warning: %s", text);
}
