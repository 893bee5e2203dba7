#include "daemon/stack/runtime/hotspot/java_frames.h"

const char xp_java_unloaded[] = "its class had been unloaded before it could be read";
static const char replaced[] = "the JVM freed code or classes between the sample and its reading";

void xp_java_frames_add_unknown(GArray *frames, uint64_t sp, const char *reason)
{
	struct xp_java_frame frame = { .sp = sp, .unknown = reason };

	g_array_append_val(frames, frame);
}

static void add_scope(GArray *frames, uint64_t sp, struct xp_jvm_scope scope)
{
	struct xp_java_frame frame = { scope, sp, scope.function ? NULL : xp_java_unloaded };

	g_array_append_val(frames, frame);
}

void xp_java_frames_add_method(GArray *frames, const struct xp_jvm_query *query, uint64_t sp,
			       const struct xp_jvm_method *method, uint64_t bytecode)
{
	struct xp_jvm_scope scope = { method->function, 0 };

	if (xp_jvm_is_in(method->bytecodes, bytecode))
		scope.line = xp_jvm_method_line(query->methods, method,
						(uint32_t)(bytecode - method->bytecodes.start));
	if (query->sample_ns < method->since_ns)
		xp_java_frames_add_unknown(frames, sp, replaced);
	else
		add_scope(frames, sp, scope);
}

void xp_java_frames_add_site(GArray *frames, const struct xp_jvm_query *query, uint64_t sp,
			     const struct xp_jvm_sites *sites, const struct xp_jvm_site *site)
{
	if (site->scope_count && query->sample_ns < site->blob->since_ns) {
		xp_java_frames_add_unknown(frames, sp, replaced);
		return;
	}
	for (uint32_t i = 0; i < site->scope_count; i++)
		add_scope(frames, sp,
			  g_array_index(sites->scopes, struct xp_jvm_scope, site->first_scope + i));
}
