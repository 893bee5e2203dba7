#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "libbase/command.h"
#include "report/archive/scratch.h"
#include "report/archive/unpack.h"
#include "report/cmd/commands.h"
#include "report/cmd/memory_limit.h"

/* For report/load/unpacked.c: answers on stdout, and keeps the files until stdin ends. */
static int keep(const char *path)
{
	struct xp_error err;
	char *dir, byte;
	int result;

	/* What is sent to the reader's group or terminal must not stop the removal. */
	setsid();
	signal(SIGPIPE, SIG_IGN);
	/* That memory has run out is an answer too. */
	dup2(STDOUT_FILENO, STDERR_FILENO);
	xp_memory_limit_enforce(xp_memory_limit(""), xp_scratch_abandon);
	dir = xp_scratch_new(&err);
	result = dir ? xp_archive_unpack(path, dir, &err) : -1;
	printf("%s%s", result ? "" : "+", result ? err.message : dir);
	fclose(stdout);
	fclose(stderr);
	while (!result && read(STDIN_FILENO, &byte, 1) > 0)
		;
	xp_scratch_free(dir);
	return result ? XP_EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
	static const struct xp_command commands[] = { { "archive", xp_archive_main }, { 0 } };

	if (argc == 3 && !strcmp(argv[1], "keep"))
		return keep(argv[2]);
	if (argc == 3 && !strcmp(argv[1], "abandon") && strstr(argv[2], "/xprof-archive.")) {
		xp_scratch_free(g_strdup(argv[2]));
		return XP_EXIT_FAILURE;
	}
	return xp_command_dispatch(commands, argc, argv);
}
