/* Small sessions for tests, written through the real writer. */
#ifndef XP_TESTS_UNIT_SESSIONS_H
#define XP_TESTS_UNIT_SESSIONS_H

#include "libsession/store.h"
#include "libsession/writer.h"
#include "report/load/load.h"

/* The kernel image of these sessions has functions "a", "b" and "c", at these addresses. */
enum {
	AT_A = 0x1000,
	AT_B = 0x2000,
	AT_C = 0x3000
};

struct test_session {
	char *dir;
	struct xp_store *store;
	struct xp_writer *writer;
};

void session_begin(struct test_session *session);

/* Flushes one sample at `address`, called from "a". */
void session_flush(struct test_session *session, uint64_t address, int64_t weight);

void session_end(struct test_session *session);
void session_delete(struct test_session *session);

char *session_file(const struct test_session *session, const char *name);
void session_replace_file(const char *path, const char *bytes, size_t size);
struct xp_profile *session_load(const struct test_session *session, int *result,
				struct xp_error *err);

#endif
