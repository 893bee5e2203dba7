/* The formats of `xprof stat`. */
#ifndef XP_COMMANDS_STAT_PRINT_H
#define XP_COMMANDS_STAT_PRINT_H

#include <stdio.h>

#include "commands/stat/table.h"

struct xp_printer {
	const struct xp_stat_format *format;
	const char *path; /* of -o, or NULL */
	FILE *out;
	const char *target;	/* in words */
	const GPtrArray *notes; /* sentences (char *) on what is missing or inexact */
	uint64_t intervals;	/* printed so far */
};

struct xp_stat_format {
	/* The counts of the interval that ends so long after the start. */
	void (*interval)(const struct xp_printer *printer, const struct xp_stat_table *table,
			 uint64_t time_ns);

	/* Comes once, last. */
	void (*totals)(const struct xp_printer *printer, const struct xp_stat_table *table);

	bool has_notes; /* else they belong on stderr */
};

extern const struct xp_stat_format xp_stat_text, xp_stat_csv, xp_stat_json;

#endif
