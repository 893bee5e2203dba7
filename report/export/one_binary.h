/* For the formats that hold one binary: which that is, and what is said of the rest. */
#ifndef XP_REPORT_EXPORT_ONE_BINARY_H
#define XP_REPORT_EXPORT_ONE_BINARY_H

#include "libbase/text.h"
#include "report/export/data.h"

/*
 * The program among the images that pass the filter, or the kernel if no other does; or XP_NONE.
 * With `needs_leaf`, it is not enough for an image to be among the callers.
 */
uint32_t xp_one_binary_choose(const struct xp_export_data *data, bool needs_leaf);

/* Of all samples, with those that the unseen weight stands for. */
struct xp_figure xp_one_binary_share(const struct xp_export_data *data, double samples);

/* Adds a note on the other file that has the most samples, if there is one. */
void xp_one_binary_name_another(struct xp_export_data *data, uint32_t image);

#endif
