/* Pyroscope may count a repeated request twice, so none that it may have stored is sent again. */
#include <string.h>

#include "libbase/clock.h"
#include "libbase/command.h"
#include "libbase/text.h"
#include "report/fleet/pyroscope_window.h"

#define PUSH_PATH "/push.v1.PusherService/Push"
#define WINDOW_NS (10 * XP_SECOND)

struct sink {
	struct xp_sink base;
	struct xp_http http;
	GArray *requests;	  /* of the window in hand; may be NULL */
	struct xp_key window_key; /* its segment and its start */
	bool may_be_down;
};

static int post(struct sink *sink, const char *body, struct xp_error *err)
{
	struct xp_error why;
	int result = xp_http_post(&sink->http,
				  &(struct xp_post){ .path = PUSH_PATH,
						     .body = body,
						     .size = strlen(body),
						     .type = "application/json" },
				  &why);

	if (!result)
		return 0;
	return xp_refuse(
		err, result, "%s%s", why.message,
		strstr(why.message, "ingestion window") ?
			"\nWith --since -55m, samples that are too old for it are passed over." :
			"");
}

/* The first that is not wholly sent, or NULL. */
static const struct xp_upload_window *window_at(const struct xp_upload_batch *upload,
						const struct xp_segment_mark *mark)
{
	for (guint i = 0; i < upload->windows->len; i++)
		if (XP_UPLOAD_WINDOW(upload, i)->start_unix_ns >= mark->until_unix_ns)
			return XP_UPLOAD_WINDOW(upload, i);
	return NULL;
}

/* NULL if the window has no more. */
static const struct xp_pyroscope_request *request_at(const struct sink *sink,
						     const struct xp_segment_mark *mark)
{
	return mark->part < sink->requests->len ?
		       XP_AT(sink->requests, xp_pyroscope_request, mark->part) :
		       NULL;
}

static void pass_unconfirmed(struct xp_segment_mark *mark, const char *cause)
{
	xp_say("warning: %s sample%s from %s may be missing on the server, as %s; a second try might count twice",
	       xp_text_count(mark->unconfirmed).text, xp_plural(mark->unconfirmed),
	       xp_text_moment(mark->until_unix_ns).text, cause);
	mark->unconfirmed = 0;
	mark->part++;
}

static int announce(struct xp_sink *base, struct xp_upload_batch *upload,
		    struct xp_segment_mark *mark, struct xp_error *err)
{
	struct sink *sink = (struct sink *)base;
	const struct xp_upload_window *window = window_at(upload, mark);
	struct xp_key window_key = { xp_segment_id(&upload->run), window->start_unix_ns };
	const struct xp_pyroscope_request *request;

	/* Or each try in an outage would cost a profile. A working server answers with 400. */
	if (sink->may_be_down && post(sink, "{\"series\":[]}", err) == XP_TRY_AGAIN)
		return XP_TRY_AGAIN;
	sink->may_be_down = false;
	if (!sink->requests || window_key.a != sink->window_key.a ||
	    window_key.b != sink->window_key.b) {
		g_clear_pointer(&sink->requests, g_array_unref);
		sink->requests = xp_pyroscope_requests(base, upload, window);
		sink->window_key = window_key;
	}
	if (mark->unconfirmed)
		pass_unconfirmed(mark, "an earlier push ended before its answer came");
	mark->until_unix_ns = window->start_unix_ns;
	request = request_at(sink, mark);
	mark->unconfirmed = request ? request->samples : 0;
	return 0;
}

/* The server makes a series of each command, and keeps those that come before one too many. */
static bool may_be_stored(const struct xp_http *http)
{
	return http->in_doubt || strstr(http->answer->str, "active series limit");
}

static int send_upload(struct xp_sink *base, struct xp_upload_batch *upload,
		       struct xp_segment_mark *mark, struct xp_error *err)
{
	struct sink *sink = (struct sink *)base;
	const struct xp_pyroscope_request *request = request_at(sink, mark);
	int result = request ? post(sink, request->body, err) : 0;

	if (result && may_be_stored(&sink->http)) {
		pass_unconfirmed(mark, "it did not confirm them");
		sink->may_be_down = true;
	}
	if (!result)
		base->samples += mark->unconfirmed;
	mark->unconfirmed = 0;
	if (result)
		return result;
	if (++mark->part < sink->requests->len)
		return 1;
	*mark = (struct xp_segment_mark){ .until_unix_ns = mark->until_unix_ns + WINDOW_NS };
	return window_at(upload, mark) != NULL;
}

static int connect_to(struct xp_sink *base, char **identity, struct xp_error *err G_GNUC_UNUSED)
{
	*identity = g_strconcat("pyroscope ", base->http->url, " ", base->options->tenant, NULL);
	return 0;
}

int xp_pyroscope_sink_new(const struct xp_sink_options *options, struct xp_sink **result,
			  struct xp_error *err)
{
	struct sink *sink = g_new0(struct sink, 1);
	int status = xp_pyroscope_check_labels(options, err);

	sink->base = (struct xp_sink){ .options = options,
				       .http = &sink->http,
				       .length_ns = WINDOW_NS,
				       .period_ns = WINDOW_NS,
				       .connect = connect_to,
				       .announce = announce,
				       .send = send_upload };
	*result = &sink->base;
	if (!status)
		status = xp_http_open(&sink->http, options->url, options->access, err);
	if (!status && g_str_has_suffix(sink->http.url, PUSH_PATH))
		sink->http.url[strlen(sink->http.url) - strlen(PUSH_PATH)] = '\0';
	sink->http.tenant = options->tenant;
	return status;
}
