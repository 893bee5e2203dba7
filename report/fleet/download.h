/* Loads a profile from ClickHouse, which adds the samples up over hosts and time. */
#ifndef XP_REPORT_FLEET_DOWNLOAD_H
#define XP_REPORT_FLEET_DOWNLOAD_H

#include "report/fleet/source.h"

/* As xp_profile_load(), and the profile has its functions. */
int xp_download(struct xp_profile *profile, const struct xp_fleet_source *source,
		const struct xp_load_options *options, struct xp_error *err);

#endif
