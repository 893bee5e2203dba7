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
	struct xp_stat_options options;
	struct xp_target target;
	struct xp_choice choice;
	struct xp_functions functions;
	GPtrArray *notes;
	struct xp_runner runner;
	struct xp_printer printer;
	bool replaces; /* what the output file held */
};

static struct xp_stat_table empty_table(const struct session *session)
{
	return (struct xp_stat_table){ &session->choice, &session->functions,
				       session->options.request.per_thread, .rows = 0 };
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
	const struct xp_stat_request *request = &((const struct session *)user)->options.request;

	if (!*request->command && !request->duration_ns)
		xp_say("counting; press Ctrl-C to stop");
}

static bool print_interval(void *user, const struct xp_count_set *change, uint64_t time_ns)
{
	struct session *session = user;
	struct xp_printer *printer = &session->printer;
	struct xp_stat_table table = empty_table(session);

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
	const char *path = session->options.output;
	int fd;

	session->printer = (struct xp_printer){ session->options.format, stdout,
						session->options.target, session->notes, 0 };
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

static int prepare(struct session *session, struct xp_error *err)
{
	const struct xp_stat_request *request = &session->options.request;
	int result = xp_choice_make(request, &session->choice, session->notes, err);

	if (!result && request->functions)
		result = xp_functions_prepare(&session->functions, request, &session->choice,
					      session->notes, err);
	if (result)
		return result;
	for (guint i = 0; !request->whole_cpus && i < session->choice.firsts->len; i++) {
		const struct xp_event *event = xp_choice_event(&session->choice, i);

		if (event->system_only)
			xp_texts_add(session->notes,
				     "%s counts the whole machine, not just the target.",
				     event->name);
	}
	session->runner = (struct xp_runner){
		.request = request,
		.choice = &session->choice,
		.functions = &session->functions,
		.target = &session->target,
		.notes = session->notes,
		.on_start = say_started,
		.on_interval = print_interval,
		.user = session,
	};
	return open_output(session, err);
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
		xp_say_each(session->notes);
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
	struct xp_target *target = &session->target;
	struct xp_stat_table table = empty_table(session);
	uint64_t repeat = runner->request->repeat;
	int first_status = 0, result = 0;
	struct xp_error err;
	bool failed;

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
				session->notes,
				"Run %s ended with status %d; it is left out, and was the last.",
				xp_text_count(run + 1).text, status);
			repeat = 0;
		} else {
			xp_stat_table_add(&table, &set);
			if (session->functions.sites)
				xp_functions_caveats(&session->functions, &set, status,
						     session->notes);
			drop_repeats(session->notes);
		}
		xp_count_set_clear(&set);
	}
	failed = (table.blocks && !print_totals(session, &table)) ||
		 (result && !target->child.status);
	xp_stat_table_clear(&table);
	xp_functions_clear(&session->functions);
	if (target->child.pid)
		xp_say("counting is over; waiting for %s to end", *runner->request->command);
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
	static struct session session;
	const struct xp_stat_request *request = &session.options.request;
	struct xp_error err;
	int result;

	if (argc < 2 || strcmp(argv[1], "stat") != 0) {
		xp_say("xprof-stat is started by 'xprof stat'");
		return XP_EXIT_USAGE;
	}
	/* The name that the user started, for ps and killall. */
	prctl(PR_SET_NAME, "xprof");
	session.notes = g_ptr_array_new_with_free_func(g_free);
	if (xp_stat_options_read(argc - 1, argv + 1, &session.options, &err))
		return xp_say_error(&err, XP_STAT_FAILURE);
	if (request->functions && *request->command && !is_found(*request->command)) {
		xp_say("%s: command not found", *request->command);
		return NOT_FOUND;
	}
	if (xp_target_open(&session.target, *request->command, &err) || prepare(&session, &err))
		result = xp_say_error(&err, XP_STAT_FAILURE);
	else
		result = count(&session);
	xp_functions_clear(&session.functions);
	xp_target_close(&session.target);
	return result;
}
