/* What a comparison says before its rows. The sentences (char *) may hold any bytes. */
#ifndef XP_REPORT_DIFF_PREFACE_H
#define XP_REPORT_DIFF_PREFACE_H

#include "report/diff/comparison.h"

GPtrArray *xp_preface_facts(const struct xp_comparison *comparison);
GPtrArray *xp_preface_caveats(const struct xp_comparison *comparison);

#endif
