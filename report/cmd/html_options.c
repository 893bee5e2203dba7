#include "report/cmd/html_options.h"

static struct xp_source_options sources;
static int no_source;

/* clang-format off */
struct poptOption xp_html_options[] = {
	{ "no-source", 0, POPT_ARG_NONE, &no_source, 0, "Put no source text in the page", NULL },
	{ "source-map", 0, POPT_ARG_ARGV, &sources.maps, 0,
	  "Read the sources that were below OLD from NEW", "OLD=NEW" },
	{ "encoding", 0, POPT_ARG_STRING, &sources.encoding, 0,
	  "That of the sources (default: UTF-8)", "NAME" },
	POPT_TABLEEND,
};
/* clang-format on */

int xp_html_options_check(bool is_html, struct xp_error *err)
{
	if (!is_html && (sources.maps || sources.encoding || no_source))
		return xp_refuse(err, -EINVAL,
				 "--no-source, --source-map and --encoding need --format html");
	return xp_source_options_check(&sources, err);
}

const struct xp_source_options *xp_html_sources(void)
{
	return no_source ? NULL : &sources;
}
