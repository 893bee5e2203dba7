#include "compat/events/spec.h"

#include <inttypes.h>
#include <string.h>

#include "compat/usage.h"
#include "libevents/word.h"

enum {
	CALLGRAPH_FACTOR = 15,
	ECLIPSE_FIELDS = 5
};

/* Each is "" if it was left out. */
struct fields {
	const char *name, *count, *mask, *mask_name, *kernel, *user;
	bool from_eclipse;
};

static void spec_free(void *data)
{
	struct xp_op_spec *spec = data;

	xp_op_event_free(spec->event);
	g_free(spec->asked);
	g_free(spec->code);
	g_free(spec->full_code);
	g_free(spec);
}

static const char *next_field(char ***at)
{
	return **at ? g_strstrip(*(*at)++) : "";
}

/* Returns false if there are too many. */
static bool split(char **parts, unsigned flags, struct fields *fields)
{
	guint count = g_strv_length(parts);

	fields->name = next_field(&parts);
	fields->count = count >= ECLIPSE_FIELDS || !(flags & XP_OP_NO_COUNT) ? next_field(&parts) :
									       "";
	fields->mask = next_field(&parts);
	fields->mask_name = count > ECLIPSE_FIELDS ? next_field(&parts) : "";
	fields->kernel = next_field(&parts);
	fields->user = next_field(&parts);
	fields->from_eclipse = count >= ECLIPSE_FIELDS &&
			       !fields->mask[strspn(fields->mask, G_CSET_DIGITS)];
	/* The extra field is a name, and stands after a number. */
	return !*parts && (count <= ECLIPSE_FIELDS ||
			   (fields->from_eclipse && strcmp(fields->mask_name, "0") != 0 &&
			    strcmp(fields->mask_name, "1") != 0));
}

static int read_count(struct xp_op_spec *spec, const struct fields *fields, unsigned flags,
		      struct xp_error *err)
{
	uint64_t least = (uint64_t)spec->event->min_count *
			 (flags & XP_OP_CALLGRAPH ? CALLGRAPH_FACTOR : 1);

	if (*fields->count && !xp_op_read_number(fields->count, &spec->count))
		return xp_refuse(err, -EINVAL,
				 "the count of %s must be a number, such as 100000, not '%s'",
				 fields->name, fields->count);
	if (flags & (XP_OP_NO_COUNT | XP_OP_LOOK_ONLY))
		return 0;
	if (!*fields->count)
		return xp_refuse(err, -EINVAL,
				 "%s needs a count of events for each sample, as in %s:%d",
				 fields->name, fields->name, XP_OP_DEFAULT_COUNT);
	if (spec->count >= least)
		return 0;
	return xp_refuse(err, -EINVAL,
			 "the count %" PRIu64 " of %s is below the minimum%s, %" PRIu64,
			 spec->count, fields->name,
			 flags & XP_OP_CALLGRAPH ? " for call graphs" : "", least);
}

static int read_modes(struct xp_op_spec *spec, const struct fields *fields, struct xp_error *err)
{
	uint64_t kernel = 1, user = 1;

	if ((*fields->kernel && !xp_op_read_number(fields->kernel, &kernel)) ||
	    (*fields->user && !xp_op_read_number(fields->user, &user)) || kernel > 1 || user > 1)
		return xp_refuse(err, -EINVAL, "the kernel and user fields of %s must be 0 or 1",
				 fields->name);
	if (!kernel && !user)
		return xp_refuse(err, -EINVAL,
				 "%s would count neither in kernel mode nor in user mode",
				 fields->name);
	spec->kernel = kernel;
	spec->user = user;
	spec->modes = !kernel ? "u" : !user ? "k" : "";
	spec->modes_given = *fields->kernel || *fields->user;
	return 0;
}

static const struct xp_op_mask *mask_named(const struct xp_op_event *event, const char *name)
{
	for (guint i = 0; i < event->masks->len; i++) {
		const struct xp_op_mask *mask = event->masks->pdata[i];

		if (mask->name && xp_word_is(mask->name, name))
			return mask;
	}
	return NULL;
}

