#include "compat/reports/samples.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "compat/advice.h"
#include "compat/reports/verbose.h"
#include "libbase/text.h"
#include "libevents/word.h"
#include "libsession/layout.h"
#include "report/cmd/memory_limit.h"
#include "report/load/load.h"
#include "report/model/machinery.h"
#include "report/symbols/symbolize.h"
#include "report/views/header.h"

#define NOTHING "no sample files found: "

static const char *archive_of(const struct xp_op_profile_spec *spec)
{
	return spec->values[XP_OP_ARCHIVE] ? spec->values[XP_OP_ARCHIVE]->pdata[0] : NULL;
}

static bool is_path(const char *session)
{
	return *session == '/' || g_str_has_prefix(session, "./") ||
	       g_str_has_prefix(session, "../");
}

static bool has_path(const struct xp_op_samples *samples)
{
	char **name = samples->sessions;

	while (*name && !is_path(*name))
		name++;
	return *name;
}

static int find_dir(struct xp_op_samples *samples, const char *archive, struct xp_error *err)
{
	const char *given = samples->options->dir;
	const char *usual = access(XP_OP_DEFAULT_DIR, F_OK) ? XP_OP_SYSTEM_DIR : XP_OP_DEFAULT_DIR;
	g_autofree char *top = archive ? g_build_filename(archive, XP_OP_SYSTEM_DIR, NULL) :
			       given   ? g_strdup(given) :
					 g_canonicalize_filename(usual, NULL);

	samples->dir = xp_op_samples_dir(top);
	if (has_path(samples))
		return 0;
	if (xp_layout_refuse_foreign(top, err))
		return -EMEDIUMTYPE;
	if (access(samples->dir, F_OK) && errno != EACCES) {
		if (archive)
			return xp_refuse(err, -ENOENT,
					 NOTHING "%s is no directory that oparchive made", archive);
		return xp_refuse(
			err, -ENOENT,
			NOTHING
			"%s has no profile; record one with operf, or give another --session-dir",
			given ? given : "./" XP_OP_DEFAULT_DIR);
	}
	if (!given && !archive && !samples->quiet)
		xp_op_put_line(stderr, "Using %s/ for samples directory.", samples->dir);
	return 0;
}

static int list_sessions(struct xp_op_samples *samples, const struct xp_op_profile_spec *spec,
			 struct xp_error *err)
{
	const GPtrArray *asked = spec->values[XP_OP_SESSION];

	samples->sessions = g_new0(char *, (asked ? asked->len : 1) + 1);
	for (guint i = 0, count = 0; i < (asked ? asked->len : 1); i++) {
		const char *name = asked ? asked->pdata[i] : XP_CURRENT;

		if (!xp_op_spec_has_word(spec, XP_OP_SESSION_EXCLUDE, name) &&
		    !g_strv_contains((const char *const *)samples->sessions, name))
			samples->sessions[count++] = g_strdup(name);
	}
	return *samples->sessions ?
		       0 :
		       xp_refuse(err, -ENOENT, NOTHING "session-exclude: leaves no session");
}

static void say(const char *message, bool passing)
{
	if (!passing)
		xp_op_warn(message);
}

/* A session may be given by its own path, and then all are sought from the root. */
static void locate_sessions(struct xp_op_samples *samples)
{
	g_autofree char *home = g_canonicalize_filename(samples->dir, NULL);

	samples->base = has_path(samples) ? "/" : samples->dir;
	samples->located = g_new0(char *, g_strv_length(samples->sessions) + 1);
	for (guint i = 0; samples->sessions[i]; i++) {
		char *name = samples->sessions[i];

		if (has_path(samples))
			name = g_canonicalize_filename(name, is_path(name) ? NULL : home);
		samples->located[i] = name;
	}
}

/* Only the binaries that the spec leaves are read, unless a runtime's frames need all names first.
 */
static void select_frames(struct xp_op_samples *samples)
{
	struct xp_profile *profile = samples->profile;
	struct xp_op_setup setup = { 0 };

	xp_op_setup_get(profile->notes, &setup);
	profile->lookup.vmlinux = setup.vmlinux;
	if (profile->needs.names && xp_profile_has_runtimes(profile))
		xp_symbolize(profile);
	samples->selection = xp_select(
		profile, &(struct xp_selection_options){ .frames = profile->needs.folding ?
									   XP_FRAMES_MIXED :
									   XP_FRAMES_NATIVE });
	xp_op_naming_init(&samples->naming, profile, samples->selection,
			  samples->options->demangle);
}

static int load(struct xp_op_samples *samples, const char *archive, struct xp_needs needs,
		struct xp_error *err)
{
	const struct xp_op_options *options = samples->options;
	struct xp_load_options wanted = { .needs = needs };
	struct xp_error why;
	int result;

