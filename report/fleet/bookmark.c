#include "report/fleet/bookmark.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "libbase/file.h"

#define SEGMENT_GROUP "segment "

enum {
	/* Enough to know `previous`, and a session that was saved in the last week. */
	DEPARTED_KEPT = 1000
};

/* A mark within a window, as this host's own program wrote it. */
struct note {
	uint64_t segment, until_unix_ns, part, unconfirmed;
};

static char *segment_group(uint64_t segment)
{
	return g_strdup_printf(SEGMENT_GROUP "%" PRIu64, segment);
}

static void set_mark(struct xp_bookmark *bookmark, uint64_t segment,
		     const struct xp_segment_mark *mark)
{
	g_autofree char *group = segment_group(segment);

	g_key_file_set_uint64(bookmark->file, group, "until", mark->until_unix_ns);
	g_key_file_set_uint64(bookmark->file, group, "part", mark->part);
	g_key_file_set_uint64(bookmark->file, group, "unconfirmed", mark->unconfirmed);
	g_key_file_set_uint64(bookmark->file, group, "done", mark->done);
	g_key_file_set_uint64(bookmark->file, group, "reach", mark->reach_unix_ns);
}

static int save(struct xp_bookmark *bookmark, struct xp_error *err)
{
	g_autoptr(GError) failure = NULL;

	if (!g_key_file_save_to_file(bookmark->file, bookmark->path, &failure))
		return xp_refuse(err, -EIO, "cannot write the bookmark: %s", failure->message);
	return ftruncate(bookmark->lock_fd, 0) ? xp_fail(err, -errno, "cannot write the bookmark") :
						 0;
}

/* That of a pusher that did not end its window. */
static int adopt_note(struct xp_bookmark *bookmark, struct xp_error *err)
{
	struct note note;

	if (pread(bookmark->lock_fd, &note, sizeof(note), 0) != sizeof(note))
		return 0;
	set_mark(bookmark, note.segment,
		 &(struct xp_segment_mark){ .until_unix_ns = note.until_unix_ns,
					    .part = note.part,
					    .unconfirmed = note.unconfirmed });
	return save(bookmark, err);
}

static char *usual_state_dir(void)
{
	const char *service = g_getenv("STATE_DIRECTORY"), *state = g_getenv("XDG_STATE_HOME");

	if (service && *service)
		return g_strndup(service, strcspn(service, ":"));
	if (state && *state == '/')
		return g_build_filename(state, "xprof", NULL);
	return g_build_filename(g_get_home_dir(), ".local", "state", "xprof", NULL);
}

int xp_bookmark_open(const char *state_dir, const char *session_dir, const char *destination,
		     struct xp_bookmark *bookmark, struct xp_error *err)
{
	g_autofree char *dir = state_dir ? g_strdup(state_dir) : usual_state_dir();
	g_autofree char *real = realpath(session_dir, NULL);
	g_autofree char *key = g_strconcat(real ? real : session_dir, "\n", destination, NULL);
	g_autofree char *path = g_strdup_printf("%s/push-%016" PRIx64, dir,
						xp_sha256_64(key, strlen(key)));
	g_autofree char *lock = g_strconcat(path, ".lock", NULL);
	g_autoptr(GError) failure = NULL;

	if (g_mkdir_with_parents(dir, 0700) ||
	    (bookmark->lock_fd = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600)) < 0)
		return xp_refuse(
			err, -errno,
			"cannot keep a bookmark in %s: %s; choose another place with --state-dir",
			dir, g_strerror(errno));
	if (flock(bookmark->lock_fd, LOCK_EX | LOCK_NB))
		return xp_refuse(
			err, -EBUSY,
			"another xprof is already pushing from this directory to this destination");
	bookmark->path = g_steal_pointer(&path);
	bookmark->file = g_key_file_new();
	if (g_key_file_load_from_file(bookmark->file, bookmark->path, G_KEY_FILE_NONE, &failure))
		return adopt_note(bookmark, err);
	/* Whoever removes the bookmark means its note too. */
	if (g_error_matches(failure, G_FILE_ERROR, G_FILE_ERROR_NOENT))
		return save(bookmark, err);
	return xp_refuse(err, -EBADMSG,
			 "cannot read the bookmark %s: %s; remove it to send everything again",
			 bookmark->path, failure->message);
}

