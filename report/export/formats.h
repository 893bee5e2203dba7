/*
 * The formats of `xprof export`. A new one is a file in this folder, whose writer is declared
 * below, and a row in formats.c. The names of files that choose it are in libbase/extension.c.
 */
#ifndef XP_REPORT_EXPORT_FORMATS_H
#define XP_REPORT_EXPORT_FORMATS_H

#include <stdio.h>

#include "report/export/data.h"

/* It writes nothing if it fails. It runs once in a process, and may leave memory to the exit. */
typedef int xp_export_writer(struct xp_export_data *data, FILE *out, struct xp_error *err);

xp_export_writer xp_folded_write, xp_pprof_write, xp_callgrind_write, xp_speedscope_write,
	xp_gmon_write, xp_svg_write, xp_firefox_write, xp_llvm_sample_write, xp_autofdo_write,
	xp_bolt_write;

struct xp_export_format {
	const char *name;
	xp_export_writer *write;
	struct xp_needs needs; /* beyond callers and names; `lines` brings inlined calls */
	bool is_binary;
	bool one_quantity; /* it holds only one event or metric */
	bool one_image;	   /* it is of one binary, which the export reads itself */
	bool for_compiler; /* it tells how often code ran, so events that measure that come first */
	bool by_thread;	   /* it takes --threads */
	bool needs_times;  /* it cannot do without the trace */
	bool ratios;	   /* it can show one */
	bool gzips;	   /* it is compressed if the name of its file says so */
	bool host_titles;  /* see struct xp_selection_options */
};

/* The first is the default. */
extern const struct xp_export_format xp_export_formats[];

/* In the same order, and then NULL. Free the array with g_free(). */
const char **xp_export_format_names(void);

#endif