/* Of several: the default, or else the first with no other bits, or else the first. */
static const struct xp_op_mask *mask_numbered(const struct xp_op_event *event, uint64_t number)
{
	const struct xp_op_mask *best = NULL;

	for (guint i = 0; i < event->masks->len; i++) {
		const struct xp_op_mask *mask = event->masks->pdata[i];

		if (mask->number == number && mask == event->default_mask)
			return mask;
		if (mask->number == number && (!best || (best->extra && !mask->extra)))
			best = mask;
	}
	return best;
}

/* Names the masks; with `like`, only those that have its number. Free it with g_free(). */
static char *name_masks(const struct xp_op_event *event, const struct xp_op_mask *like)
{
	GString *names = g_string_new(NULL);

	for (guint i = 0; i < event->masks->len; i++) {
		const struct xp_op_mask *mask = event->masks->pdata[i];

		if (mask->name && (!like || mask->number == like->number))
			g_string_append_printf(names, "%s%s (0x%02x)", names->len ? ", " : "",
					       mask->name, mask->number);
	}
	return g_string_free(names, FALSE);
}

static int refuse_mask(const struct xp_op_event *event, const struct fields *fields,
		       struct xp_error *err)
{
	g_autofree char *names = name_masks(event, NULL);
	uint64_t number;
	bool like_count = !*fields->count && xp_op_read_number(fields->mask, &number) &&
			  number > 0xff;

	return xp_refuse(err, -EINVAL, "invalid unit mask '%s' for %s%s; %s has %s", fields->mask,
			 fields->name, like_count ? " (for counting, a spec has no count)" : "",
			 event->name, *names ? names : "no unit masks");
}

/* The masks with which some CPU's name for cycles means just that. */
static bool means_all_cycles(const struct fields *fields)
{
	static char *const names[] = { "thread", "thread_p", "core_p", "running", NULL };
	uint64_t number;

	return xp_word_in(names, fields->mask) ||
	       (xp_word_is(fields->name, "GLOBAL_POWER_EVENTS") &&
		xp_op_read_number(fields->mask, &number) && number == 1);
}

static int read_mask_number(const struct xp_op_cpu *cpu, struct xp_op_spec *spec,
			    const struct fields *fields, uint64_t number, struct xp_error *err)
{
	const struct xp_op_event *event = spec->event;
	const struct xp_op_mask *named = mask_named(event, fields->mask_name);
	g_autofree char *names = NULL;

	if (named && named->number == number) {
		spec->listed = named;
		spec->mask_by_name = true;
		return 0;
	}
	spec->listed = mask_numbered(event, number);
	if (!number && (!spec->listed || spec->listed == event->default_mask)) {
		spec->listed = event->default_mask;
		return 0;
	}
	if (!spec->listed) {
		spec->code = xp_op_event_combine(cpu, event, number);
		spec->mask = (uint32_t)number;
		return spec->code ? 0 : refuse_mask(event, fields, err);
	}
	spec->mask_guessed = spec->listed->shared;
	/* Eclipse reads no names of masks, so its users could not mend a refusal. */
	if (!spec->listed->shared || fields->from_eclipse)
		return 0;
	names = name_masks(event, spec->listed);
	return xp_refuse(err, -EINVAL, "the unit mask %s of %s is not unique; name one of %s",
			 fields->mask, fields->name, names);
}

static int read_mask(const struct xp_op_cpu *cpu, struct xp_op_spec *spec,
		     const struct fields *fields, struct xp_error *err)
{
	const struct xp_op_event *event = spec->event;
	uint64_t number;
	int result = 0;

	spec->mask_given = *fields->mask;
	if (!spec->mask_given || (event->stands_in && means_all_cycles(fields))) {
		spec->listed = event->default_mask;
	} else if (xp_op_read_number(fields->mask, &number)) {
		result = read_mask_number(cpu, spec, fields, number, err);
	} else {
		spec->listed = mask_named(event, fields->mask);
		spec->mask_by_name = true;
		result = spec->listed ? 0 : refuse_mask(event, fields, err);
	}
	if (spec->listed)
		spec->mask = spec->listed->number;
	if (!spec->code)
		spec->code = g_strdup(spec->listed ? spec->listed->code : event->code);
	return result;
}

