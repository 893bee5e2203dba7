/* POST requests to one server, and whether a failure is worth another try. */
#ifndef XP_REPORT_FLEET_HTTP_H
#define XP_REPORT_FLEET_HTTP_H

#include "report/fleet/source.h"

/* Such a failure. Any other is permanent. */
#define XP_TRY_AGAIN (-EAGAIN)

/* A zeroed struct may be closed. */
struct xp_http {
	char *url;	    /* without its query or a last slash; fit for a message */
	char *query;	    /* as it was given; may be "" */
	long patience_s;    /* with a silent server */
	const char *tenant; /* for X-Scope-OrgID; may be NULL */

	/* Of the last request. */
	long status; /* 0 without an answer */
	GString *answer;
	uint64_t retry_after_ns;
	bool in_doubt; /* it failed, and yet the server may have carried it out */

	/* Private. */
	void *curl;
	char *user, *password;
	const char *ca_file;
};

/* Sends nothing yet. Borrows `access`. -EINVAL for a URL that will not do. */
int xp_http_open(struct xp_http *http, const char *url, const struct xp_access *access,
		 struct xp_error *err);
void xp_http_close(struct xp_http *http);

struct xp_post {
	const char *path;  /* after the URL's own */
	const char *query; /* escaped, and added to the URL's own; may be NULL */
	const void *body;
	size_t size;
	const char *type;
	bool gzipped;
	const char *part; /* if not NULL, the body goes as a file of this name in a form */
};

/*
 * Each has a connection of its own: on one that was kept, libcurl may repeat a request unasked.
 * The message has the server's, without the password.
 */
int xp_http_post(struct xp_http *http, const struct xp_post *post, struct xp_error *err);

#endif
