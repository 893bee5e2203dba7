#include "libbase/command.h"
#include "libbase/extension.h"
#include "libbase/output.h"
#include "report/annotate/print.h"
#include "report/cmd/memory_limit.h"
#include "report/cmd/query.h"
#include "report/model/spelling.h"
#include "report/views/header.h"

#define DEFAULT_THRESHOLD 0.01

enum {
	DEFAULT_CONTEXT = 3,
	MAX_CONTEXT = 1000000,
	MAX_SKIPPED = 5, /* hotter functions that cannot be shown */
};

struct job {
	/* As popt leaves them. */
	struct xp_query query;
	char *format, *syntax, *context, *threshold;
	char **symbols;
	int source, assembly, all, no_pager;

	struct xp_listing_options listing;
	struct xp_excerpt_options excerpt;
	struct xp_columns columns;
	bool json;
	struct xp_terminal terminal; /* open once `shown` is not 0 */
	guint shown;
};

static void parse(int argc, char **argv, struct job *job)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "source", 's', POPT_ARG_NONE, &job->source, 0, "Show the source (default: both)", NULL },
		{ "assembly", 'a', POPT_ARG_NONE, &job->assembly, 0, "Show the instructions", NULL },
		{ "syntax", 0, POPT_ARG_STRING, &job->syntax, 0, "For x86: att (default) or intel", "NAME" },
		{ "all", 0, POPT_ARG_NONE, &job->all, 0, "Show the whole function", NULL },
		{ "threshold", 0, POPT_ARG_STRING, &job->threshold, 0,
		  "The share of the function that makes a row hot (default: 1)", "PCT" },
		{ "context", 'C', POPT_ARG_STRING, &job->context, 0,
		  "Rows to show round a hot one (default: 3)", "N" },
		{ "source-map", 0, POPT_ARG_ARGV, &job->listing.files.maps, 0,
		  "Read the sources that were below OLD from NEW", "OLD=NEW" },
		{ "encoding", 0, POPT_ARG_STRING, &job->listing.files.encoding, 0,
		  "That of the sources (default: UTF-8)", "NAME" },
		{ "format", 0, POPT_ARG_STRING, &job->format, 0, "text or json (default: by -o's extension, else text)", "FORMAT" },
		{ "no-pager", 0, POPT_ARG_NONE, &job->no_pager, 0, "Do not page the output", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_query_options(&job->query), 0,
		  "Input, output and filters:", NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "annotate",
		.synopsis = "[OPTION...] [SYMBOL...]",
		.about =
			"Shows a function's source and instructions with their samples; by default the\n"
			"hottest one's. Each event and metric has a column.",
		.examples = "  xprof annotate\n"
			    "  xprof annotate --source --all parse\n"
			    "  xprof annotate --assembly --syntax intel 'Matrix::*'\n"
			    "  xprof annotate --source-map /build/app=$HOME/src/app\n",
		.options = table,
		.takes_operands = true,
	};

	job->symbols = xp_command_parse(&usage, argc, argv);
}

static int read_options(struct job *job, struct xp_error *err)
{
	static const char *const formats[] = { "text", "json", NULL };
	static const char *const syntaxes[] = { "att", "intel", "at&t", NULL };
	int json = xp_format_choose(job->format, job->query.output, formats, err);
	int syntax = json < 0 ? json : xp_option_choice("--syntax", job->syntax, syntaxes, err);
	int result = MIN(syntax, 0);
	uint64_t context = DEFAULT_CONTEXT;

	job->json = json > 0;
	job->listing.source = job->source || !job->assembly;
	job->listing.assembly = job->assembly || !job->source;
	job->listing.intel = syntax == 1;
	job->excerpt = (struct xp_excerpt_options){ .all = job->all,
						    .threshold = DEFAULT_THRESHOLD };
	if (!result && job->context)
		result = xp_option_number("--context", job->context, 0, MAX_CONTEXT, &context, err);
	if (!result && job->threshold)
		result = xp_option_percent("--threshold", job->threshold, &job->excerpt.threshold,
					   err);
	job->excerpt.context = (uint32_t)context;
	return result ? result : xp_source_options_check(&job->listing.files, err);
}