static int add_spec(const struct xp_op_cpu *cpu, const char *text, unsigned flags, GPtrArray *specs,
		    struct xp_error *err)
{
	g_auto(GStrv) parts = g_strsplit(text, ":", -1);
	struct xp_op_spec *spec;
	struct fields fields;
	int result;

	if (!split(parts, flags, &fields) || !*fields.name)
		return xp_refuse(err, -EINVAL,
				 "'%s' is not of the form NAME%s[:UNITMASK[:KERNEL[:USER]]]", text,
				 flags & XP_OP_NO_COUNT ? "" : ":COUNT");
	spec = g_new0(struct xp_op_spec, 1);
	g_ptr_array_add(specs, spec);
	result = xp_op_event_find(cpu, fields.name, &spec->event, err);
	if (!result)
		result = read_count(spec, &fields, flags, err);
	if (!result)
		result = read_mask(cpu, spec, &fields, err);
	if (!result)
		result = read_modes(spec, &fields, err);
	if (result || (flags & XP_OP_LOOK_ONLY))
		return result;
	spec->asked = spec->event->replaces_cycles ? g_strdup(fields.name) : NULL;
	spec->full_code = g_strjoin(":", spec->code, *spec->modes ? spec->modes : NULL, NULL);
	return xp_op_cpu_admit(cpu, spec->full_code, err);
}

static int add_default(const struct xp_op_cpu *cpu, unsigned flags, GPtrArray *specs,
		       struct xp_error *err)
{
	const char *name = xp_op_event_cycles_name(cpu);
	const char *why = flags & XP_OP_LOOK_ONLY ? NULL : xp_op_cpu_why_no_cycles(cpu);
	g_autofree char *text = g_strdup_printf("%s:%d", why ? "cpu-clock" : name,
						XP_OP_DEFAULT_COUNT);
	int result = add_spec(cpu, text, flags & ~XP_OP_NO_COUNT, specs, err);
	struct xp_op_spec *spec = result ? NULL : specs->pdata[specs->len - 1];

	if (spec && why) {
		spec->asked = g_strdup(name);
		spec->why_clock = why;
	}
	/* Real cycles would come 30,000 times a second, each with a copy of the stack. */
	if (spec && !spec->asked && (flags & XP_OP_CALLGRAPH))
		spec->count *= CALLGRAPH_FACTOR;
	return result;
}

int xp_op_specs_parse(const struct xp_op_cpu *cpu, char *const *lists, unsigned flags,
		      GPtrArray **result, struct xp_error *err)
{
	g_autoptr(GPtrArray) specs = g_ptr_array_new_with_free_func(spec_free);
	g_auto(GStrv) texts = xp_option_split(lists);
	int status = lists ? 0 : add_default(cpu, flags, specs, err);

	if (lists && !*texts)
		return xp_refuse(err, -EINVAL, "no event was named; 'ophelp' lists them");
	if (g_strv_length(texts) > XP_OP_MAX_EVENTS)
		return xp_refuse(err, -E2BIG, "%u events were given, and at most %d are allowed",
				 g_strv_length(texts), XP_OP_MAX_EVENTS);
	for (char **text = texts; *text && !status; text++)
		status = add_spec(cpu, *text, flags, specs, err);
	if (!status)
		*result = g_steal_pointer(&specs);
	return status;
}

void xp_op_specs_announce(const GPtrArray *specs)
{
	for (guint i = 0; i < specs->len; i++) {
		const struct xp_op_spec *spec = specs->pdata[i];

		if (spec->why_clock)
			xp_say("%s; using %s, which counts nanoseconds", spec->why_clock,
			       spec->event->name);
		else if (spec->asked)
			xp_say("no PMU here has %s; using %s, which counts nanoseconds",
			       spec->asked, spec->event->name);
		if (spec->mask_guessed)
			xp_say("several unit masks of %s are 0x%02x; using %s", spec->event->name,
			       spec->mask, spec->listed->name ? spec->listed->name : "the default");
	}
}

const char *xp_op_spec_mask_text(const struct xp_op_spec *spec)
{
	if (spec->listed)
		return spec->listed->text;
	return spec->mask ? "multiple flags" : "No unit mask";
}