	locate_sessions(samples);
	wanted.needs.cpus = wanted.needs.tasks = wanted.needs.programs = true;
	wanted.needs.rates = wanted.needs.samples_only = true;
	wanted.needs.entries = needs.lines && !needs.inlines;
	wanted.dir = samples->base;
	wanted.session = *samples->located;
	wanted.others = samples->located + 1;
	samples->profile = xp_profile_new();
	samples->profile->lookup = (struct xp_lookup){
		.style = options->demangle == XP_OP_DEMANGLE_NONE ? XP_NAMES_MANGLED :
								    XP_NAMES_FULL,
		.sysroot = archive ? archive : options->root,
		.debug_dirs = (char **)options->image_dirs->pdata,
		.network = true,
		.say = samples->quiet ? NULL : say,
	};
	result = xp_profile_load(samples->profile, &wanted, &why);
	if (result)
		return xp_refuse(err, result, "%s%s", result == -ENOENT ? NOTHING : "",
				 why.message);
	/* Copies of its binaries may lie beside it. */
	g_free(samples->profile->dir);
	samples->profile->dir = has_path(samples) ? g_path_get_dirname(*samples->located) :
						    g_strdup(samples->dir);
	select_frames(samples);
	return 0;
}

static bool allows_event(const struct xp_op_samples *samples, const struct xp_op_profile_spec *spec,
			 uint32_t index)
{
	const struct xp_op_named_event *event = &samples->naming.events[index];
	const struct xp_event_info *info = &XP_EVENT(samples->profile, index)->info;
	g_autofree char *plain = g_strndup(event->label.name, strcspn(event->label.name, ":"));
	const char *names[] = { event->label.name, event->label.asked, event->xml_name, plain };
	const GPtrArray *asked = spec->values[XP_OP_EVENT];
	bool named = !asked;

	for (size_t i = 0; asked && i < G_N_ELEMENTS(names); i++)
		for (guint k = 0; names[i] && k < asked->len; k++)
			named |= xp_word_is(asked->pdata[k], names[i]);
	/* These reports count samples, which says nothing of how long the waits were. */
	return named && !xp_event_kind(info)->exact &&
	       xp_op_spec_allows_number(spec, XP_OP_COUNT, event->count) &&
	       xp_op_spec_allows_number(spec, XP_OP_UNIT_MASK, event->label.mask);
}

/* Of each pair of an application and a binary, the spec is asked once. */
struct verdicts {
	struct xp_interner pairs;
	GByteArray *allowed;
};

static bool allows_images(const struct xp_op_profile_spec *spec, struct verdicts *verdicts,
			  struct xp_op_owner owner)
{
	uint32_t index = xp_intern(&verdicts->pairs, (uintptr_t)owner.app, (uintptr_t)owner.image);

	if (index == verdicts->allowed->len) {
		guint8 allowed = xp_op_spec_allows_images(spec, owner.app, owner.image);

		g_byte_array_append(verdicts->allowed, &allowed, 1);
	}
	return verdicts->allowed->data[index];
}

static void choose(struct xp_op_samples *samples, const struct xp_op_profile_spec *spec)
{
	const struct xp_profile *profile = samples->profile;
	const struct xp_op_options *options = samples->options;
	g_autofree bool *events = g_new(bool, profile->events->len);
	g_autofree bool *kept = g_new0(bool, profile->stacks->len);
	struct verdicts verdicts = { .allowed = g_byte_array_new() };

	for (guint i = 0; i < profile->events->len; i++)
		events[i] = allows_event(samples, spec, i);
	samples->owners = g_array_new(FALSE, FALSE, sizeof(struct xp_op_owner));
	for (guint i = 0; i < profile->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(samples->selection, i);
		const struct xp_context_info *context = XP_CONTEXT(profile, stack->context);
		struct xp_op_owner owner = xp_op_samples_owner(samples, stack->place,
							       stack->context);
		const char *app = samples->naming.apps[stack->context];

		g_array_append_val(samples->owners, owner);
		kept[i] = events[stack->event] && (!options->own_only || app == owner.image) &&
			  allows_images(spec, &verdicts,
					(struct xp_op_owner){ app, owner.image }) &&
			  xp_op_spec_allows_number(spec, XP_OP_TGID, context->pid) &&
			  xp_op_spec_allows_number(spec, XP_OP_TID, context->tid) &&
			  xp_op_spec_allows_number(spec, XP_OP_CPU, stack->cpu);
	}
	xp_op_samples_narrow(samples, kept);
	xp_interner_clear(&verdicts.pairs);
	g_byte_array_unref(verdicts.allowed);
}

