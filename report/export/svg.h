/* Draws a flame graph as SVG, with neither scripts nor style sheets, which trackers strip. */
#ifndef XP_REPORT_EXPORT_SVG_H
#define XP_REPORT_EXPORT_SVG_H

#include <stdio.h>

#include "libbase/text.h"
#include "report/export/flame.h"

/* What a sum of stacks shows, beside its width. */
struct xp_svg_look {
	GString *details;	 /* for the tooltip */
	struct xp_figure figure; /* follows the name, where there is room */
	double lean;		 /* from -1 to 1, for a picture that has `leans` */
	double gains;		 /* their share of the width, for one that `is_signed` */
};

struct xp_svg {
	const struct xp_flame *flame; /* laid out */
	const char *title;
	const GPtrArray *facts, *caveats; /* sentences, of any bytes */
	const char *widths;		  /* a sentence on what they stand for */
	/* What a positive lean, a negative one and none mean. If NULL, colours tell kinds of code.
	 */
	const char *leans[3];
	bool is_signed;
	const char *bound_mark; /* see xp_flame_is_bound() */
	void (*describe)(const void *user, const struct xp_flame_sum *sum,
			 struct xp_svg_look *look);
	const void *user;
};

void xp_svg_draw(const struct xp_svg *svg, FILE *out);

/* As the page has it: "12.34%", or with `sign`, "+12.34%". */
struct xp_figure xp_svg_percent(double share, bool sign);

#endif
