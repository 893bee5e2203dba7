#include "daemon/source/perf/mapping_bells.h"

#include "daemon/source/perf/plan.h"
#include "libbase/file.h"
#include "libperf/refusal.h"

static void close_one(struct xp_mapping_bells *bells, guint index)
{
	xp_ring_unmap(&bells->ring[index]);
	xp_close(&bells->fd[index]);
}

int xp_mapping_bells_open(struct xp_mapping_bells *bells, guint index, int cpu,
			  struct xp_error *err)
{
	const struct xp_counter_scope scope = { .pid = -1, .cpu = cpu };
	struct perf_event_attr attr = xp_plan_silent_event();
	int result;

	for (; bells->count <= index; bells->count++) {
		bells->ring = g_renew(struct xp_ring, bells->ring, bells->count + 1);
		bells->fd = g_renew(int, bells->fd, bells->count + 1);
		bells->ring[bells->count] = (struct xp_ring){ 0 };
		bells->fd[bells->count] = -1;
	}
	close_one(bells, index);
	attr.disabled = 0;
	attr.mmap = attr.watermark = 1;
	attr.wakeup_watermark = 1;
	result = xp_counter_open(&attr, scope);
	if (result < 0)
		return xp_refusal(result, "events", &attr, scope, err);
	bells->fd[index] = result;
	result = xp_ring_map(&bells->ring[index], result, (size_t)getpagesize());
	if (!result)
		return 0;
	close_one(bells, index);
	return xp_fail(err, result, "cannot map a ring of CPU %d (raise 'ulimit -l')", cpu);
}

void xp_mapping_bells_close(struct xp_mapping_bells *bells)
{
	for (guint i = 0; i < bells->count; i++)
		close_one(bells, i);
	g_free(bells->ring);
	g_free(bells->fd);
	*bells = (struct xp_mapping_bells){ 0 };
}

void xp_mapping_bells_hush(struct xp_mapping_bells *bells)
{
	for (guint i = 0; i < bells->count; i++) {
		struct xp_ring *ring = &bells->ring[i];

		if (!ring->control)
			continue;
		xp_ring_refresh(ring);
		xp_ring_release(ring, ring->head - ring->tail);
	}
}
