/* For the formats that hold one binary: which that is, and what is said of the rest. */
#ifndef XP_REPORT_EXPORT_ONE_BINARY_H
#define XP_REPORT_EXPORT_ONE_BINARY_H

#include "libbase/text.h"
#include "report/export/data.h"

/*
 * The program among the images that pass the filter, or the kernel if no other does; or XP_NONE.
 * For a compiler, it is not enough for an image to be among the callers, and what the distribution
 * has installed comes after what the user has built.
 */
uint32_t xp_one_binary_choose(const struct xp_export_data *data, bool for_compiler);

/* That image, and then the hottest build of each library that the user has built, as uint32_t. */
GArray *xp_one_binary_with_libraries(const struct xp_export_data *data, uint32_t image);

/* Of all samples, with those that the unseen weight stands for. */
struct xp_figure xp_one_binary_share(const struct xp_export_data *data, double samples);

/* Adds a note on the other file that has the most samples, if there is one. */
void xp_one_binary_name_another(struct xp_export_data *data, const uint32_t *exported,
				size_t count);

#endif
