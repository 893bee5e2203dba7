#include "report/fleet/http.h"

#include <curl/curl.h>
#include <string.h>

#include "config.h"
#include "libbase/clock.h"
#include "libbase/library.h"

#define SET(option, value) XP_CALL(curl_easy_setopt)(curl, option, value)

enum {
	CONNECT_S = 10,
	PATIENCE_S = 120,
	LONGEST_MESSAGE = 700,
	LONGEST_RETRY_AFTER_S = 24 * 3600,
};

static int read_credentials(struct xp_http *http, const char *path, struct xp_error *err)
{
	g_autoptr(GError) failure = NULL;
	g_autofree char *content = NULL;
	g_auto(GStrv) parts = NULL;
	char *text;

	/* One who knows curl's -u may have given the password itself. */
	if (strchr(path, ':') && !g_file_test(path, G_FILE_TEST_EXISTS))
		return xp_refuse(
			err, -ENOENT,
			"--credentials takes the name of a file that holds USER:PASSWORD, and there is no such file");
	if (!g_file_get_contents(path, &content, NULL, &failure))
		return xp_refuse(err, -ENOENT, "--credentials: %s", failure->message);
	text = g_strstrip(content + (g_str_has_prefix(content, "\ufeff") ? strlen("\ufeff") : 0));
	parts = g_strsplit(text, ":", 2);
	if (g_strv_length(parts) != 2 || !*parts[0] || strpbrk(text, "\r\n"))
		return xp_refuse(err, -EBADMSG, "%s must be one line, USER:PASSWORD", path);
	http->user = g_strdup(parts[0]);
	http->password = g_strdup(parts[1]);
	return 0;
}

static int find_credentials(struct xp_http *http, const struct xp_access *access,
			    struct xp_error *err)
{
	const char *user = g_getenv("XPROF_USER"), *password = g_getenv("XPROF_PASSWORD");

	if (access->credentials)
		return read_credentials(http, access->credentials, err);
	if (password && *password && !(user && *user))
		return xp_refuse(err, -EBADMSG, "XPROF_PASSWORD is set without XPROF_USER");
	http->user = user && *user ? g_strdup(user) : NULL;
	http->password = g_strdup(password ? password : "");
	return 0;
}

/* No message repeats the text, which may hold a password. */
static int read_url(struct xp_http *http, const char *text, struct xp_error *err)
{
	g_autofree char *given = g_strstrip(g_strdup(text));
	g_autofree char *full = g_strconcat(strstr(given, "://") ? "" : "http://", given, NULL);
	g_autoptr(GUri) uri = g_uri_parse(full, G_URI_FLAGS_ENCODED, NULL);
	const char *query = uri && g_uri_get_query(uri) ? g_uri_get_query(uri) : "";

	if (strchr(given, '@') ||
	    g_regex_match_simple("(^|[?&])(password|user)=", given, G_REGEX_RAW, 0))
		return xp_refuse(
			err, -EINVAL,
			"credentials do not belong in the URL, where every user can read them; "
			"give --credentials FILE, or set XPROF_USER and XPROF_PASSWORD");
	if (!uri || !g_uri_get_host(uri) || !*g_uri_get_host(uri) ||
	    !g_strv_contains((const char *[]){ "http", "https", NULL }, g_uri_get_scheme(uri)))
		return xp_refuse(
			err, -EINVAL,
			"the URL must be of the form http://HOST:PORT or https://HOST:PORT");
	http->url = g_uri_to_string_partial(uri, G_URI_HIDE_QUERY | G_URI_HIDE_FRAGMENT);
	while (g_str_has_suffix(http->url, "/"))
		http->url[strlen(http->url) - 1] = '\0';
	http->query = g_strdup(query);
	return 0;
}

int xp_http_open(struct xp_http *http, const char *url, const struct xp_access *access,
		 struct xp_error *err)
{
	int result;

	*http = (struct xp_http){ .patience_s = PATIENCE_S,
				  .answer = g_string_new(NULL),
				  .ca_file = access->ca_file };
	result = read_url(http, url, err);
	if (!result)
		result = find_credentials(http, access, err);
	if (!result)
		result = xp_library_load("libcurl.so.4", err);
	if (result)
		return result;
	http->curl = XP_CALL(curl_easy_init)();
	return http->curl ? 0 : xp_refuse(err, -ENOMEM, "cannot start libcurl");
}

void xp_http_close(struct xp_http *http)
{
	if (http->curl)
		XP_CALL(curl_easy_cleanup)(http->curl);
	if (http->answer)
		g_string_free(http->answer, TRUE);
	g_free(http->url);
	g_free(http->query);
	g_free(http->user);
	g_free(http->password);
	*http = (struct xp_http){ 0 };
}

static size_t keep_answer(char *bytes, size_t size, size_t count, void *answer)
{
	g_string_append_len(answer, bytes, (gssize)(size * count));
	return size * count;
}

static struct curl_slist *add_header(struct curl_slist *headers, const char *name,
				     const char *value)
{
	g_autofree char *line = value ? g_strconcat(name, ": ", value, NULL) : NULL;

	return line ? XP_CALL(curl_slist_append)(headers, line) : headers;
}

static curl_mime *set_body(CURL *curl, const struct xp_post *post)
{
	curl_mime *form = post->part ? XP_CALL(curl_mime_init)(curl) : NULL;
	curl_mimepart *part = form ? XP_CALL(curl_mime_addpart)(form) : NULL;

	if (!form) {
		SET(CURLOPT_POSTFIELDS, post->body);
		SET(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)post->size);
		return NULL;
	}
	XP_CALL(curl_mime_name)(part, post->part);
	XP_CALL(curl_mime_filename)(part, post->part);
	XP_CALL(curl_mime_data)(part, post->body, post->size);
	SET(CURLOPT_MIMEPOST, form);
	return form;
}

