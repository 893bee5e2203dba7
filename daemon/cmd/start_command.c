#include <grp.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "daemon/cmd/commands.h"
#include "daemon/cmd/options.h"
#include "daemon/run/recording.h"
#include "daemon/run/service.h"
#include "libbase/command.h"
#include "libbase/guard.h"
#include "libbase/text.h"
#include "libsession/layout.h"

#define DEFAULT_MAX_BYTES (1ULL << 30)

enum {
	LARGE_BLOCK = 128 << 10
};

struct options {
	struct xp_options shared;
	char *group;
	int foreground;
};

static char **parse(int argc, char **argv, struct options *o)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "session-dir", 'd', POPT_ARG_STRING, &o->shared.dir, 0,
		  "Where to write (default: " XP_SYSTEM_DIR ")", "DIR" },
		{ "group", 0, POPT_ARG_STRING, &o->group, 0,
		  "Let this group read the session and the copies of binaries", "GROUP" },
		{ "foreground", 0, POPT_ARG_NONE, &o->foreground, 0,
		  "Do not detach; for a service manager", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_options_table(&o->shared), 0, "Sampling:", NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "start",
		.synopsis = "[OPTION...]",
		.about =
			"Starts the daemon, which samples the whole system and adds to the current session.\n"
			"It returns once sampling has begun.",
		.examples = "  sudo xprof start\n"
			    "  sudo xprof start --max-size 4G --max-age 7d --group adm\n"
			    "  sudo xprof start -G postgresql.service -d /var/lib/xprof-db\n",
		.options = table,
	};

	return xp_command_parse(&usage, argc, argv);
}

static int read_group(const char *name, gid_t *gid, struct xp_error *err)
{
	const struct group *group = getgrnam(name);
	guint64 number;

	if (!group && !g_ascii_string_to_unsigned(name, 10, 0, XP_NO_GROUP - 1, &number, NULL))
		return xp_refuse(err, -ENOENT, "there is no group '%s'", name);
	*gid = group ? group->gr_gid : (gid_t)number;
	return 0;
}

static int serve(const struct xp_request *request, bool quiet)
{
	struct xp_recorder *recorder = NULL;
	struct xp_outcome outcome;
	struct xp_error err;

	prctl(PR_SET_NAME, "xprofd");
	/* Each file's own mode says who may read it. */
	umask(022);
	/* Left alone, malloc raises this, and keeps what reading /proc/kallsyms took. */
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK);
	if (xp_recorder_open(request, &recorder, &err) || xp_recording_start(recorder, &err)) {
		xp_say("%s", err.message);
		xp_recorder_close(recorder);
		return XP_EXIT_FAILURE;
	}
	if (!quiet)
		xp_say("sampling into %s (pid %d), which may grow to %s; copies of binaries may take %s more",
		       request->dir, getpid(), xp_text_size(request->max_bytes).text,
		       xp_text_size(request->cache_bytes).text);
	xp_service_ready();
	xp_recording_run(recorder, NULL, &outcome);
	xp_recorder_close(recorder);
	if (outcome.orphaned)
		xp_notice(request, "stopping, as %s/" XP_STATUS_FILE " has been deleted",
			  request->dir);
	if (outcome.cgroup_gone)
		xp_notice(request, "stopping, as the cgroup %s has been removed", request->cgroup);
	return outcome.orphaned || outcome.cgroup_gone ? XP_EXIT_FAILURE : EXIT_SUCCESS;
}

int xp_start_main(int argc, char **argv)
{
	static struct options options;
	g_autofree char *dir = NULL;
	int status;
	struct xp_request request = {
		.dir = XP_SYSTEM_DIR,
		.max_bytes = DEFAULT_MAX_BYTES,
		.settings = &xp_daemon_settings,
		.group = XP_NO_GROUP,
		.target = XP_TARGET_SYSTEM,
		.command = parse(argc, argv, &options),
		.notice = xp_service_say,
	};
	struct xp_error err;

	if (xp_options_read(&options.shared, &request, &err) ||
	    (options.group && read_group(options.group, &request.group, &err)))
		return xp_say_error(&err, XP_EXIT_USAGE);
	request.dir = dir = g_canonicalize_filename(request.dir, NULL);
	status = options.foreground ? -1 : xp_service_detach();
	return status < 0 ? serve(&request, options.shared.quiet) : status;
}