static char *session_group(const char *session)
{
	g_autofree char *escaped = g_uri_escape_string(session, NULL, FALSE);

	return g_strconcat("session ", escaped, NULL);
}

static uint64_t get(const struct xp_bookmark *bookmark, const char *group, const char *key)
{
	return g_key_file_get_uint64(bookmark->file, group, key, NULL);
}

struct xp_segment_mark xp_bookmark_mark(const struct xp_bookmark *bookmark, uint64_t segment)
{
	g_autofree char *group = segment_group(segment);

	return (struct xp_segment_mark){ get(bookmark, group, "until"),
					 get(bookmark, group, "part"),
					 get(bookmark, group, "unconfirmed"),
					 get(bookmark, group, "done"),
					 get(bookmark, group, "reach") };
}

struct xp_session_position xp_bookmark_position(const struct xp_bookmark *bookmark,
						const char *session)
{
	g_autofree char *group = session_group(session);

	return (struct xp_session_position){ get(bookmark, group, "segment"),
					     get(bookmark, group, "number"),
					     get(bookmark, group, "part"),
					     get(bookmark, group, "until"),
					     get(bookmark, group, "samples") };
}

int xp_bookmark_move(struct xp_bookmark *bookmark, const char *session,
		     const struct xp_session_position *position, const struct xp_segment_mark *mark,
		     struct xp_error *err)
{
	g_autofree char *segment = segment_group(position->segment),
			*place = session_group(session);

	set_mark(bookmark, position->segment, mark);
	g_key_file_set_string(bookmark->file, segment, "in", place);
	g_key_file_set_uint64(bookmark->file, place, "segment", position->segment);
	g_key_file_set_uint64(bookmark->file, place, "number", position->number);
	g_key_file_set_uint64(bookmark->file, place, "part", position->part);
	g_key_file_set_uint64(bookmark->file, place, "until", position->unix_ns);
	g_key_file_set_uint64(bookmark->file, place, "samples", position->samples);
	return save(bookmark, err);
}

int xp_bookmark_note(struct xp_bookmark *bookmark, uint64_t segment,
		     const struct xp_segment_mark *mark, struct xp_error *err)
{
	const struct note note = { segment, mark->until_unix_ns, mark->part, mark->unconfirmed };

	set_mark(bookmark, segment, mark);
	errno = ENOSPC; /* the cause of a short write */
	if (pwrite(bookmark->lock_fd, &note, sizeof(note), 0) != sizeof(note) ||
	    fdatasync(bookmark->lock_fd))
		return xp_fail(err, -errno, "cannot write the bookmark");
	return 0;
}

void xp_bookmark_prune(struct xp_bookmark *bookmark, const char *session,
		       const struct xp_interner *present)
{
	g_autofree char *place = session_group(session);
	gsize count, departed = 0;
	g_auto(GStrv) groups = g_key_file_get_groups(bookmark->file, &count);

	while (count-- > 0) {
		g_autofree char *home = g_key_file_get_string(bookmark->file, groups[count], "in",
							      NULL);

		if (!g_strcmp0(home, place) && g_str_has_prefix(groups[count], SEGMENT_GROUP) &&
		    xp_interner_find(
			    present,
			    g_ascii_strtoull(groups[count] + strlen(SEGMENT_GROUP), NULL, 10),
			    0) == XP_NONE &&
		    ++departed > DEPARTED_KEPT)
			g_key_file_remove_group(bookmark->file, groups[count], NULL);
	}
}
