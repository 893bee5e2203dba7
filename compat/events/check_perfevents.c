/* op-check-perfevents: whether the kernel gives this user a hardware counter of cycles. */
#include <stdio.h>
#include <stdlib.h>

#include "compat/usage.h"
#include "libbase/file.h"
#include "libperf/counter.h"

int main(int argc, char **argv)
{
	int verbose = 0;
	const struct poptOption table[] = {
		{ "verbose", 'v', POPT_ARG_NONE, &verbose, 0, "Say what the kernel answered",
		  NULL },
		POPT_TABLEEND,
	};
	const struct xp_usage usage = {
		.name = "op-check-perfevents",
		.synopsis = "[OPTION...]",
		.about = "Tries to count hardware cycles, and exits with 0 or the kernel's errno.\n"
			 "That is 2 without a PMU, where operf and ocount use the clock instead.",
		.examples = "  op-check-perfevents --verbose\n",
		.options = table,
	};
	struct perf_event_attr cycles = { .type = PERF_TYPE_HARDWARE,
					  .config = PERF_COUNT_HW_CPU_CYCLES,
					  .disabled = 1,
					  .exclude_kernel = 1,
					  .exclude_hv = 1,
					  .exclude_guest = 1 };
	XP_AUTO_FD fd = -1;

	xp_op_parse(&usage, "h  ", argc, argv);
	fd = xp_counter_open(&cycles, (struct xp_counter_scope){ 0, -1, 0 });
	if (verbose && fd >= 0)
		puts("perf_event_open gave a counter of cycles");
	else if (verbose)
		xp_op_error("perf_event_open gave no counter of cycles: %s; %s", g_strerror(-fd),
			    fd == -ENOENT ? "with no PMU, operf and ocount use cpu-clock" :
					    "see 'xprof doctor'");
	return fd < 0 ? -fd : xp_command_finish(EXIT_SUCCESS);
}
