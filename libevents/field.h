/* Some bits of an event's config words, as sysfs and the tables describe them. */
#ifndef XP_EVENTS_FIELD_H
#define XP_EVENTS_FIELD_H

#include <glib.h>

#include "libevents/events.h"

struct xp_field {
	unsigned word; /* 0 for config, 1 for config1... */
	uint64_t bits;
};

/* "config1:0-7,32-35", or "8-15" for config. "config1" alone is the whole word. */
bool xp_field_parse(const char *text, struct xp_field *field);

uint64_t xp_field_get(struct xp_field field, const struct xp_event *event);

/* False if the value does not fit. */
bool xp_field_set(struct xp_field field, struct xp_event *event, uint64_t value);

/* The part of the field that holds these bits of its value. */
struct xp_field xp_field_part(struct xp_field field, uint64_t value_bits);

/* Appends "0-7,32-35". */
void xp_field_write_bits(uint64_t bits, GString *text);

/* Appends "bit 9" or "bits 0-7,32-35". */
void xp_field_describe(struct xp_field field, GString *text);

#endif
