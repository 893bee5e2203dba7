#include <stdlib.h>

#include "commands/control/commands.h"
#include "commands/control/daemon.h"
#include "libbase/clock.h"
#include "libbase/command.h"
#include "libbase/json.h"
#include "libbase/text.h"
#include "libsession/layout.h"
#include "libsession/status_file.h"

#define STALE_NS (5 * XP_SECOND)

struct event {
	uint64_t frequency, period;
	const char *name;
};

static struct event event_of(const char *line)
{
	struct event event;
	char *at;

	event.frequency = strtoull(line, &at, 10);
	event.period = strtoull(at, &at, 10);
	event.name = at + (*at == ' ');
	return event;
}

static uint64_t silence_ns(const struct xp_daemon_status *daemon_status)
{
	uint64_t now = xp_now_ns();

	return now - MIN(now, daemon_status->beat_ns);
}

static json_object *events_of(const struct xp_daemon_status *daemon_status)
{
	g_auto(GStrv) lines = g_strsplit(daemon_status->events, "\n", -1);
	json_object *events = json_object_new_array();

	for (char **line = lines; *line; line++) {
		json_object *object = json_object_new_object();
		struct event event = event_of(*line);

		xp_json_put(object, "name", xp_json_text(event.name));
		xp_json_put(object, "frequency",
			    event.frequency ? xp_json_count(event.frequency) : NULL);
		xp_json_put(object, "period", event.period ? xp_json_count(event.period) : NULL);
		json_object_array_add(events, object);
	}
	return events;
}

static void put_daemon_status(json_object *status, const struct xp_daemon_status *daemon_status)
{
	const struct {
		const char *key;
		uint64_t value;
	} counts[] = {
		{ "started", daemon_status->started_unix_ns / XP_SECOND },
		{ "uptime_ns", daemon_status->uptime_ns },
		{ "age_ns", silence_ns(daemon_status) },
		{ "samples", daemon_status->samples },
		{ "lost", daemon_status->lost + daemon_status->dropped },
		{ "unwritten", daemon_status->dropped },
		{ "throttles", daemon_status->throttles },
		{ "lost_records", daemon_status->lost_records },
		{ "disk_bytes", daemon_status->disk_bytes },
		{ "max_bytes", daemon_status->max_bytes },
		{ "cache_bytes", daemon_status->cache_bytes },
		{ "max_cache_bytes", daemon_status->max_cache_bytes },
		{ "cpu_ns", daemon_status->cpu_ns },
		{ "resident_bytes", daemon_status->resident_bytes },
		{ "ring_bytes", daemon_status->ring_bytes },
	};

	xp_json_put(status, "target", xp_json_text(daemon_status->target));
	xp_json_put(status, "events", events_of(daemon_status));
	for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
		xp_json_put(status, counts[i].key, xp_json_count(counts[i].value));
	xp_json_put(status, "max_age_ns",
		    daemon_status->max_age_ns ? xp_json_count(daemon_status->max_age_ns) : NULL);
	xp_json_put(status, "cache_dir",
		    xp_json_text(*daemon_status->cache_dir ? daemon_status->cache_dir : NULL));
	xp_json_put(status, "fault",
		    xp_json_text(*daemon_status->fault ? daemon_status->fault : NULL));
}

static void print_json(const char *dir, pid_t pid, const struct xp_daemon_status *daemon_status)
{
	json_object *status = json_object_new_object();

	xp_json_put(status, "schema", xp_json_count(XP_JSON_SCHEMA));
	xp_json_put(status, "running", xp_json_bool(pid >= 0));
	xp_json_put(status, "pid", pid > 0 ? xp_json_count((uint64_t)pid) : NULL);
	xp_json_put(status, "session_dir", xp_json_text(dir));
	if (daemon_status)
		put_daemon_status(status, daemon_status);
	xp_json_write(stdout, "", status);
	putchar('\n');
}

static void G_GNUC_PRINTF(2, 3) print_line(const char *title, const char *format, ...)
{
	g_autofree char *printable = NULL;
	va_list args;

	va_start(args, format);
	printable = xp_text_vprintable(format, args);
	va_end(args);
	printf("%-9s%s\n", title, printable);
}

