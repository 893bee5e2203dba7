/*
 * The samples of `perf record --off-cpu`, whose periods are times that a thread was blocked. A long
 * wait gets a sample when it ends. The others are added up by stack, and written last, with no
 * time.
 */
#ifndef XP_PERF_DATA_OFF_CPU_H
#define XP_PERF_DATA_OFF_CPU_H

#include "libperf/data/manifest.h"
#include "libperf/record.h"

enum {
	XP_OFF_CPU_MAX_FRAMES = 32
};

/* Also true of any BPF output whose name is lost, since that cannot be told from it. */
bool xp_off_cpu_is_event(const struct xp_manifest *manifest, const struct xp_data_event *event);

/*
 * Makes a decoded sample of that event tell of the thread that waited. It turns raw data of the
 * other byte order round in place. False if that data has an unknown form.
 */
bool xp_off_cpu_unpack(const struct xp_manifest *manifest, struct xp_record *record);

/*
 * Some versions of perf exchange the pid and the tid of a long wait. So `pids`, a set, learns from
 * every other record which ids are those of processes, and puts each wait right.
 */
void xp_off_cpu_learn_ids(GHashTable *pids, const struct xp_record *record);
void xp_off_cpu_mend_ids(GHashTable *pids, struct xp_record *wait);

#endif
