#include "libperf/data/manifest.h"

#include "libperf/data/tracing.h"

enum {
	FLAGS_AT = 40, /* in an attr */
	BUILD_ID_BYTES = 20,
	MISC_BUILD_ID_SIZE = 1 << 15,
	TYPE_NAME_BYTES = 64,
	UPDATE_NAME = 2,
	CLOCK_VERSION = 1,
};

static GHashTable *table_by_number(void)
{
	return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
}

static void put(GHashTable *table, uint64_t number, const void *value)
{
	g_hash_table_insert(table, g_memdup2(&number, sizeof(number)), (void *)value);
}

static const void *get(GHashTable *table, uint64_t number)
{
	return g_hash_table_lookup(table, &number);
}

void xp_manifest_init(struct xp_manifest *manifest)
{
	*manifest = (struct xp_manifest){
		.events = g_ptr_array_new_with_free_func(g_free),
		.command = g_ptr_array_new(),
		.strings = g_string_chunk_new(1 << 10),
		.event_of_id = table_by_number(),
		.build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						   (GDestroyNotify)g_bytes_unref),
		.name_of_id = table_by_number(),
		.name_of_index = table_by_number(),
		.name_of_tracepoint = table_by_number(),
	};
}

void xp_manifest_clear(struct xp_manifest *manifest)
{
	g_ptr_array_unref(manifest->events);
	g_ptr_array_unref(manifest->command);
	g_string_chunk_free(manifest->strings);
	g_hash_table_unref(manifest->event_of_id);
	g_hash_table_unref(manifest->build_ids);
	g_hash_table_unref(manifest->name_of_id);
	g_hash_table_unref(manifest->name_of_index);
	g_hash_table_unref(manifest->name_of_tracepoint);
}

/* Only the fields that are used. */
static void swap_attr(struct perf_event_attr *attr)
{
	__u64 *wide[] = {
		&attr->config,		&attr->sample_period,	   &attr->sample_type,
		&attr->read_format,	&attr->branch_sample_type, &attr->sample_regs_user,
		&attr->sample_regs_intr
	};
	uint8_t *flags = (uint8_t *)attr + FLAGS_AT;

	for (size_t i = 0; i < G_N_ELEMENTS(wide); i++)
		*wide[i] = __builtin_bswap64(*wide[i]);
	attr->type = __builtin_bswap32(attr->type);
	attr->sample_stack_user = __builtin_bswap32(attr->sample_stack_user);
	attr->clockid = (int32_t)__builtin_bswap32((uint32_t)attr->clockid);
	attr->sample_max_stack = __builtin_bswap16(attr->sample_max_stack);
	/* Bit fields fill the same bytes in either order, but each from its other end. */
	for (size_t i = 0; i < sizeof(uint64_t); i++) {
		unsigned mirrored = 0;

		for (unsigned bit = 0; bit < 8; bit++)
			mirrored |= (flags[i] >> bit & 1) << (7 - bit);
		flags[i] = (uint8_t)mirrored;
	}
	attr->precise_ip = (attr->precise_ip >> 1 | attr->precise_ip << 1) & 3;
}

bool xp_manifest_add_event(struct xp_manifest *manifest, struct xp_cursor attr,
			   struct xp_cursor ids)
{
	size_t size = xp_cursor_left(&attr), count = xp_cursor_left(&ids) / sizeof(uint64_t);
	struct xp_data_event *event;

	manifest->overfull = manifest->events->len == XP_MAX_DATA_EVENTS ||
			     count > XP_MAX_DATA_IDS - manifest->id_count;
	if (size < PERF_ATTR_SIZE_VER0 || manifest->overfull)
		return false;
	event = g_new0(struct xp_data_event, 1);
	memcpy(&event->attr, attr.at, MIN(size, sizeof(event->attr)));
	if (xp_manifest_is_swapped(manifest))
		swap_attr(&event->attr);
	manifest->has_bpf_output |= xp_data_event_is_bpf_output(event);
	event->index = manifest->events->len;
	g_ptr_array_add(manifest->events, event);
	manifest->id_count += count;
	for (size_t i = 0; i < count; i++) {
		uint64_t id = xp_manifest_number(manifest, &ids, 8);

		event->first_id = i ? event->first_id : id;
		put(manifest->event_of_id, id, event);
	}
	return true;
}

