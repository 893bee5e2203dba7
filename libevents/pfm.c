#include "libevents/pfm.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>
#include <stdlib.h>
#include <string.h>

#include "libevents/word.h"

#define LIBRARY "libpfm.so.4"
#define ALL_CPUS "LIBPFM_ENCODE_INACTIVE"

/* The library only reads its tables once it has started, so threads may share it. */
static struct {
	__typeof__(pfm_initialize) *initialize;
	__typeof__(pfm_strerror) *strerror;
	__typeof__(pfm_find_event) *find_event;
	__typeof__(pfm_get_pmu_info) *get_pmu_info;
	__typeof__(pfm_get_event_next) *get_event_next;
	__typeof__(pfm_get_event_info) *get_event_info;
	__typeof__(pfm_get_event_attr_info) *get_event_attr_info;
	__typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
} pfm;

#define FIND(function) (pfm.function = dlsym(library, "pfm_" #function))

static void *start(void *unused)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);
	bool was_set = getenv(ALL_CPUS);
	int result;

	if (!library || !FIND(initialize) || !FIND(strerror) || !FIND(find_event) ||
	    !FIND(get_pmu_info) || !FIND(get_event_next) || !FIND(get_event_info) ||
	    !FIND(get_event_attr_info) || !FIND(get_os_event_encoding))
		return unused;
	/* Its only switch for the tables of other CPUs. */
	setenv(ALL_CPUS, "1", 0);
	result = pfm.initialize();
	if (!was_set)
		unsetenv(ALL_CPUS);
	return result ? unused : library;
}

static bool started(void)
{
	static GOnce once = G_ONCE_INIT;

	return g_once(&once, start, NULL);
}

/* Steps *id to the next core PMU. A newer library may have more than its header. */
static bool next_core(int *id, pfm_pmu_info_t *info)
{
	while (started() && ++*id < 2 * PFM_PMU_MAX) {
		*info = (pfm_pmu_info_t){ .size = sizeof(*info) };
		if (!pfm.get_pmu_info(*id, info) && info->type == PFM_PMU_TYPE_CORE)
			return true;
	}
	return false;
}

struct xp_pfm_core xp_pfm_core(const char *pmu)
{
	pfm_pmu_info_t info;

	for (int id = 0; next_core(&id, &info);) {
		int counters = MAX(info.num_cntrs, 0) + MAX(info.num_fixed_cntrs, 0);

		if (pmu ? xp_word_is(pmu, info.name) : info.is_present && info.is_dfl)
			return (struct xp_pfm_core){ info.name, info.desc, (unsigned)counters };
	}
	return (struct xp_pfm_core){ 0 };
}

static struct xp_named_event describe(int index, GArray *masks)
{
	pfm_event_info_t info = { .size = sizeof(info), .name = "", .desc = "" };

	pfm.get_event_info(index, PFM_OS_PERF_EVENT, &info);
	g_array_set_size(masks, 0);
	for (int i = 0; i < info.nattrs; i++) {
		pfm_event_attr_info_t attr = { .size = sizeof(attr) };

		if (!pfm.get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &attr) &&
		    attr.type == PFM_ATTR_UMASK)
			g_array_append_vals(masks,
					    &(struct xp_unit_mask){ attr.name,
								    attr.desc ? attr.desc : "", 0,
								    attr.is_dfl },
					    1);
	}
	return (struct xp_named_event){ info.name, info.desc ? info.desc : "", .masks = masks };
}

static int refuse_masks(const char *text, int cause, const struct xp_named_event *event,
			struct xp_error *err)
{
	g_autoptr(GString) masks = g_string_new(NULL);

	for (guint i = 0; i < event->masks->len; i++)
		g_string_append_printf(masks, "%s%s", i ? ", " : "; its unit masks are ",
				       XP_MASK_AT(event, i)->name);
	return xp_refuse(err, XP_BAD_SYNTAX, "event '%s': %s%s", text, pfm.strerror(cause),
			 masks->len ? masks->str : "; it has no unit masks");
}

/* As the library spells it; NULL if the event has no such mask. */
static const char *mask_name(const struct xp_named_event *known, const char *word)
{
	for (guint i = known->masks->len; i-- > 0;)
		if (xp_word_is(word, XP_MASK_AT(known, i)->name))
			return XP_MASK_AT(known, i)->name;
	return NULL;
}

/* With the library's own spelling of the event and of each mask. */
static void spell(const char *text, const struct xp_named_event *known, struct xp_event *event)
{
	const char *name = strstr(text, "::") ? strstr(text, "::") + 2 : text;
	g_auto(GStrv) parts = g_strsplit_set(name, ":.", -1);
	g_autofree char *pmu = g_ascii_strdown(text, name - text);

	g_snprintf(event->name, sizeof(event->name), "%s%s", pmu, known->name);
	for (char **part = parts + 1; *part; part++) {
		const char *mask = mask_name(known, *part);

		g_strlcat(event->name, ":", sizeof(event->name));
		g_strlcat(event->name, mask ? mask : *part, sizeof(event->name));
	}
}

