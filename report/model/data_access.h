/* What the processor has said of an access to memory. */
#ifndef XP_REPORT_MODEL_DATA_ACCESS_H
#define XP_REPORT_MODEL_DATA_ACCESS_H

#include "report/model/profile.h"

/* NULL if the stack has none, or the profile was loaded without them. */
static inline const struct xp_data_access *xp_data_access_of(const struct xp_profile *profile,
							     uint32_t detail)
{
	return detail ? XP_AT(profile->accesses, xp_data_access, detail - 1) : NULL;
}

bool xp_data_access_is_write(const struct xp_data_access *access);

/* Whether its latency counts. IBS gives only that of a miss, so a load without one has 0. */
bool xp_data_access_is_timed(const struct xp_data_access *access);

/* It found its line modified in another core's cache. */
bool xp_data_access_is_contended(const struct xp_data_access *access);

/* Where it found its data, as "load: L2". Takes NULL too. Equal ones have one address. */
const char *xp_data_access_source(const struct xp_data_access *access);

/* Its variable, file or kind of memory. Takes NULL too. Free it with g_free(). */
char *xp_data_access_name(const struct xp_profile *profile, const struct xp_data_access *access);

/* The address of its cache line; 0 if it has none. Takes NULL too. */
uint64_t xp_data_access_line(const struct xp_profile *profile, const struct xp_data_access *access);

#endif
