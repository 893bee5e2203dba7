/* What a fuzz target is. doc/architecture.md says how to run them. */
#ifndef XP_TESTS_FUZZ_TARGET_H
#define XP_TESTS_FUZZ_TARGET_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Aborts if a promise is broken. Returns whether the input was accepted, as a good one must be. */
typedef bool fuzz_run(const uint8_t *data, size_t size);

fuzz_run fuzz_archive, fuzz_dotnet, fuzz_event_file, fuzz_event_spec, fuzz_heap_ring, fuzz_hotspot,
	fuzz_jitdump, fuzz_metric, fuzz_perf_data, fuzz_perf_map, fuzz_profile_spec, fuzz_python,
	fuzz_ring, fuzz_session, fuzz_unwind, fuzz_v8;

/* The last has no name. Each has its inputs in inputs/NAME/. */
extern const struct fuzz_target {
	const char *name;
	fuzz_run *run; /* NULL if its parser was configured out */
} fuzz_targets[];

/* Up to the first NUL. Free it with g_free(). */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
	return size ? g_strndup((const char *)data, size) : g_strdup("");
}

/* Reads every byte, so that a sanitizer sees where a pointer leads. */
static inline void fuzz_touch(const void *bytes, size_t size)
{
	g_free(g_memdup2(bytes, size));
}

#endif
