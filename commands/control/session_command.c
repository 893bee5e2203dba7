#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "commands/control/commands.h"
#include "commands/control/session_list.h"
#include "libbase/command.h"
#include "libbase/file.h"
#include "libbase/text.h"
#include "libsession/snapshot.h"
#include "libsession/store.h"

enum action {
	LIST,
	SAVE,
	REMOVE
};

/* As popt leaves them. */
struct options {
	char *dir, *session, *since, *until, *format;
	char **words;
};

static void parse(int argc, char **argv, struct options *o)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "session-dir", 'd', POPT_ARG_STRING, &o->dir, 0,
		  "Where they are (default: ./" XP_DEFAULT_DIR ", else " XP_SYSTEM_DIR ")", "DIR" },
		{ "format", 0, POPT_ARG_STRING, &o->format, 0, "list: text (default) or json", "FORMAT" },
		{ "session", 0, POPT_ARG_STRING, &o->session, 0,
		  "save: the one to save (default: current)", "NAME" },
		{ "since", 0, POPT_ARG_STRING, &o->since, 0,
		  "save: only the segments from this time", "TIME" },
		{ "until", 0, POPT_ARG_STRING, &o->until, 0, "save: only those up to this time", "TIME" },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "session",
		.synopsis = "[OPTION...] (list | save NAME | remove NAME...)",
		.about =
			"Manages named sessions. A saved one is a copy of the current one as it is now,\n"
			"and no limit on size or age removes it.",
		.examples = "  sudo xprof session save slow-night --since 03:00 --until 03:30\n"
			    "  sudo xprof report --session slow-night\n",
		.options = table,
		.takes_operands = true,
	};

	o->words = xp_command_parse(&usage, argc, argv);
}

/* Returns the action, or -errno. */
static int read_action(const struct options *o, struct xp_error *err)
{
	static const char *const actions[] = { "list", "save", "remove", NULL };
	int action = xp_option_choice("session", *o->words, actions, err);
	guint names = *o->words ? g_strv_length(o->words + 1) : 0;

	if (action < 0)
		return action;
	if (action == LIST ? names != 0 : action == SAVE ? names != 1 : !names)
		return xp_refuse(err, -EINVAL, "session %s takes %s name", actions[action],
				 action == LIST ? "no" : "a");
	if (action != SAVE && (o->session || o->since || o->until))
		return xp_refuse(err, -EINVAL,
				 "--session, --since and --until are for 'session save'");
	for (guint i = 1; i <= names; i++)
		if (strchr(".", *o->words[i]) || strchr(o->words[i], '/'))
			return xp_refuse(
				err, -EINVAL,
				"'%s' is no name for a session, which has no '/' and does not start with '.'",
				o->words[i]);
	if (action == SAVE &&
	    (!strcmp(o->words[1], XP_CURRENT) || !strcmp(o->words[1], XP_PREVIOUS)))
		return xp_refuse(err, -EINVAL,
				 "the next recording would replace '%s'; choose another name",
				 o->words[1]);
	return action;
}

static int save(const struct options *o, const struct xp_window *window, struct xp_error *err)
{
	__attribute__((cleanup(xp_session_clear))) struct xp_session session = { 0 };
	int result = xp_session_find(o->dir, o->session, &session, err);
	struct xp_window span;

	if (result)
		return result;
	xp_session_narrow(&session, window);
	if (!session.segments->len)
		return xp_refuse(err, -ENOENT, "%s has nothing of that time", session.path);
	span = xp_session_span(&session);
	/* It is brief, and half of it would be left hidden. */
	signal(SIGINT, SIG_IGN);
	result = xp_snapshot_save(&session, session.dir, o->words[1], err);
	if (!result)
		xp_say("saved %s to %s as %s/%s", xp_text_moment(span.since).text,
		       xp_text_moment(span.until).text, session.dir, o->words[1]);
	return result;
}

static int remove_one(const char *dir, const char *name, struct xp_error *err)
{
	__attribute__((cleanup(xp_session_clear))) struct xp_session session = { 0 };
	XP_AUTO_FD fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct xp_store *lock = NULL;
	int result = xp_session_find(dir, name, &session, err);

	if (!result && session.live)
		return xp_refuse(err, -EBUSY, "%s is being recorded; stop that first",
				 session.path);
	if (!result && !strcmp(name, XP_CURRENT))
		result = xp_store_open(dir, true, &lock, err);
	if (!result)
		result = xp_layout_sweep(fd, dir, name, XP_SESSION, XP_CHECK, err);
	if (!result)
		result = xp_layout_sweep(fd, dir, name, XP_SESSION, XP_DELETE, err);
	xp_store_close(lock);
	return result;
}

int xp_session_main(int argc, char **argv)
{
	static const char *const formats[] = { "text", "json", NULL };
	static struct options o;
	int result = 0, action, json = 0;
	struct xp_window window;
	struct xp_error err;

	parse(argc, argv, &o);
	action = read_action(&o, &err);
	if (action < 0 || (json = xp_option_choice("--format", o.format, formats, &err)) < 0 ||
	    xp_session_window(o.dir, o.session, o.since, o.until, &window, &err))
		return xp_say_error(&err, XP_EXIT_USAGE);
	if (action == LIST)
		result = xp_session_list_print(xp_session_dir(o.dir), json, &err);
	if (action == SAVE)
		result = save(&o, &window, &err);
	for (guint i = 1; action == REMOVE && o.words[i] && !result; i++)
		result = remove_one(xp_session_dir(o.dir), o.words[i], &err);
	return result ? xp_say_error(&err, XP_EXIT_FAILURE) : EXIT_SUCCESS;
}