void xp_op_samples_narrow(struct xp_op_samples *samples, const bool *kept)
{
	GArray *stacks = xp_selection_unshare(samples->selection, &samples->selection->stacks);
	guint count = 0;

	for (guint i = 0; i < stacks->len; i++) {
		if (!kept[i])
			continue;
		*XP_OP_OWNER(samples, count) = *XP_OP_OWNER(samples, i);
		*XP_AT(stacks, xp_stack, count++) = *XP_AT(stacks, xp_stack, i);
	}
	g_array_set_size(stacks, count);
	g_array_set_size(samples->owners, count);
}

void xp_op_samples_name(struct xp_op_samples *samples, bool callers)
{
	const struct xp_selection *selection = samples->selection;
	g_autofree bool *seen = g_new0(bool, selection->nodes->len);
	struct xp_profile_image *images = (void *)selection->images->data;

	for (guint i = 0; i < selection->images->len; i++)
		images[i].unwanted = true;
	for (guint i = 0; i < selection->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(selection, i);

		images[XP_PLACE(selection, stack->place)->image].unwanted = false;
		for (uint32_t node = callers ? stack->caller : 0; node && !seen[node];
		     node = XP_NODE(selection, node)->parent) {
			seen[node] = true;
			images[XP_PLACE(selection, XP_NODE(selection, node)->location)->image]
				.unwanted = false;
		}
	}
	xp_symbolize(samples->profile);
}

static int explain_no_match(const struct xp_op_samples *samples, struct xp_error *err)
{
	const struct xp_profile *profile = samples->profile;
	g_autoptr(GString) events = g_string_new(NULL);

	for (guint i = 0; i < profile->events->len; i++)
		if (XP_EVENT(profile, i)->grand_total.all.count)
			g_string_append_printf(events, "%s%s", events->len ? ", " : "",
					       samples->naming.events[i].label.name);
	if (!events->len)
		return xp_refuse(err, -ENOENT,
				 NOTHING
				 "%s has no samples; was the run too brief for the event's count?",
				 profile->path);
	return xp_refuse(
		err, -ENOENT,
		NOTHING
		"nothing in %s, which has samples of %s, matches the profile specification%s",
		profile->path, events->str,
		samples->options->own_only ? " and --exclude-dependent" : "");
}

static void filter_symbols(struct xp_op_samples *samples)
{
	const struct xp_op_options *options = samples->options;
	GArray *functions = samples->selection->functions;
	g_autofree bool *excluded = options->excluded ?
					    xp_functions_matching(functions, options->excluded) :
					    NULL;

	if (options->included || excluded)
		samples->shown = xp_functions_matching(functions, options->included);
	for (guint i = 0; excluded && i < functions->len; i++)
		samples->shown[i] &= !excluded[i];
}

int xp_op_samples_open(struct xp_op_samples *samples, const struct xp_op_options *options,
		       const struct xp_op_profile_spec *spec, struct xp_needs needs,
		       struct xp_error *err)
{
	int result;

	xp_memory_limit_enforce(xp_memory_limit(""), NULL);
	samples->options = options;
	result = list_sessions(samples, spec, err);
	if (!result)
		result = find_dir(samples, archive_of(spec), err);
	if (!result)
		result = load(samples, archive_of(spec), needs, err);
	if (result)
		return result;
	choose(samples, spec);
	if (needs.names) {
		xp_op_samples_name(samples, true);
		filter_symbols(samples);
	}
	xp_op_verbose_tell(samples->selection, options->verbosity);
	return samples->owners->len ? 0 : explain_no_match(samples, err);
}

struct xp_op_owner xp_op_samples_owner(struct xp_op_samples *samples, uint32_t place,
				       uint32_t context)
{
	const char *image = xp_op_image_name(&samples->naming, place, context);

	return (struct xp_op_owner){ samples->options->merge & XP_OP_MERGE_LIB ?
					     image :
					     samples->naming.apps[context],
				     image };
}

GPtrArray *xp_op_samples_caveats(const struct xp_op_samples *samples)
{
	const struct xp_profile *profile = samples->profile;
	GPtrArray *lines = xp_header_caveats(samples->selection);

	for (guint i = 0; i < profile->events->len; i++)
		if (xp_event_is(&XP_EVENT(profile, i)->info, XP_KIND_OFF_CPU))
			xp_texts_add(lines,
				     "The time off the CPU is left out; 'xprof report' shows it.");
	return lines;
}

void xp_op_samples_warn(const struct xp_op_samples *samples)
{
	g_autoptr(GPtrArray) caveats = xp_op_samples_caveats(samples);

	for (guint i = 0; i < caveats->len; i++)
		xp_op_warn(caveats->pdata[i]);
}
