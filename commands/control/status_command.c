#include <stdlib.h>

#include "commands/control/commands.h"
#include "commands/control/daemon.h"
#include "libbase/clock.h"
#include "libbase/command.h"
#include "libbase/json.h"
#include "libbase/table.h"
#include "libbase/text.h"
#include "libsession/layout.h"
#include "libsession/status_file.h"

#define STALE_NS (5 * XP_SECOND)

enum {
	TITLE_WIDTH = 9
};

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

static uint64_t silence_ns(const struct xp_daemon_status *status)
{
	uint64_t now = xp_now_ns();

	return now - MIN(now, status->beat_ns);
}

static json_object *events_of(const struct xp_daemon_status *status)
{
	g_auto(GStrv) lines = g_strsplit(status->events, "\n", -1);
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

static void put_status(json_object *object, const struct xp_daemon_status *status)
{
	const struct {
		const char *key;
		uint64_t value;
	} counts[] = {
		{ "started", status->started_unix_ns / XP_SECOND },
		{ "uptime_ns", status->uptime_ns },
		{ "age_ns", silence_ns(status) },
		{ "samples", status->samples },
		{ "lost", status->lost + status->dropped },
		{ "unwritten", status->dropped },
		{ "throttles", status->throttles },
		{ "lost_records", status->lost_records },
		{ "disk_bytes", status->disk_bytes },
		{ "max_bytes", status->max_bytes },
		{ "cache_bytes", status->cache_bytes },
		{ "max_cache_bytes", status->max_cache_bytes },
		{ "cpu_ns", status->cpu_ns },
		{ "resident_bytes", status->resident_bytes },
		{ "ring_bytes", status->ring_bytes },
	};

	xp_json_put(object, "target", xp_json_text(status->target));
	xp_json_put(object, "events", events_of(status));
	for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
		xp_json_put(object, counts[i].key, xp_json_count(counts[i].value));
	xp_json_put(object, "max_age_ns",
		    status->max_age_ns ? xp_json_count(status->max_age_ns) : NULL);
	xp_json_put(object, "cache_dir",
		    xp_json_text(*status->cache_dir ? status->cache_dir : NULL));
	xp_json_put(object, "fault", xp_json_text(*status->fault ? status->fault : NULL));
}

static void print_json(const char *dir, pid_t pid, const struct xp_daemon_status *status)
{
	json_object *object = json_object_new_object();

	xp_json_put(object, "schema", xp_json_count(XP_JSON_SCHEMA));
	xp_json_put(object, "running", xp_json_bool(pid >= 0));
	xp_json_put(object, "pid", pid > 0 ? xp_json_count((uint64_t)pid) : NULL);
	xp_json_put(object, "session_dir", xp_json_text(dir));
	if (status)
		put_status(object, status);
	xp_json_write(stdout, "", object);
	putchar('\n');
}

static void G_GNUC_PRINTF(2, 3) print_line(const char *title, const char *format, ...)
{
	g_autofree char *printable = NULL;
	va_list args;

	va_start(args, format);
	printable = xp_text_vprintable(format, args);
	va_end(args);
	xp_table_cell(&(struct xp_terminal){ .out = stdout }, XP_PLAIN, -TITLE_WIDTH, "%s", title);
	puts(printable);
}

static void print_text(const char *dir, pid_t pid, const struct xp_daemon_status *status)
{
	g_auto(GStrv) lines = g_strsplit(status->events, "\n", -1);

	print_line("Daemon", "running as pid %d for %s, since %s", pid,
		   xp_text_duration(status->uptime_ns).text,
		   xp_text_moment(status->started_unix_ns).text);
	print_line("Target", "%s", status->target);
	for (char **line = lines; *line; line++) {
		struct event event = event_of(*line);

		print_line(line == lines ? "Events" : "", "%s at %s%s%s", event.name,
			   event.period ? "a period of " : "",
			   xp_text_count(event.frequency + event.period).text,
			   event.period ? "" : " Hz");
	}
	print_line("Samples", "%s stored, idle ones included", xp_text_count(status->samples).text);
	print_line("Loss", "%s lost, %s unwritten, %s throttles, %s mapping records",
		   xp_text_count(status->lost).text, xp_text_count(status->dropped).text,
		   xp_text_count(status->throttles).text, xp_text_count(status->lost_records).text);
	print_line("Disk", "%s of %s in %s%s%s", xp_text_size(status->disk_bytes).text,
		   xp_text_size(status->max_bytes).text, dir,
		   status->max_age_ns ? ", kept for " : "",
		   status->max_age_ns ? xp_text_duration(status->max_age_ns).text : "");
	if (*status->cache_dir)
		print_line("Binaries", "%s of %s in %s", xp_text_size(status->cache_bytes).text,
			   xp_text_size(status->max_cache_bytes).text, status->cache_dir);
	print_line("CPU", "%s, or %.2f%% of one core", xp_text_duration(status->cpu_ns).text,
		   100.0 * (double)status->cpu_ns / (double)MAX(status->uptime_ns, XP_SECOND));
	print_line("Memory", "%s resident; the rings take %s more",
		   xp_text_size(status->resident_bytes).text,
		   xp_text_size(status->ring_bytes).text);
	if (status->cache_bytes > status->max_cache_bytes)
		print_line("!",
			   "Binaries stay while a session needs them; see 'xprof session list'");
	if (*status->fault)
		print_line("!", "Samples are being dropped: %s", status->fault);
	if (silence_ns(status) > STALE_NS)
		print_line("!",
			   "These figures are %s old: the daemon is stopped, or waits for a disk",
			   xp_text_duration(silence_ns(status)).text);
}

int xp_status_main(int argc, char **argv)
{
	static const char *const formats[] = { "text", "json", NULL };
	static const char *dir = XP_SYSTEM_DIR, *format;
	const struct poptOption table[] = {
		{ "session-dir", 'd', POPT_ARG_STRING, &dir, 0,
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
	int json;
	struct xp_daemon_status status;
	struct xp_error err;
	bool beats;
	pid_t pid;

	xp_command_parse(&usage, argc, argv);
	json = xp_option_choice("--format", format, formats, &err);
	pid = json < 0 ? json : xp_daemon_find(dir, &err);
	if (pid < 0 && (pid != -ESRCH || !json))
		return xp_say_error(&err, json < 0 ? XP_EXIT_USAGE : XP_EXIT_FAILURE);
	beats = pid >= 0 && xp_status_file_read(dir, strings, &status);
	if (json)
		print_json(dir, pid, beats ? &status : NULL);
	else if (beats)
		print_text(dir, pid, &status);
	else
		print_line("Daemon", "starting as pid %d", pid);
	return EXIT_SUCCESS;
}
