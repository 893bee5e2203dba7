#include "compat/reports/naming.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "libbase/text.h"
#include "libevents/names.h"
#include "report/model/spelling.h"

enum {
	PAGE_MASK = 0xfff,
	COMMAND_LENGTH = 15
};

/* The generated code of one process. A session keeps no mappings, so it spans what was sampled. */
struct anonymous {
	uint64_t low, high;
	const char *name;
};

static const char *G_GNUC_PRINTF(2, 3)
	keep(const struct xp_op_naming *naming, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	return g_string_chunk_insert_const(naming->profile->strings, text);
}

static const char *generic_text(const char *name)
{
	g_autoptr(xp_catalog_t) catalog = NULL;
	g_autofree char *plain = g_strndup(name, strcspn(name, ":"));
	const struct xp_named_event *event = xp_catalog_open(NULL, 0, &catalog, NULL) ?
						     NULL :
						     xp_name_generic(catalog, plain);

	return g_intern_string(event ? event->description : "no description");
}

static struct xp_op_named_event name_event(const struct xp_op_naming *naming,
					   const struct xp_profile_event *stored)
{
	const struct xp_event_info *info = &stored->info;
	const struct xp_sum *all = &stored->grand_total.all;
	struct xp_op_named_event event = {
		.label = { .name = info->name, .mask_text = "No unit mask" }, .count = info->period
	};
	struct xp_op_label *label = &event.label;
	g_autofree char *xml_name = NULL;

	xp_op_label_get(naming->profile->notes, info->name, label);
	if (!label->asked && (info->flags & XP_EVENT_REPLACES_CYCLES))
		label->asked = "cycles";
	label->text = keep(naming, "%s%s%s%s",
			   label->text ? label->text : generic_text(label->name),
			   label->asked ? "; for want of a PMU, in place of " : "",
			   label->asked ? label->asked : "",
			   info->flags & XP_EVENT_NO_KERNEL ? "; user mode only" :
			   info->flags & XP_EVENT_NO_USER   ? "; kernel mode only" :
							      "");
	/* At a fixed frequency, a sample stands for this many on average. */
	if (!event.count && all->count)
		event.count = (uint64_t)llround(fabs((double)all->weight) / (double)all->count);
	xml_name = g_strcanon(g_strdup(label->name), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ":-._",
			      '_');
	event.xml_name = keep(naming, "%s%s", g_ascii_isalpha(*xml_name) ? "" : "_", xml_name);
	return event;
}

static const char *kernel_name(const struct xp_op_naming *naming,
			       const struct xp_profile_image *image)
{
	return keep(naming, "%s",
		    naming->setup.vmlinux ? naming->setup.vmlinux :
		    *image->info.problem  ? "/no-vmlinux" :
					    "/proc/kallsyms");
}

static const char *name_image(const struct xp_op_naming *naming,
			      const struct xp_profile_image *image)
{
	const char *path = image->info.path;

	if (image->info.kind == XP_IMAGE_KERNEL)
		return kernel_name(naming, image);
	if (image->info.kind == XP_IMAGE_MODULE && *path == '[')
		return keep(naming, "/%.*s", (int)strcspn(path + 1, "]"), path + 1);
	return image->info.kind == XP_IMAGE_ANONYMOUS ? NULL : keep(naming, "%s", path);
}

static struct anonymous *anonymous_of(struct xp_op_naming *naming, uint32_t place, uint32_t context)
{
	void *pid = GSIZE_TO_POINTER(XP_CONTEXT(naming->selection, context)->pid);
	struct anonymous *code = g_hash_table_lookup(naming->anonymous, pid);
	uint64_t address = XP_PLACE(naming->selection, place)->offset;

	if (!code) {
		code = g_memdup2(&(struct anonymous){ .low = address, .high = address },
				 sizeof(*code));
		g_hash_table_insert(naming->anonymous, pid, code);
	}
	code->low = MIN(code->low, address);
	code->high = MAX(code->high, address);
	return code;
}

/*
 * A process that is sampled within exec has its new name and no program yet. One that never has a
 * program, and runs only in the kernel, is a thread of the kernel's.
 */
static void name_apps(struct xp_op_naming *naming)
{
	const struct xp_selection *selection = naming->selection;
	g_autoptr(GHashTable)
		programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autofree bool *in_user_mode = g_new0(bool, selection->contexts->len);
	const char *kernel = NULL;

	for (guint i = 0; i < selection->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(selection, i);
		uint32_t image = XP_PLACE(selection, stack->place)->image;

		in_user_mode[stack->context] |= !xp_image_is_kernel(XP_IMAGE(selection, image));
		if (XP_IMAGE(selection, image)->info.kind == XP_IMAGE_KERNEL)
			kernel = naming->images[image];
		if (!naming->images[image] && !XP_IMAGE(selection, image)->symbols)
			anonymous_of(naming, stack->place, stack->context);
	}
	for (int pass = 0; pass < 2; pass++) {
		for (guint i = 0; i < selection->contexts->len; i++) {
			const struct xp_context_info *context = XP_CONTEXT(selection, i);
			g_autofree char *key = g_strdup_printf("%" PRIu64 " %" PRIu64 " %s",
							       context->pid, context->birth,
							       context->command);
			const char *app = *context->program ? context->program :
							      g_hash_table_lookup(programs, key);

			if (!pass && app)
				g_hash_table_insert(programs, g_steal_pointer(&key), (char *)app);
			if (!app && kernel && !in_user_mode[i] && g_hash_table_size(programs))
				app = kernel;
			naming->apps[i] = keep(naming, "%s", app ? app : context->command);
		}
	}
}

