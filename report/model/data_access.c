#include "report/model/data_access.h"

#include <linux/perf_event.h>

#include "report/model/spelling.h"

#define FIELD(source, name, bits) ((source) >> PERF_MEM_##name##_SHIFT & ((1U << (bits)) - 1))

enum {
	LEVEL_NUMBERS = 16,
	SNOOPX_PEER = 2, /* newer than some of the headers that this builds with */
};

bool xp_data_access_is_write(const struct xp_data_access *access)
{
	return FIELD(access->source, OP, 5) & PERF_MEM_OP_STORE;
}

bool xp_data_access_is_timed(const struct xp_data_access *access)
{
	return access->latency || (FIELD(access->source, OP, 5) & PERF_MEM_OP_LOAD);
}

static bool is_contended(uint64_t source)
{
	return (FIELD(source, SNOOP, 5) & PERF_MEM_SNOOP_HITM) ||
	       (FIELD(source, SNOOPX, 2) & SNOOPX_PEER);
}

bool xp_data_access_is_contended(const struct xp_data_access *access)
{
	return is_contended(access->source);
}

/* Kernels give the level as a number, or as a bit, or in both ways. Of several bits, the last. */
static const char *level_of(uint64_t source, bool *remote)
{
	static const char *const numbers[LEVEL_NUMBERS] = {
		[1] = "L1",	     "L2",  "L3",  "L4",    "L2 miss buffer", "memory-side cache",
		[8] = "uncached",    "CXL", "I/O", "cache", "fill buffer",    "RAM",
		"persistent memory",
	};
	static const char *const bits[] = { "L1",	  "fill buffer",  "L2",
					    "L3",	  "RAM",	  "remote RAM",
					    "remote RAM", "remote cache", "remote cache",
					    "I/O",	  "uncached" };
	const char *numbered = numbers[FIELD(source, LVLNUM, 4)];
	int bit = g_bit_nth_msf(FIELD(source, LVL, 14) / PERF_MEM_LVL_L1, -1);

	/* Up to Broadwell, one kind of remote RAM has the number of L3. */
	if (FIELD(source, LVL, 14) & PERF_MEM_LVL_REM_RAM1)
		numbered = NULL;
	*remote = numbered && FIELD(source, REMOTE, 1);
	return numbered ? numbered : bit >= 0 ? bits[bit] : NULL;
}

const char *xp_data_access_source(const struct xp_data_access *access)
{
	uint64_t source = access ? access->source : 0, outcome = FIELD(source, LVL, 14);
	bool remote, missed = (outcome & PERF_MEM_LVL_MISS) && !(outcome & PERF_MEM_LVL_HIT);
	const char *level = level_of(source, &remote);
	const char *kind = FIELD(source, OP, 5) & PERF_MEM_OP_STORE  ? "store" :
			   FIELD(source, OP, 5) & PERF_MEM_OP_LOAD   ? "load" :
			   FIELD(source, OP, 5) & PERF_MEM_OP_PFETCH ? "prefetch" :
								       NULL;
	char text[96];

	if (!level)
		return kind ? g_intern_static_string(kind) : "[not known]";
	g_snprintf(text, sizeof(text), "%s: %s%s%s%s", kind ? kind : "access",
		   missed ? "missed " : "", remote ? "remote " : "", level,
		   is_contended(source) ? ", from another core" : "");
	return g_intern_string(text);
}

char *xp_data_access_name(const struct xp_profile *profile, const struct xp_data_access *access)
{
	const struct xp_profile_image *image;

	if (!access || access->image == XP_NONE)
		return g_strdup("[no address]");
	if (access->variable)
		return xp_spell(access->variable, profile->lookup.style);
	image = XP_IMAGE(profile, access->image);
	if (image->info.kind != XP_IMAGE_FILE)
		return g_strdup(image->info.path);
	return g_strdup_printf("[%s in %s]", access->section ? access->section : "data",
			       xp_image_base_name(image));
}

uint64_t xp_data_access_line(const struct xp_profile *profile, const struct xp_data_access *access)
{
	const char *machine = profile->runs->len ? XP_RUN(profile, 0)->machine : "";
	uint64_t bytes = g_str_has_prefix(machine, "ppc") ? 128 : 64;

	return access ? access->address & -bytes : 0;
}
