/* The formats of `xprof list`, on stdout. */
#ifndef XP_COMMANDS_LIST_PRINT_H
#define XP_COMMANDS_LIST_PRINT_H

#include "commands/list/items.h"

void xp_list_text(const struct xp_items *items, bool pager);
void xp_list_json(const struct xp_items *items);

/* As list.xsd describes. */
void xp_list_xml(const struct xp_items *items);

/* For --check. */
void xp_check_text(const struct xp_item *item);
void xp_check_json(const struct xp_item *item);

#endif
