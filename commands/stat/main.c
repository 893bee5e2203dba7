#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "commands/stat/options.h"
#include "commands/stat/run.h"
#include "libbase/command.h"
#include "libbase/file.h"
#include "libbase/text.h"

enum {
	NOT_FOUND = 127,
};

struct session {
	struct xp_runner runner;
	struct xp_printer printer;
	bool replaces; /* what the output file held */
};

static struct xp_stat_table empty_table(const struct xp_runner *runner)
{
	return (struct xp_stat_table){ &runner->choice, &runner->functions,
				       runner->request.per_thread, .rows = 0 };
}

/* An earlier result stays until there is a new one. */
static void begin_output(const struct session *session)
{
	if (!session->printer.intervals && session->replaces &&
	    ftruncate(fileno(session->printer.out), 0))
		clearerr(session->printer.out); /* a pipe or a device has nothing to cut */
}

static void say_started(void *user)
{
	const struct xp_stat_request *request = &((const struct session *)user)->runner.request;

	if (!*request->command && !request->duration_ns)
		xp_say("counting; press Ctrl-C to stop");
}

static bool print_interval(void *user, const struct xp_count_set *change, uint64_t time_ns)
{
	struct session *session = user;
	struct xp_printer *printer = &session->printer;
	struct xp_stat_table table = empty_table(&session->runner);

	xp_stat_table_add(&table, change);
	begin_output(session);
	printer->format->interval(printer, &table, time_ns);
	printer->intervals++;
	xp_stat_table_clear(&table);
	return !fflush(printer->out);
}

static bool is_same_file(const char *path, int fd)
{
	struct stat a, b;

	return !stat(path, &a) && !fstat(fd, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static int open_output(struct session *session, struct xp_error *err)
{
	const char *path = session->printer.path;
	int fd;

	session->printer.out = stdout;
	session->printer.notes = session->runner.notes;
	/* The command writes to these too, so they must not be cut. */
	if (!path || !strcmp(path, "-") || is_same_file(path, STDOUT_FILENO))
		return 0;
	session->replaces = !is_same_file(path, STDERR_FILENO);
	fd = session->replaces ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666) :
				 fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	if (fd < 0)
		return xp_fail(err, -errno, "cannot write %s", path);
	session->printer.out = fdopen(fd, "w");
	return 0;
}

static void note_system_events(const struct xp_runner *runner)
{
	for (guint i = 0; !runner->request.whole_cpus && i < runner->choice.firsts->len; i++) {
		const struct xp_event *event = xp_choice_event(&runner->choice, i);

		if (event->system_only)
			xp_texts_add(runner->notes,
				     "%s counts the whole machine, not just the target.",
				     event->name);
	}
}

/* Runs may have the same caveat. */
static void drop_repeats(GPtrArray *notes)
{
	for (guint i = notes->len, first; i-- > 0;)
		if (g_ptr_array_find_with_equal_func(notes, notes->pdata[i], g_str_equal, &first) &&
		    first < i)
			g_ptr_array_remove_index(notes, i);
}

/* Returns false if it could not be written. */
static bool print_totals(struct session *session, const struct xp_stat_table *table)
{
	struct xp_printer *printer = &session->printer;

	if (!printer->format->has_notes)
		xp_say_each(printer->notes);
	begin_output(session);
	printer->format->totals(printer, table);
	if ((!fflush(printer->out) && !ferror(printer->out)) || errno == EPIPE)
		return true;
	xp_say("cannot write the counts: %s", g_strerror(errno));
	return false;
}

/* A run that failed, or was cut short, would bend the mean of the others. */
static int count(struct session *session)
{
	struct xp_runner *runner = &session->runner;
	struct xp_target *target = &runner->target;
	struct xp_stat_table table = empty_table(runner);
	uint64_t repeat = runner->request.repeat;
	int first_status = 0, result = 0;
	struct xp_error err;
	bool failed;

	note_system_events(runner);
	for (uint64_t run = 0; run < repeat && !result && !target->interruption; run++) {
		struct xp_count_set set;
		int status;

		result = xp_run(runner, &set, &err);
		status = !result && repeat > 1 ? xp_target_wait(target) : target->child.status;
		first_status = run ? first_status : status;
		if (result) {
			xp_say("%s", err.message);
		} else if (run && (status != first_status || target->interruption)) {
			xp_texts_add(
				runner->notes,
				"Run %s ended with status %d; it is left out, and was the last.",
				xp_text_count(run + 1).text, status);
			repeat = 0;
		} else {
			xp_stat_table_add(&table, &set);
			if (runner->functions.sites)
				xp_functions_caveats(&runner->functions, &set, status,
						     runner->notes);
			drop_repeats(runner->notes);
		}
		xp_count_set_clear(&set);
	}
	failed = (table.blocks && !print_totals(session, &table)) ||
		 (result && !target->child.status);
	xp_stat_table_clear(&table);
	g_clear_pointer(&runner->functions.probes, xp_probes_close);
	if (target->child.pid)
		xp_say("counting is over; waiting for %s to end", *runner->request.command);
	result = xp_target_wait(target);
	return failed ? XP_STAT_FAILURE : result;
}

static bool is_found(const char *command)
{
	g_autofree char *path = g_find_program_in_path(command);

	return path || !access(command, F_OK);
}

int main(int argc, char **argv)
{
	static struct session session = { .runner = { .on_start = say_started,
						      .on_interval = print_interval,
						      .user = &session } };
	struct xp_runner *runner = &session.runner;
	struct xp_stat_request *request = &runner->request;
	struct xp_error err;
	int result;

	if (argc < 2 || strcmp(argv[1], "stat") != 0) {
		xp_say("xprof-stat is started by 'xprof stat'");
		return XP_EXIT_USAGE;
	}
	/* The name that the user started, for ps and killall. */
	prctl(PR_SET_NAME, "xprof");
	if (xp_stat_options_read(argc - 1, argv + 1, request, &session.printer, &err))
		return xp_say_error(&err, XP_STAT_FAILURE);
	if (request->functions && *request->command && !is_found(*request->command)) {
		xp_say("%s: command not found", *request->command);
		return NOT_FOUND;
	}
	if (xp_runner_open(runner, &err) || open_output(&session, &err))
		result = xp_say_error(&err, XP_STAT_FAILURE);
	else
		result = count(&session);
	xp_probes_close(runner->functions.probes);
	xp_target_close(&runner->target);
	return result;
}