static CURLcode perform(struct xp_http *http, const struct xp_post *post, char *detail)
{
	const char *more = post->query ? post->query : "";
	g_autofree char *url = g_strconcat(http->url, post->path, *http->query || *more ? "?" : "",
					   http->query, *http->query && *more ? "&" : "", more,
					   NULL);
	struct curl_slist *headers = XP_CALL(curl_slist_append)(NULL, "Expect:");
	CURL *curl = http->curl;
	curl_mime *form;
	CURLcode code;

	headers = add_header(headers, "Content-Type", post->type);
	headers = add_header(headers, "Content-Encoding", post->gzipped ? "gzip" : NULL);
	headers = add_header(headers, "X-Scope-OrgID", http->tenant);
	XP_CALL(curl_easy_reset)(curl);
	form = set_body(curl, post);
	SET(CURLOPT_URL, url);
	SET(CURLOPT_HTTPHEADER, headers);
	SET(CURLOPT_USERAGENT, PACKAGE_NAME "/" PACKAGE_VERSION);
	SET(CURLOPT_FORBID_REUSE, 1L);
	SET(CURLOPT_CONNECTTIMEOUT, (long)CONNECT_S);
	SET(CURLOPT_LOW_SPEED_LIMIT, 1L);
	SET(CURLOPT_LOW_SPEED_TIME, http->patience_s);
	SET(CURLOPT_WRITEFUNCTION, keep_answer);
	SET(CURLOPT_WRITEDATA, http->answer);
	SET(CURLOPT_ERRORBUFFER, detail);
	if (http->ca_file) {
		SET(CURLOPT_CAINFO, http->ca_file);
		SET(CURLOPT_CAPATH, NULL);
	}
	if (http->user) {
		SET(CURLOPT_USERNAME, http->user);
		SET(CURLOPT_PASSWORD, http->password);
	}
	code = XP_CALL(curl_easy_perform)(curl);
	SET(CURLOPT_ERRORBUFFER, NULL);
	SET(CURLOPT_MIMEPOST, NULL);
	XP_CALL(curl_mime_free)(form);
	XP_CALL(curl_slist_free_all)(headers);
	return code;
}

/* A server or a proxy may quote the request. */
static char *servers_message(const struct xp_http *http)
{
	g_autofree char *pair = g_strconcat(http->user ? http->user : "", ":", http->password,
					    NULL);
	g_autofree char *token = g_base64_encode((const guchar *)pair, strlen(pair));
	GString *message = g_string_new(http->answer->str);

	if (http->user)
		g_string_replace(message, token, "***", 0);
	if (*http->password)
		g_string_replace(message, http->password, "***", 0);
	g_string_truncate(message, LONGEST_MESSAGE);
	return g_strstrip(g_strdelimit(g_string_free(message, FALSE), "\r\n\t", ' '));
}

/* It quotes a proxy's URL that it cannot use, with any password. */
static char *curls_message(CURLcode code, const char *detail)
{
	const char *quote = strchr(detail, '\'');

	if (quote && g_str_has_prefix(detail, "Unsupported proxy"))
		return g_strdup_printf("%.*sthe environment's proxy", (int)(quote - detail),
				       detail);
	return g_strdup(*detail ? detail : XP_CALL(curl_easy_strerror)(code));
}

static bool may_pass(CURLcode code)
{
	return code != CURLE_PEER_FAILED_VERIFICATION && code != CURLE_SSL_CACERT_BADFILE &&
	       code != CURLE_UNSUPPORTED_PROTOCOL && code != CURLE_URL_MALFORMAT;
}

int xp_http_post(struct xp_http *http, const struct xp_post *post, struct xp_error *err)
{
	char detail[CURL_ERROR_SIZE] = "";
	g_autofree char *message = NULL;
	curl_off_t seconds = 0, sent = 0;
	CURLcode code;

	g_string_truncate(http->answer, 0);
	http->status = 0;
	http->retry_after_ns = 0;
	code = perform(http, post, detail);
	if (code) {
		XP_CALL(curl_easy_getinfo)(http->curl, CURLINFO_SIZE_UPLOAD_T, &sent);
		http->in_doubt = (uint64_t)sent >= post->size;
		message = curls_message(code, detail);
		return xp_refuse(err, may_pass(code) ? XP_TRY_AGAIN : -EPROTO, "%s: %s%s",
				 http->url, message,
				 code == CURLE_PEER_FAILED_VERIFICATION ?
					 "; --ca-file names whom to trust" :
					 "");
	}
	XP_CALL(curl_easy_getinfo)(http->curl, CURLINFO_RESPONSE_CODE, &http->status);
	/* A gateway that gave up waiting cannot know. Any other failure is taken at its word. */
	http->in_doubt = http->status == 504;
	if (http->status / 100 == 2)
		return 0;
	XP_CALL(curl_easy_getinfo)(http->curl, CURLINFO_RETRY_AFTER, &seconds);
	http->retry_after_ns = (uint64_t)CLAMP(seconds, 0, LONGEST_RETRY_AFTER_S) * XP_SECOND;
	message = servers_message(http);
	return xp_refuse(err,
			 http->status == 408 || http->status == 429 ||
					 (http->status >= 500 && http->status != 501) ?
				 XP_TRY_AGAIN :
				 -EPERM,
			 "%s answered %ld%s%s%s", http->url, http->status, *message ? ": " : "",
			 message,
			 http->status / 100 == 3 ?
				 " (a redirection, which is not followed; give the final URL)" :
				 "");
}
