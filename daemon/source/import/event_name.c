#include "daemon/source/import/event_name.h"

#include <glib.h>
#include <inttypes.h>

#define NAME_IN(names, index) ((index) < G_N_ELEMENTS(names) ? (names)[index] : NULL)

/* In the order of the kernel's numbers. */
static const char *const hardware[] = { "cycles",
					"instructions",
					"cache-references",
					"cache-misses",
					"branches",
					"branch-misses",
					"bus-cycles",
					"stalled-cycles-frontend",
					"stalled-cycles-backend",
					"ref-cycles" };
static const char *const software[] = {
	"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
	"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
	"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches"
};
static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
				      "iTLB",	   "branch",	"node" };
static const char *const accesses[] = { "loads", "stores", "prefetches" };
static const char *const misses[] = { "load-misses", "store-misses", "prefetch-misses" };

static char *cache_name(uint64_t config)
{
	const char *cache = NAME_IN(caches, config & 0xff);
	uint64_t operation = config >> 8 & 0xff, result = config >> 16;
	const char *what = result ? NAME_IN(misses, operation) : NAME_IN(accesses, operation);

	return cache && what && result <= 1 ? g_strconcat(cache, "-", what, NULL) : NULL;
}

/* NULL if it has no usual one. */
static char *plain_name(uint32_t type, uint64_t config)
{
	switch (type) {
	case PERF_TYPE_HARDWARE:
		return g_strdup(NAME_IN(hardware, config));
	case PERF_TYPE_SOFTWARE:
		return g_strdup(NAME_IN(software, config));
	case PERF_TYPE_HW_CACHE:
		return cache_name(config);
	case PERF_TYPE_RAW:
		return g_strdup_printf("r%" PRIx64, config);
	default:
		return NULL;
	}
}

char *xp_import_event_name(const struct perf_event_attr *attr)
{
	g_autofree char *name = plain_name(attr->type, attr->config);
	const char *mode = attr->exclude_kernel ? "u" : attr->exclude_user ? "k" : "";

	if (!name)
		name = g_strdup_printf("type%u/config=0x%" PRIx64 "/", attr->type,
				       (uint64_t)attr->config);
	return g_strdup_printf("%s%s%s%.*s", name, *mode || attr->precise_ip ? ":" : "", mode,
			       (int)attr->precise_ip, "ppp");
}
