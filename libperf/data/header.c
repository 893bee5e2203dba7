#include "libperf/data/header.h"

#include "libperf/data/stream.h"

#define MAGIC_LITTLE "PERFILE2"
#define MAGIC_BIG "2ELIFREP"

enum {
	MAGIC_BYTES = 8,
	SECTION_BYTES = 16,
	BARE_HEADER_BYTES = 72, /* before there were features */
	HEADER_BYTES = 104,
	FEATURE_BITS = 64, /* the rest of the 256 are unused, and their sections would come last */
	MAX_ATTR_BYTES = 4096,
};

struct section {
	uint64_t offset, size;
};

struct file {
	const struct xp_bytes *bytes;
	struct xp_manifest *manifest;
};

static struct section take_section(const struct file *file, struct xp_cursor *cur)
{
	uint64_t offset = xp_manifest_number(file->manifest, cur, 8);

	return (struct section){ offset, xp_manifest_number(file->manifest, cur, 8) };
}

/* Gives a cursor over *copy, which is the caller's to free. It has failed unless all is there. */
static struct xp_cursor load(const struct file *file, struct section section, void **copy)
{
	struct xp_cursor cur = { .failed = true };
	int64_t got;
	char last;

	if (!section.size)
		return xp_cursor_over("", 0);
	if (section.size > XP_MAX_FEATURE_BYTES || section.offset > INT64_MAX - section.size ||
	    xp_bytes_read(file->bytes, section.offset + section.size - 1, &last, 1) != 1)
		return cur;
	*copy = g_malloc(section.size);
	got = xp_bytes_read(file->bytes, section.offset, *copy, section.size);
	return got == (int64_t)section.size ? xp_cursor_over(*copy, section.size) : cur;
}

static bool read_events(const struct file *file, struct section section, uint64_t entry_size)
{
	g_autofree void *copy = NULL;
	struct xp_cursor table = load(file, section, &copy);

	if (table.failed || entry_size < SECTION_BYTES || entry_size > MAX_ATTR_BYTES)
		return false;
	while (xp_cursor_left(&table)) {
		size_t attr_size = entry_size - SECTION_BYTES;
		const void *attr = xp_cursor_take(&table, attr_size);
		g_autofree void *ids_copy = NULL;
		struct xp_cursor ids = load(file, take_section(file, &table), &ids_copy);

		if (table.failed || ids.failed ||
		    !xp_manifest_add_event(file->manifest, xp_cursor_over(attr, attr_size), ids))
			return false;
	}
	return file->manifest->events->len;
}

static bool read_event_types(const struct file *file, struct section section)
{
	g_autofree void *copy = NULL;
	struct xp_cursor cur = load(file, section, &copy);

	return !cur.failed && xp_manifest_add_event_types(file->manifest, cur);
}

/* They are an array of longs, whose size a big-endian file shows only by having a host name. */
static uint64_t take_feature_bits(const struct file *file, struct xp_cursor *cur)
{
	uint64_t bits = xp_manifest_number(file->manifest, cur, 8);

	if (file->manifest->big_endian && !(bits >> XP_FEATURE_HOST & 1) &&
	    (bits >> (32 + XP_FEATURE_HOST) & 1))
		return bits << 32 | bits >> 32;
	return bits;
}

static bool read_feature(const struct file *file, unsigned feature, uint64_t entry_offset)
{
	g_autofree void *entry_copy = NULL, *copy = NULL;
	struct xp_cursor entry = load(file, (struct section){ entry_offset, SECTION_BYTES },
				      &entry_copy);
	struct xp_cursor cur = load(file, take_section(file, &entry), &copy);

	return !entry.failed && !cur.failed &&
	       xp_manifest_add_feature(file->manifest, feature, cur);
}

