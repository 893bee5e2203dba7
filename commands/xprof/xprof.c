/* Finds the program that has the subcommand and execs it, so that each loads only what it needs. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "config.h"

enum {
	FAILURE = 1,
	USAGE = 2,
	RECORD_FAILURE = 125
};

static const struct command {
	const char *name;
	const char *program;
	int failure;
	const char *summary; /* NULL if it is not for people */
} commands[] = {
	{ "record", "xprofd", RECORD_FAILURE, "Sample a command, running processes or the system" },
	{ "report", "xprof-report", FAILURE, "Show where the time went" },
	{ "browse", "xprof-browse", FAILURE, "Explore a recording in the terminal" },
	{ "annotate", "xprof-annotate", FAILURE,
	  "Show a function's source and assembly with samples" },
	{ "diff", "xprof-report", FAILURE, "Compare two recordings, or two times of one" },
	{ "export", "xprof-report", FAILURE, "Write the stacks for other tools" },
	{ "import", "xprofd", FAILURE, "Read a recording of perf's into a session" },
	{ "archive", "xprof-archive", FAILURE,
	  "Pack a session with its binaries, for another machine" },
	{ "push", "xprof-report", FAILURE, "Send a session to ClickHouse or Pyroscope" },
	{ "start", "xprofd", FAILURE, "Start the daemon, which samples the whole system" },
	{ "stop", "xprof-control", FAILURE, "Stop it" },
	{ "status", "xprof-control", FAILURE, "Show what it samples, loses and costs" },
	{ "top", "xprof-browse", FAILURE, "Show the hottest code, live" },
	{ "session", "xprof-control", FAILURE, "List, save or remove named sessions" },
	{ "stat", "xprof-stat", RECORD_FAILURE, "Count events, in all or inside functions" },
	{ "list", "xprof-list", FAILURE, "Show the events, and why one would be refused" },
	{ "doctor", "xprofd", FAILURE,
	  "Show what can be profiled here, and how to lift each limit" },
	{ "complete", "xprof-complete", FAILURE, NULL },
	{ 0 },
};

static void print_help(FILE *out)
{
	fputs("Usage: xprof COMMAND [OPTION...]\n\n"
	      "A sampling profiler with complete stacks and no need for frame pointers.\n\n",
	      out);
	for (const struct command *command = commands; command->name; command++)
		if (command->summary)
			fprintf(out, "  %-8s %s\n", command->name, command->summary);
	fputs("\n'xprof COMMAND --help' describes one.\n\n"
	      "Example:\n"
	      "  xprof record -- g++ -O2 -c big.cc\n"
	      "  xprof report\n",
	      out);
}

static int finish_output(void)
{
	if (!fflush(stdout) || errno == EPIPE)
		return 0;
	perror("xprof: cannot write the output");
	return FAILURE;
}

static void exec_from(const char *dir, const char *subdir, const char *program, char **argv)
{
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s%s/%s", dir, subdir, program) >= (int)sizeof(path))
		return;
	execv(path, argv);
}

static int run(const struct command *command, char **argv)
{
	const char *program = command->program;
	char self[PATH_MAX] = "";

	/* Beside this program first: that serves the build tree, and a prefix that was moved. */
	if (readlink("/proc/self/exe", self, sizeof(self) - 1) > 0)
		exec_from(dirname(self), "/../libexec/xprof", program, argv);
	exec_from(PKGLIBEXECDIR, "", program, argv);
	fprintf(stderr, "xprof: cannot run %s/%s: %s; xprof was built or installed without it\n",
		PKGLIBEXECDIR, program, strerror(errno));
	return command->failure;
}

int main(int argc, char **argv)
{
	char *help_on[] = { argv[0], NULL, "--help", NULL };

	if (argc < 2) {
		print_help(stderr);
		return USAGE;
	}
	if (argc == 3 && !strcmp(argv[1], "help")) {
		help_on[1] = argv[2];
		argv = help_on;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		print_help(stdout);
		return finish_output();
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		puts(PACKAGE_STRING);
		return finish_output();
	}
	for (const struct command *command = commands; command->name; command++)
		if (!strcmp(argv[1], command->name))
			return run(command, argv);
	fprintf(stderr, "xprof: '%s' is not a command; see 'xprof --help'\n", argv[1]);
	return USAGE;
}
