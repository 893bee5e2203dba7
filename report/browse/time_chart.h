/* Draws lanes: an axis, a letter for each thread and column, a legend, and what the cursor is on.
 */
#ifndef XP_REPORT_BROWSE_TIME_CHART_H
#define XP_REPORT_BROWSE_TIME_CHART_H

#include "libbase/text.h"
#include "report/browse/list.h"
#include "report/views/lanes.h"

/* Times are Unix times. */
struct xp_time_chart {
	struct xp_lanes lanes;
	uint64_t since, step_ns; /* of the columns */
	int columns;
	uint64_t cursor;
	struct xp_window chosen; /* it is marked on the axis */
};

/* How many columns there is room for. */
int xp_time_chart_columns(int width);

/* The list is that of the lanes. */
void xp_time_chart_draw(const struct xp_time_chart *chart, struct xp_list *list,
			struct xp_area area);

/* The column that holds a time. */
static inline struct xp_window xp_time_chart_column(const struct xp_time_chart *chart,
						    uint64_t unix_ns)
{
	uint64_t origin = chart->lanes.selection->profile->start_unix_ns;
	uint64_t since = unix_ns - (unix_ns - origin) % chart->step_ns;

	return (struct xp_window){ since, since + chart->step_ns };
}

/* What a lane has at the cursor. */
struct xp_lane_cell xp_time_chart_cell(const struct xp_time_chart *chart, int lane);

/* The frame that a cell's letter stands for, or XP_NONE. */
uint32_t xp_time_chart_place(const struct xp_time_chart *chart, const struct xp_lane_cell *cell);

/* As --since takes it. */
struct xp_figure xp_time_chart_moment(const struct xp_time_chart *chart, uint64_t unix_ns);

#endif