/* The records are followed by a table with a section for each feature. */
static bool read_features(const struct file *file, uint64_t bits, uint64_t table_offset)
{
	bool whole = true;

	for (unsigned feature = 0; feature < FEATURE_BITS; feature++) {
		if (!(bits >> feature & 1))
			continue;
		if (xp_manifest_reads_feature(feature))
			whole &= read_feature(file, feature, table_offset);
		table_offset += SECTION_BYTES;
	}
	return whole;
}

static int read_file_form(const struct file *file, uint64_t size, struct xp_data_header *header,
			  struct xp_error *err)
{
	const struct section rest = { XP_PIPE_HEADER_BYTES,
				      MIN(size, HEADER_BYTES) - XP_PIPE_HEADER_BYTES };
	g_autofree void *copy = NULL;
	struct xp_cursor cur = load(file, rest, &copy);
	uint64_t entry_size = xp_manifest_number(file->manifest, &cur, 8), features;
	struct section events = take_section(file, &cur);
	struct section data = take_section(file, &cur);
	struct section types = take_section(file, &cur);

	if (cur.failed)
		return xp_refuse(err, -EBADMSG, "it is cut short within its header");
	if (data.offset < BARE_HEADER_BYTES || data.offset > INT64_MAX ||
	    data.size > INT64_MAX - data.offset)
		return xp_refuse(err, -EBADMSG, "its header gives no valid place for the records");
	if (!read_events(file, events, entry_size))
		return xp_manifest_refuse_events(file->manifest,
						 "its list of events is cut short or damaged", err);
	features = take_feature_bits(file, &cur);
	file->manifest->is_directory = features >> XP_FEATURE_DIRECTORY & 1;
	*header = (struct xp_data_header){ .start = data.offset,
					   .end = data.size ? data.offset + data.size : XP_NO_END,
					   .unfinished = !data.size };
	header->lacks_features = !read_event_types(file, types);
	if (data.size)
		header->lacks_features |= !read_features(file, features, header->end);
	return 0;
}

static bool has_magic(const void *lead, const char *magic)
{
	return !memcmp(lead, magic, MAGIC_BYTES);
}

static uint64_t header_size(const void *lead)
{
	struct xp_cursor cur = xp_cursor_over((const char *)lead + MAGIC_BYTES, 8);

	return xp_cursor_fixed(&cur, 8, has_magic(lead, MAGIC_BIG));
}

static bool is_recording(const void *lead)
{
	return has_magic(lead, MAGIC_LITTLE) || has_magic(lead, MAGIC_BIG);
}

bool xp_data_needs_seeking(const void *lead)
{
	return is_recording(lead) && header_size(lead) != XP_PIPE_HEADER_BYTES;
}

int xp_data_header_read(const struct xp_bytes *bytes, struct xp_manifest *manifest,
			struct xp_data_header *header, struct xp_error *err)
{
	char lead[XP_PIPE_HEADER_BYTES] = { 0 };
	int64_t got = xp_bytes_read(bytes, 0, lead, sizeof(lead));

	if (got < 0)
		return xp_fail(err, (int)got, "cannot read it");
	if (!got)
		return xp_refuse(err, -EBADMSG, "it is empty");
	if (has_magic(lead, "PERFFILE") || has_magic(lead, "ELIFFREP"))
		return xp_refuse(err, -EPROTONOSUPPORT,
				 "it has perf's first format, PERFFILE, and xprof reads PERFILE2");
	if (!is_recording(lead))
		return xp_refuse(
			err, -EBADMSG,
			"it is not a recording of perf's, which would start with PERFILE2");
	if (got < (int64_t)sizeof(lead))
		return xp_refuse(err, -EBADMSG, "it is cut short within its header");
	manifest->big_endian = has_magic(lead, MAGIC_BIG);
	if (!xp_data_needs_seeking(lead)) {
		*header = (struct xp_data_header){ .start = sizeof(lead), .end = XP_NO_END };
		return 0;
	}
	if (header_size(lead) < BARE_HEADER_BYTES)
		return xp_refuse(err, -EBADMSG, "its header has an impossible size");
	return read_file_form(&(struct file){ bytes, manifest }, header_size(lead), header, err);
}
