/* gmon.out, which gprof reads beside the binary: the samples and the calls within one image. */
#ifndef XP_REPORT_EXPORT_GMON_H
#define XP_REPORT_EXPORT_GMON_H

#include "report/export/formats.h"

/* As an xp_export_writer, for data that has one quantity. The advice is on `xprof export`. */
int xp_gmon_write_image(struct xp_export_data *data, uint32_t image, bool with_advice, FILE *out,
			struct xp_error *err);

#endif