int xp_manifest_refuse_events(const struct xp_manifest *manifest, const char *otherwise,
			      struct xp_error *err)
{
	if (!manifest->overfull)
		return xp_refuse(err, -EBADMSG, "%s", otherwise);
	return xp_refuse(err, -EBADMSG, "it has more than %d events or %d counters",
			 XP_MAX_DATA_EVENTS, XP_MAX_DATA_IDS);
}

/* Text that is padded with NULs to `size`, or fills it. NULL if there is none. */
static const char *take_padded(struct xp_manifest *manifest, struct xp_cursor *cur, uint64_t size)
{
	const char *text = xp_cursor_take(cur, size);
	size_t length = text ? strnlen(text, size) : 0;

	return length ? g_string_chunk_insert_len(manifest->strings, text, (gssize)length) : NULL;
}

static const char *take_text(struct xp_manifest *manifest, struct xp_cursor *cur)
{
	return take_padded(manifest, cur, xp_manifest_number(manifest, cur, 4));
}

static void read_command(struct xp_manifest *manifest, struct xp_cursor *cur)
{
	g_ptr_array_set_size(manifest->command, 0);
	for (uint64_t left = xp_manifest_number(manifest, cur, 4); left && !cur->failed; left--) {
		const char *word = take_text(manifest, cur);

		if (!cur->failed)
			g_ptr_array_add(manifest->command, (char *)(word ? word : ""));
	}
}

static void read_event_names(struct xp_manifest *manifest, struct xp_cursor *cur)
{
	uint64_t count = xp_manifest_number(manifest, cur, 4);
	uint64_t attr_size = xp_manifest_number(manifest, cur, 4);

	for (uint64_t i = 0; i < MIN(count, XP_MAX_DATA_EVENTS) && !cur->failed; i++) {
		struct xp_cursor ids;
		uint64_t id_count;
		const char *name;

		xp_cursor_take(cur, attr_size);
		id_count = xp_manifest_number(manifest, cur, 4);
		name = take_text(manifest, cur);
		ids = *cur;
		xp_cursor_take(cur, id_count * 8);
		if (cur->failed)
			break;
		if (id_count)
			put(manifest->name_of_id, xp_manifest_number(manifest, &ids, 8), name);
		put(manifest->name_of_index, i, name);
	}
}

static void name_tracepoint(void *user, uint64_t config, const char *name)
{
	struct xp_manifest *manifest = user;

	put(manifest->name_of_tracepoint, config, g_string_chunk_insert(manifest->strings, name));
}

static void read_clock(struct xp_manifest *manifest, struct xp_cursor *cur)
{
	uint64_t version = xp_manifest_number(manifest, cur, 4), unix_ns;

	xp_cursor_u32(cur); /* which clock */
	unix_ns = xp_manifest_number(manifest, cur, 8);
	manifest->clock_ns = xp_manifest_number(manifest, cur, 8);
	manifest->clock_unix_ns = version == CLOCK_VERSION && !cur->failed ? unix_ns : 0;
}

bool xp_manifest_reads_feature(uint64_t feature)
{
	const uint64_t read = 1 << XP_FEATURE_TRACING_DATA | 1 << XP_FEATURE_BUILD_IDS |
			      1 << XP_FEATURE_HOST | 1 << XP_FEATURE_RELEASE |
			      1 << XP_FEATURE_MACHINE | 1 << XP_FEATURE_COMMAND |
			      1 << XP_FEATURE_EVENT_NAMES | 1 << XP_FEATURE_SAMPLE_TIMES |
			      1 << XP_FEATURE_CLOCK;

	return feature < 64 && (read >> feature & 1);
}

bool xp_manifest_add_feature(struct xp_manifest *manifest, uint64_t feature, struct xp_cursor cur)
{
	/* perf writes nothing for a fact that it could not find out. */
	if (!xp_cursor_left(&cur))
		return true;
	switch (feature) {
	case XP_FEATURE_TRACING_DATA:
		return xp_tracing_names(cur, name_tracepoint, manifest);
	case XP_FEATURE_BUILD_IDS:
		while (xp_cursor_left(&cur))
			if (!xp_manifest_add_build_id(manifest, &cur))
				return false;
		break;
	case XP_FEATURE_HOST:
		manifest->host = take_text(manifest, &cur);
		break;
	case XP_FEATURE_RELEASE:
		manifest->release = take_text(manifest, &cur);
		break;
	case XP_FEATURE_MACHINE:
		manifest->machine = take_text(manifest, &cur);
		if (manifest->machine && !g_str_is_ascii(manifest->machine))
			manifest->machine = "[damaged]";
		break;
	case XP_FEATURE_COMMAND:
		read_command(manifest, &cur);
		break;
	case XP_FEATURE_EVENT_NAMES:
		read_event_names(manifest, &cur);
		break;
	case XP_FEATURE_SAMPLE_TIMES:
		xp_cursor_u64(&cur); /* the first */
		manifest->last_sample_ns = xp_manifest_number(manifest, &cur, 8);
		break;
	case XP_FEATURE_CLOCK:
		read_clock(manifest, &cur);
		break;
	default:
		break;
	}
	return !cur.failed;
}

