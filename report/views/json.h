/* A view as JSON on stdout; doc/report.md describes the keys. */
#ifndef XP_VIEWS_JSON_H
#define XP_VIEWS_JSON_H

#include "report/views/view.h"

void xp_json_print(const struct xp_view *view);

#endif
