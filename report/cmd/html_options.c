#include "report/cmd/html_options.h"

#include <string.h>

#include "libbase/command.h"

struct poptOption *xp_html_options_table(struct xp_html_options *options)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "no-source", 0, POPT_ARG_NONE, &options->no_source, 0,
		  "Put no source text in the page", NULL },
		{ "source-map", 0, POPT_ARG_ARGV, &options->maps, 0,
		  "Read the sources that were below OLD from NEW", "OLD=NEW" },
		{ "encoding", 0, POPT_ARG_STRING, &options->encoding, 0,
		  "That of the sources (default: UTF-8)", "NAME" },
		POPT_TABLEEND,
	};
	/* clang-format on */

	G_STATIC_ASSERT(sizeof(table) <= sizeof(options->table));
	return memcpy(options->table, table, sizeof(table));
}

int xp_html_options_check(struct xp_html_options *options, bool is_html, struct xp_error *err)
{
	if (!is_html && (options->maps || options->encoding || options->no_source))
		return xp_refuse(err, -EINVAL,
				 "--no-source, --source-map and --encoding need --format html");
	options->sources = (struct xp_source_options){ .maps = options->maps,
						       .encoding = options->encoding };
	return xp_source_options_check(&options->sources, err);
}