bool xp_manifest_add_event_types(struct xp_manifest *manifest, struct xp_cursor cur)
{
	while (xp_cursor_left(&cur)) {
		uint64_t config = xp_manifest_number(manifest, &cur, 8);

		/* A pipe has one in each record, and cuts its padding short. */
		put(manifest->name_of_tracepoint, config,
		    take_padded(manifest, &cur, MIN(TYPE_NAME_BYTES, xp_cursor_left(&cur))));
	}
	return !cur.failed;
}

bool xp_manifest_update_event(struct xp_manifest *manifest, struct xp_cursor cur)
{
	uint64_t what = xp_manifest_number(manifest, &cur, 8);
	const struct xp_data_event *event =
		xp_manifest_event(manifest, xp_manifest_number(manifest, &cur, 8));

	if (event && what == UPDATE_NAME && xp_cursor_left(&cur))
		put(manifest->name_of_id, event->first_id,
		    take_padded(manifest, &cur, xp_cursor_left(&cur)));
	return !cur.failed;
}

/* Before Linux 5.11 perf did not give the size, and padded a short ID with zeros. */
static size_t unpadded_size(const uint8_t *id)
{
	size_t size = BUILD_ID_BYTES;

	while (size && !memcmp(id + size - 4, "\0\0\0", 4))
		size -= 4;
	return size;
}

static void note_build_id(struct xp_manifest *manifest, const char *path, const uint8_t *id,
			  size_t size)
{
	GBytes *known = xp_manifest_build_id(manifest, path);
	g_autoptr(GBytes) given = g_bytes_new(id, size);

	/* Containers can have different files under one path. */
	g_hash_table_insert(manifest->build_ids, g_strdup(path),
			    known && !g_bytes_equal(known, given) ? g_bytes_new(NULL, 0) :
								    g_steal_pointer(&given));
}

const char *xp_manifest_add_build_id(struct xp_manifest *manifest, struct xp_cursor *cur)
{
	struct xp_cursor record = *cur;
	uint64_t misc, mode, size;
	const uint8_t *id;
	const char *path;

	xp_cursor_u32(&record); /* the type */
	misc = xp_manifest_number(manifest, &record, 2);
	xp_cursor_take(cur, xp_manifest_number(manifest, &record, 2));
	if (cur->failed || cur->at < record.at)
		return NULL;
	record.end = cur->at;
	xp_cursor_u32(&record); /* the pid of a guest */
	id = xp_cursor_take(&record, BUILD_ID_BYTES);
	size = xp_cursor_u8(&record);
	xp_cursor_take(&record, 3);
	path = xp_cursor_string(&record);
	if (record.failed || !id)
		return NULL;
	size = misc & MISC_BUILD_ID_SIZE ? MIN(size, BUILD_ID_BYTES) : unpadded_size(id);
	mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
	if (size && mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER)
		note_build_id(manifest, path, id, size);
	return path;
}

const struct xp_data_event *xp_manifest_event(const struct xp_manifest *manifest, uint64_t id)
{
	return get(manifest->event_of_id, id);
}

const char *xp_manifest_event_name(const struct xp_manifest *manifest,
				   const struct xp_data_event *event)
{
	const char *name = get(manifest->name_of_id, event->first_id);

	if (!name)
		name = get(manifest->name_of_index, event->index);
	if (!name && event->attr.type == PERF_TYPE_TRACEPOINT)
		name = get(manifest->name_of_tracepoint, event->attr.config);
	return name;
}

GBytes *xp_manifest_build_id(const struct xp_manifest *manifest, const char *path)
{
	return g_hash_table_lookup(manifest->build_ids, path);
}