/* A session from before programs were stored has their commands alone. */
static void match_commands(struct xp_op_naming *naming)
{
	const struct xp_selection *selection = naming->selection;

	for (guint i = 0; i < selection->stacks->len; i++) {
		const struct xp_stack *stack = XP_STACK(selection, i);
		uint32_t index = XP_PLACE(selection, stack->place)->image;
		const char *command = XP_CONTEXT(selection, stack->context)->command;

		if (g_str_equal(naming->apps[stack->context], command) &&
		    XP_IMAGE(selection, index)->info.kind == XP_IMAGE_FILE &&
		    !strncmp(xp_image_base_name(XP_IMAGE(selection, index)), command,
			     COMMAND_LENGTH))
			naming->apps[stack->context] = naming->images[index];
	}
}

void xp_op_naming_init(struct xp_op_naming *naming, struct xp_profile *profile,
		       const struct xp_selection *selection, enum xp_op_demangle demangle)
{
	const char *machine = profile->runs->len ? XP_RUN(profile, 0)->machine : "";

	*naming = (struct xp_op_naming){
		.profile = profile,
		.selection = selection,
		.setup = { .cpu_title = *machine ? machine : "unknown",
			   .cpu_type = *machine ? machine : "unknown" },
		.events = g_new0(struct xp_op_named_event, profile->events->len),
		.apps = g_new0(const char *, selection->contexts->len),
		.images = g_new0(const char *, selection->images->len),
		.anonymous = g_hash_table_new(NULL, NULL),
		.symbols = g_ptr_array_new(),
		.demangle = demangle,
	};
	xp_op_setup_get(profile->notes, &naming->setup);
	for (guint i = 0; i < profile->events->len; i++)
		naming->events[i] = name_event(naming, XP_EVENT(profile, i));
	for (guint i = 0; i < selection->images->len; i++)
		naming->images[i] = name_image(naming, XP_IMAGE(selection, i));
	name_apps(naming);
	match_commands(naming);
}

const char *xp_op_image_name(struct xp_op_naming *naming, uint32_t place, uint32_t context)
{
	uint32_t image = XP_PLACE(naming->selection, place)->image;
	uint64_t pid = XP_CONTEXT(naming->selection, context)->pid;
	struct anonymous *code;

	if (naming->images[image])
		return naming->images[image];
	if (XP_IMAGE(naming->selection, image)->symbols)
		return keep(naming, "%" PRIu64 ".jo", pid);
	code = anonymous_of(naming, place, context);
	if (!code->name)
		code->name = keep(naming,
				  "anon (tgid:%" PRIu64 " range:0x%" PRIx64 "-0x%" PRIx64 ")", pid,
				  code->low & ~(uint64_t)PAGE_MASK, code->high | PAGE_MASK);
	return code->name;
}

/* Leaves out the default arguments of the C++ library's templates, and its namespace. */
static char *simplify(const char *name)
{
	static const char *const rules[][2] = {
		{ "(?:, std::(?:allocator|char_traits|less|hash|equal_to|default_delete)(<(?:[^<>]++|(?1))*>))+ ?(?=>)",
		  "" },
		{ "\\bstd::(?:__cxx11::|__1::)?", "" },
		{ "\\bbasic_(\\w*(?:string|stream|buf)\\w*)<char>(?: (?=>))?", "\\1" },
	};
	static GRegex *compiled[G_N_ELEMENTS(rules)];
	char *text = g_strdup(name);

	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
		char *simpler;

		if (!compiled[i])
			compiled[i] = g_regex_new(rules[i][0], G_REGEX_RAW, 0, NULL);
		simpler = g_regex_replace(compiled[i], text, -1, 0, rules[i][1], 0, NULL);
		g_free(simpler ? text : NULL);
		text = simpler ? simpler : text;
	}
	return text;
}

const char *xp_op_symbol_name(struct xp_op_naming *naming, uint32_t function)
{
	const char *name = function == XP_NONE ?
				   XP_OP_NO_SYMBOLS :
				   xp_function_name(XP_FUNCTION(naming->selection, function));
	g_autofree char *simple = NULL;

	if (function == XP_NONE || naming->demangle != XP_OP_DEMANGLE_SMART)
		return name;
	g_ptr_array_set_size(naming->symbols, (int)naming->selection->functions->len);
	if (!naming->symbols->pdata[function])
		naming->symbols->pdata[function] = (char *)keep(naming, "%s",
								simple = simplify(name));
	return naming->symbols->pdata[function];
}

void xp_op_put_line(FILE *out, const char *format, ...)
{
	g_autofree char *line = NULL;
	va_list args;

	va_start(args, format);
	line = xp_text_vprintable(format, args);
	va_end(args);
	fprintf(out, "%s\n", line);
}
