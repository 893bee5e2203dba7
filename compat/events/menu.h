/* ophelp's list of events (struct xp_op_event), on stdout. */
#ifndef XP_COMPAT_EVENTS_MENU_H
#define XP_COMPAT_EVENTS_MENU_H

#include "compat/events/event.h"

void xp_op_menu_text(const struct xp_op_cpu *cpu, const GPtrArray *events);
void xp_op_menu_xml(const struct xp_op_cpu *cpu, const GPtrArray *events);

#endif
