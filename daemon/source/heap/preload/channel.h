/* This process's end of the memory that it shares with the collector. One thread at a time. */
#ifndef XP_DAEMON_SOURCE_HEAP_PRELOAD_CHANNEL_H
#define XP_DAEMON_SOURCE_HEAP_PRELOAD_CHANNEL_H

#include <stdbool.h>
#include <stddef.h>

#include "daemon/source/heap/layout.h"

struct xp_channel {
	struct xp_heap_head *head; /* NULL unless it is open */
	size_t mapped, file_bytes;
	uint64_t patience_ns;		/* with a collector that reads nothing; set it first */
	uint64_t progress, progress_ns; /* the collector's, when it was last seen to change */
};

/* Leaves no descriptor open, and waits for nothing. False if it fails. */
bool xp_channel_open(struct xp_channel *channel, const char *socket_name);

/* The place for a record of up to `bytes`, or NULL. Fill in all but its time, and then send it. */
void *xp_channel_reserve(struct xp_channel *channel, size_t bytes);
void xp_channel_send(struct xp_channel *channel, struct xp_heap_record *record);

void xp_channel_send_free(struct xp_channel *channel, uint64_t block);

/* Unmaps all but the head; and maps it again, not locked. Nothing may be sent in between. */
void xp_channel_shrink(struct xp_channel *channel);
void xp_channel_regrow(struct xp_channel *channel);

#endif
