#include "compat/notes.h"

#include <unistd.h>

#include "libsession/layout.h"

/* The keys are in doc/format.md. One without an event is of the whole recording. */
static char *key_of(const char *field, const char *event)
{
	return g_strconcat("oprofile.", field, event ? ":" : NULL, event, NULL);
}

static void put(GArray *notes, const char *field, const char *event, const char *value)
{
	g_autofree char *key = key_of(field, event);
	struct xp_note note = { g_intern_string(key), g_intern_string(value ? value : "") };

	g_array_append_val(notes, note);
}

static void put_number(GArray *notes, const char *field, const char *event, uint64_t value)
{
	g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT, value);

	put(notes, field, event, text);
}

static const char *get(GHashTable *notes, const char *field, const char *event,
		       const char *otherwise)
{
	g_autofree char *key = key_of(field, event);
	const char *value = g_hash_table_lookup(notes, key);

	return value && *value ? value : otherwise;
}

static uint64_t get_number(GHashTable *notes, const char *field, const char *event,
			   uint64_t otherwise)
{
	const char *value = get(notes, field, event, NULL);

	return value ? g_ascii_strtoull(value, NULL, 10) : otherwise;
}

void xp_op_setup_put(const struct xp_op_setup *setup, GArray *notes)
{
	put(notes, "cpu", NULL, setup->cpu_title);
	put(notes, "cpu-type", NULL, setup->cpu_type);
	put_number(notes, "mhz", NULL, setup->mhz);
	put_number(notes, "threads", NULL, setup->separate_threads);
	put_number(notes, "cpus", NULL, setup->separate_cpus);
	put(notes, "vmlinux", NULL, setup->vmlinux);
}

void xp_op_setup_get(GHashTable *notes, struct xp_op_setup *setup)
{
	setup->cpu_title = get(notes, "cpu", NULL, setup->cpu_title);
	setup->cpu_type = get(notes, "cpu-type", NULL, setup->cpu_type);
	setup->mhz = get_number(notes, "mhz", NULL, setup->mhz);
	setup->separate_threads = get_number(notes, "threads", NULL, setup->separate_threads);
	setup->separate_cpus = get_number(notes, "cpus", NULL, setup->separate_cpus);
	setup->vmlinux = get(notes, "vmlinux", NULL, setup->vmlinux);
}

void xp_op_label_put(const struct xp_op_label *label, const char *event, GArray *notes)
{
	put(notes, "name", event, label->name);
	put(notes, "asked", event, label->asked);
	put(notes, "text", event, label->text);
	put_number(notes, "mask", event, label->mask);
	put(notes, "mask-text", event, label->mask_text);
}

void xp_op_label_get(GHashTable *notes, const char *event, struct xp_op_label *label)
{
	label->name = get(notes, "name", event, label->name);
	label->asked = get(notes, "asked", event, label->asked);
	label->text = get(notes, "text", event, label->text);
	label->mask = get_number(notes, "mask", event, label->mask);
	label->mask_text = get(notes, "mask-text", event, label->mask_text);
}

char *xp_op_samples_dir(const char *session_dir)
{
	g_autofree char *lock = g_build_filename(session_dir, XP_LOCK_FILE, NULL);

	/* `xprof record` has no such level. */
	return g_build_filename(session_dir, access(lock, F_OK) ? XP_SAMPLES_DIR : NULL, NULL);
}