static int begin_output(struct job *job)
{
	g_autoptr(GPtrArray) caveats = xp_header_caveats(job->query.selection);
	int status = xp_output_open(job->query.output);

	if (status)
		return status;
	xp_terminal_open(&job->terminal, !job->no_pager && !job->json);
	for (guint i = 0; i < caveats->len; i++) {
		if (job->json)
			xp_say("%s", (const char *)caveats->pdata[i]);
		else
			xp_terminal_paragraph(&job->terminal, XP_WARNING, "! ", caveats->pdata[i]);
	}
	if (job->json) {
		xp_json_write(stdout, "{\"schema\":", xp_json_count(XP_JSON_SCHEMA));
		xp_json_write(stdout, ",\n\"columns\":", xp_columns_json(&job->columns));
		fputs(",\n\"functions\":[", stdout);
	}
	return 0;
}

static void print(struct job *job, struct xp_listing *listing)
{
	/* What was asked for and cannot be had gives way to the other. */
	bool source = listing->has_source && (job->listing.source || !listing->has_assembly);
	bool assembly = !source || (job->listing.assembly && listing->has_assembly);
	g_autoptr(GArray) rows = NULL;

	if (job->json) {
		xp_json_write(stdout, job->shown ? ",\n" : "\n",
			      xp_listing_json(listing, source, assembly));
		return;
	}
	rows = assembly ? xp_excerpt_assembly(listing, &job->excerpt, source) :
			  xp_excerpt_source(listing, &job->excerpt);
	if (job->shown)
		fputc('\n', job->terminal.out);
	xp_listing_print(listing, rows, &job->terminal);
}

/* A function that cannot be shown is told of, and is no failure here. */
static int annotate(struct job *job, const struct xp_hot_function *hot)
{
	const struct xp_selection *selection = job->query.selection;
	__attribute__((cleanup(xp_listing_clear))) struct xp_listing listing = {
		.selection = selection, .columns = &job->columns, .hot = hot
	};
	struct xp_error err;
	int status;

	if (xp_listing_build(&listing, &job->listing, &err)) {
		g_autofree char *name = xp_spell(XP_FUNCTION(selection, hot->function)->symbol,
						 XP_NAMES_SHORT);

		xp_say("cannot annotate %s in %s: %s", name,
		       XP_IMAGE(selection, hot->image)->info.path, err.message);
		return 0;
	}
	status = job->shown ? 0 : begin_output(job);
	if (status)
		return status;
	print(job, &listing);
	job->shown++;
	return 0;
}

static int annotate_all(struct job *job)
{
	struct xp_query *query = &job->query;
	char **symbols = *job->symbols ? job->symbols : NULL;
	g_autofree bool *chosen = xp_functions_matching(query->selection->functions, symbols);
	g_autoptr(GArray)
		hot_functions = xp_hot_functions_find(query->selection, &job->columns, chosen);
	bool every = symbols || query->select.patterns.symbols;
	int status = 0;

	if (!hot_functions->len) {
		xp_query_explain_empty(query, symbols ? *symbols : NULL);
		if (symbols)
			xp_say("if it is inlined, 'xprof report --inline --callers NAME' shows into what");
	}
	for (guint i = 0;
	     i < hot_functions->len && !status && (every || (!job->shown && i <= MAX_SKIPPED)); i++)
		status = annotate(job, XP_AT(hot_functions, xp_hot_function, i));
	if (!job->shown)
		return XP_EXIT_FAILURE;
	if (job->json)
		fputs("\n]}\n", stdout);
	xp_terminal_close(&job->terminal);
	return status;
}

static int run(int argc, char **argv)
{
	static struct job job = { .query = { .is_local = true, .metric_use = XP_METRIC_OWN } };
	int status, result;
	struct xp_error err;

	parse(argc, argv, &job);
	if (read_options(&job, &err))
		return xp_say_error(&err, XP_EXIT_USAGE);
	status = xp_query_run(
		&job.query, (struct xp_needs){ .callers = true, .branches = true, .names = true });
	if (status)
		return status;
	result = xp_columns_init(&job.columns, job.query.selection, job.query.metrics, &err);
	if (result)
		return xp_say_error(&err, result == -ENOENT ? XP_EXIT_FAILURE : XP_EXIT_USAGE);
	return xp_output_close(annotate_all(&job));
}

int main(int argc, char **argv)
{
	xp_memory_limit_enforce(xp_memory_limit(""), NULL);
	return xp_command_dispatch((struct xp_command[]){ { "annotate", run }, { 0 } }, argc, argv);
}
