/* V8's scripts: the file of each, and where its lines start. Nothing else of the source is kept. */
#ifndef XP_DAEMON_STACK_RUNTIME_V8_SCRIPTS_H
#define XP_DAEMON_STACK_RUNTIME_V8_SCRIPTS_H

#include "daemon/stack/runtime/v8/heap.h"

struct xp_v8_script {
	uint64_t key;
	uint64_t since_ns; /* it was there by then */
	char *file;
	int32_t line_offset;
	GArray *line_starts; /* uint32_t; empty if the source cannot be read */
};

/* Within an inspection. It lasts as long as the heap's table. NULL if it cannot be read. */
const struct xp_v8_script *xp_v8_script_read(struct xp_v8_heap *heap, uint64_t pointer);
void xp_v8_script_free(void *data);

/* The line of a position in the source, from 1; or 0. */
uint32_t xp_v8_script_line(const struct xp_v8_script *script, int64_t position);

/* What to store of a script's name: a URL may hold a secret, or the source itself. Free it. */
char *xp_v8_script_file(const char *name);

#endif
