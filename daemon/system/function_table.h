/* The functions that a runtime's image holds, by number. It only grows. Any thread may use it. */
#ifndef XP_DAEMON_SYSTEM_FUNCTION_TABLE_H
#define XP_DAEMON_SYSTEM_FUNCTION_TABLE_H

#include <stddef.h>

#include "libsession/format.h"

enum {
	XP_MAX_NAME_BYTES = 1024 /* of a function's name, and of its file's */
};

struct xp_function_table;

struct xp_function_table *xp_function_table_new(void);
void xp_function_table_free(struct xp_function_table *table);

/* Its number, from 1, which equal functions share. The texts may hold any bytes, and are copied. */
uint32_t xp_function_table_add(struct xp_function_table *table, const char *name, const char *file,
			       uint32_t first_line);

/* The symbol that holds an offset of the image. Its strings last as long as the table. */
struct xp_symbol_info xp_function_table_symbol(struct xp_function_table *table, uint64_t offset);

/* About the memory that it takes. */
size_t xp_function_table_bytes(const struct xp_function_table *table);

#endif
