#include "tests/fuzz/target.h"

const struct fuzz_target fuzz_targets[] = {
#ifdef FUZZ_ARCHIVE
	{ "archive", fuzz_archive },
#else
	{ "archive", NULL },
#endif
	{ "dotnet", fuzz_dotnet },
	{ "event_file", fuzz_event_file },
	{ "event_spec", fuzz_event_spec },
	{ "heap_ring", fuzz_heap_ring },
	{ "hotspot", fuzz_hotspot },
	{ "jitdump", fuzz_jitdump },
	{ "metric", fuzz_metric },
	{ "perf_data", fuzz_perf_data },
	{ "perf_map", fuzz_perf_map },
	{ "profile_spec", fuzz_profile_spec },
	{ "python", fuzz_python },
	{ "ring", fuzz_ring },
	{ "session", fuzz_session },
	{ "unwind", fuzz_unwind },
	{ "v8", fuzz_v8 },
	{ NULL, NULL },
};
