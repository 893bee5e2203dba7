/* Derives rules for Go code from its table of functions, which also tells where stacks end. */
#ifndef XP_DAEMON_STACK_RUNTIME_GO_RULES_H
#define XP_DAEMON_STACK_RUNTIME_GO_RULES_H

#include "daemon/stack/unwind/arch.h"
#include "libbinary/golang.h"

/* False if the table does not cover the address. */
bool xp_go_rule(const struct xp_go_table *table, const struct xp_arch *arch, uint64_t elf_vaddr,
		struct xp_rule *rule);

#endif
