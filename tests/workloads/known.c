/*
 * The work of `xprof doctor --self-test`, for stat and record. It prints "STEPS LEAST MOST SHARE",
 * as in struct xp_known_work. usage: known EVENT cause|control|both|neither
 */
#include <stdio.h>
#include <string.h>

#include "daemon/cmd/known_work.h"

int main(int argc, char **argv)
{
	const struct xp_known_work *work = xp_known_works;

	if (argc != 3 || !xp_known_work_prepare())
		return 2;
	while (strcmp(work->event, argv[1]) != 0)
		if (++work == xp_known_works + XP_KNOWN_WORKS)
			return 2;
	for (int round = 0; round < XP_KNOWN_ROUNDS; round++) {
		if (!strcmp(argv[2], "cause") || !strcmp(argv[2], "both"))
			work->cause(work->steps);
		if (!strcmp(argv[2], "control") || !strcmp(argv[2], "both"))
			work->control(work->steps);
	}
	printf("%.0f %g %g %g\n", (double)work->steps * XP_KNOWN_ROUNDS, work->least, work->most,
	       work->share);
	return 0;
}