static void print_text(const char *dir, pid_t pid, const struct xp_daemon_status *daemon_status)
{
	g_auto(GStrv) lines = g_strsplit(daemon_status->events, "\n", -1);

	print_line("Daemon", "running as pid %d for %s, since %s", pid,
		   xp_text_duration(daemon_status->uptime_ns).text,
		   xp_text_moment(daemon_status->started_unix_ns).text);
	print_line("Target", "%s", daemon_status->target);
	for (char **line = lines; *line; line++) {
		struct event event = event_of(*line);

		print_line(line == lines ? "Events" : "", "%s at %s%s%s", event.name,
			   event.period ? "a period of " : "",
			   xp_text_count(event.frequency + event.period).text,
			   event.period ? "" : " Hz");
	}
	print_line("Samples", "%s stored, idle ones included",
		   xp_text_count(daemon_status->samples).text);
	print_line("Loss", "%s lost, %s unwritten, %s throttles, %s mapping records",
		   xp_text_count(daemon_status->lost).text,
		   xp_text_count(daemon_status->dropped).text,
		   xp_text_count(daemon_status->throttles).text,
		   xp_text_count(daemon_status->lost_records).text);
	print_line("Disk", "%s of %s in %s%s%s", xp_text_size(daemon_status->disk_bytes).text,
		   xp_text_size(daemon_status->max_bytes).text, dir,
		   daemon_status->max_age_ns ? ", kept for " : "",
		   daemon_status->max_age_ns ? xp_text_duration(daemon_status->max_age_ns).text :
					       "");
	if (*daemon_status->cache_dir)
		print_line("Binaries", "%s of %s in %s",
			   xp_text_size(daemon_status->cache_bytes).text,
			   xp_text_size(daemon_status->max_cache_bytes).text,
			   daemon_status->cache_dir);
	print_line("CPU", "%s, or %.2f%% of one core", xp_text_duration(daemon_status->cpu_ns).text,
		   100.0 * (double)daemon_status->cpu_ns /
			   (double)MAX(daemon_status->uptime_ns, XP_SECOND));
	print_line("Memory", "%s resident; the rings take %s",
		   xp_text_size(daemon_status->resident_bytes).text,
		   xp_text_size(daemon_status->ring_bytes).text);
	if (daemon_status->cache_bytes > daemon_status->max_cache_bytes)
		print_line("!",
			   "Binaries stay while a session needs them; see 'xprof session list'");
	if (*daemon_status->fault)
		print_line("!", "Samples are being dropped: %s", daemon_status->fault);
	if (silence_ns(daemon_status) > STALE_NS)
		print_line("!",
			   "These figures are %s old: the daemon is stopped, or waits for a disk",
			   xp_text_duration(silence_ns(daemon_status)).text);
}

int xp_status_main(int argc, char **argv)
{
	static const char *const formats[] = { "text", "json", NULL };
	g_autofree char *given = NULL, *format = NULL;
	const struct poptOption table[] = {
		{ "session-dir", 'd', POPT_ARG_STRING, &given, 0,
		  "The daemon's (default: " XP_SYSTEM_DIR ")", "DIR" },
		{ "format", 0, POPT_ARG_STRING, &format, 0, "text (default) or json", "FORMAT" },
		POPT_TABLEEND,
	};
	const struct xp_usage usage = {
		.name = "status",
		.synopsis = "[OPTION...]",
		.about = "Shows what the daemon samples, what it has lost, and what it costs.\n"
			 "As text, the exit status is 1 if none is running.",
		.examples = "  sudo xprof status --format json\n",
		.options = table,
	};
	g_autoptr(GStringChunk) strings = g_string_chunk_new(1 << 10);
	g_auto(GStrv) operands = NULL;
	int status = xp_command_parse(&usage, argc, argv, &operands), json;
	const char *dir = given ? given : XP_SYSTEM_DIR;
	struct xp_daemon_status daemon_status;
	struct xp_error err;
	bool beats;
	pid_t pid;

	if (status)
		return status < 0 ? XP_EXIT_USAGE : EXIT_SUCCESS;
	json = xp_option_choice("--format", format, formats, &err);
	pid = json < 0 ? json : xp_daemon_find(dir, &err);
	if (pid < 0 && (pid != -ESRCH || !json)) {
		xp_say("%s", err.message);
		return json < 0 ? XP_EXIT_USAGE : XP_EXIT_FAILURE;
	}
	beats = pid >= 0 && xp_status_file_read(dir, strings, &daemon_status);
	if (json)
		print_json(dir, pid, beats ? &daemon_status : NULL);
	else if (beats)
		print_text(dir, pid, &daemon_status);
	else
		print_line("Daemon", "starting as pid %d", pid);
	return EXIT_SUCCESS;
}
