/* Reads a recording of perf's, in any of its forms, as records in time order. */
#ifndef XP_PERF_DATA_READER_H
#define XP_PERF_DATA_READER_H

#include "libperf/data/header.h"
#include "libperf/record.h"

enum {
	XP_RECORD_BUILD_ID = 67, /* the manifest has gained an ID for its mapping.path */
	XP_RECORD_TYPES = 128,	 /* the last stands for all from there on */
	XP_DATA_BACKLOG_BYTES = 256 << 20,
};

struct xp_data_reader;

/* What has become of the records so far. */
struct xp_data_account {
	uint64_t skipped[XP_RECORD_TYPES]; /* that a profile has no use for */
	uint64_t bad_samples;		   /* malformed, or of no known event */
	uint64_t bad_records;		   /* any other that is malformed */
	uint64_t misplaced;		   /* that came too late to be put in order */
	uint64_t earliest_ns;		   /* of those that have been read; 0 if none had a time */
	bool incomplete;		   /* some of the records are missing */
	struct xp_error fault;		   /* why; else "" */
	bool lacks_features; /* some of what it says of itself is cut off or damaged */
};

/*
 * Gets samples, loss, throttling, and what tells of tasks and code; mappings all come as MMAP2.
 * A sample whose callers were deferred comes late, with them.
 * A sample that has read a group comes once for each counter that has moved, with that as its
 * period. `attr` gives its layout, and is then the leader's. It returns 0, or to end the reading,
 * any -errno but -EBADMSG. `event` and `attr` are NULL for XP_RECORD_BUILD_ID.
 */
typedef int xp_data_sink(void *user, const struct xp_data_event *event,
			 const struct perf_event_attr *attr, const struct xp_record *record);

/* Reads the header. Borrows `bytes`. At most `backlog_bytes` are held back to be sorted, and a
 * quarter as much to wait for deferred callers. */
int xp_data_reader_open(const struct xp_bytes *bytes, size_t backlog_bytes,
			struct xp_data_reader **result, struct xp_error *err);
void xp_data_reader_close(struct xp_data_reader *reader);

/* One more file of a directory, which holds only records. Borrows `bytes`. */
void xp_data_reader_add_part(struct xp_data_reader *reader, const struct xp_bytes *bytes);

/*
 * Damage is no failure: what precedes it is passed on, and the account tells of it. Samples of an
 * unknown layout are one, -ENOTSUP.
 */
int xp_data_reader_run(struct xp_data_reader *reader, xp_data_sink *sink, void *user,
		       struct xp_error *err);

/* Both are borrowed, and change as it runs. */
const struct xp_manifest *xp_data_reader_manifest(const struct xp_data_reader *reader);
const struct xp_data_account *xp_data_reader_account(const struct xp_data_reader *reader);

/* For messages, in the plural: "context switches". NULL for a type of no interest. */
const char *xp_record_type_name(uint32_t type);

#endif