/* It would take our :I, which is no mask of the event, for its own :i. */
static bool has_stray_capital(const char *name, const struct xp_named_event *known)
{
	g_auto(GStrv) parts = g_strsplit(name, ":", -1);

	for (char **part = parts + 1; *part; part++)
		if (g_ascii_isupper(**part) && !(*part)[1] && !mask_name(known, *part))
			return true;
	return false;
}

static void take_attr(const struct perf_event_attr *made, const char *text, struct xp_event *event)
{
	struct perf_event_attr *attr = &event->attr;

	attr->type = made->type;
	attr->config = made->config;
	attr->config1 = made->config1;
	attr->config2 = made->config2;
	attr->precise_ip = made->precise_ip;
	attr->freq = made->freq;
	attr->sample_period = made->sample_period;
	attr->pinned = made->pinned;
	attr->exclusive = made->exclusive;
	attr->exclude_user = made->exclude_user;
	attr->exclude_kernel = made->exclude_kernel;
	event->modes_chosen = made->exclude_user || made->exclude_kernel;
	/* Unasked, it leaves guests out. */
	if (strcasestr(text, ":mg") || strcasestr(text, ":mh")) {
		event->guests_chosen = true;
		attr->exclude_host = made->exclude_host;
		attr->exclude_guest = made->exclude_guest;
	}
}

static int encode(const char *pmu, const char *text, struct xp_event *event, struct xp_error *err)
{
	g_autofree char *full = pmu && !strstr(text, "::") ? g_strconcat(pmu, "::", text, NULL) :
							     g_strdup(text);
	const char *name = strstr(full, "::") ? strstr(full, "::") + 2 : full;
	g_autofree char *bare = g_strndup(full, (size_t)(name - full) + strcspn(name, ":."));
	g_autoptr(GArray) masks = g_array_new(FALSE, FALSE, sizeof(struct xp_unit_mask));
	struct xp_event made = { 0 };
	pfm_perf_encode_arg_t arg = { .attr = &made.attr, .size = sizeof(arg) };
	/* It would stop at a comma, and ignore the rest. */
	int index = started() && !strchr(text, ',') ? pfm.find_event(bare) : -1, result;
	struct xp_named_event known;

	if (index < 0)
		return XP_UNKNOWN_NAME;
	known = describe(index, masks);
	result = pfm.get_os_event_encoding(full, PFM_PLM0 | PFM_PLM3 | PFM_PLMH,
					   PFM_OS_PERF_EVENT_EXT, &arg);
	if (result == PFM_ERR_NOTFOUND || result == PFM_ERR_NOTSUPP)
		return xp_refuse(err, XP_NO_PMU, "this kernel has no PMU for %s", text);
	if (result || has_stray_capital(name, &known))
		return refuse_masks(text, result ? result : PFM_ERR_ATTR, &known, err);
	if (made.attr.exclude_user && made.attr.exclude_kernel)
		return xp_refuse(err, XP_BAD_SYNTAX,
				 "'%s' counts neither in kernel mode nor in user mode", text);
	spell(text, &known, event);
	take_attr(&made.attr, text, event);
	return 0;
}

int xp_pfm_encode(const char *pmu, const char *text, struct xp_event *event, struct xp_error *err)
{
	g_autofree char *underscored = g_strdelimit(g_strdup(text), "-", '_');
	int result = encode(pmu, text, event, err);

	return result && strchr(text, '-') && !encode(pmu, underscored, event, NULL) ? 0 : result;
}

void xp_pfm_each(const char *pmu, xp_pfm_visitor *visit, void *user)
{
	g_autoptr(GArray) masks = g_array_new(FALSE, FALSE, sizeof(struct xp_unit_mask));
	pfm_pmu_info_t info;

	for (int id = 0; next_core(&id, &info);) {
		if (pmu ? strcmp(pmu, info.name) != 0 : !info.is_present)
			continue;
		for (int index = info.first_event; index >= 0; index = pfm.get_event_next(index)) {
			struct xp_named_event event = describe(index, masks);

			visit(user, &event);
		}
	}
}

void xp_pfm_owners(const char *event, GPtrArray *owners)
{
	pfm_pmu_info_t info;

	for (int id = 0; next_core(&id, &info);) {
		g_autofree char *full = g_strconcat(info.name, "::", event, NULL);

		if (!strchr(event, ',') && pfm.find_event(full) >= 0)
			g_ptr_array_add(owners, (char *)info.name);
	}
}
