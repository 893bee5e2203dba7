/* A code object's line table, whose form changed in 3.10 and in 3.11. */
#ifndef XP_DAEMON_STACK_RUNTIME_PYTHON_LINES_H
#define XP_DAEMON_STACK_RUNTIME_PYTHON_LINES_H

#include <glib.h>

#include "libbase/cursor.h"

/* The bytecode from the end of the span before. Its line is 0 if it has none. */
struct xp_python_span {
	uint32_t end, line;
};

/* Appends to `spans`. A table of XP_PYTHON_MOST_TABLE_BYTES is taken to have been cut. */
void xp_python_decode_lines(unsigned minor, struct xp_cursor table, uint32_t first_line,
			    GArray *spans);

/* Among the spans from `first` up to `end`. 0 if none has the offset, which is in bytes. */
uint32_t xp_python_line_at(const GArray *spans, uint32_t first, uint32_t end, uint32_t offset);

#endif
