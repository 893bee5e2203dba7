#include "compat/reports/verbose.h"

#include "compat/reports/options.h"
#include "report/views/header.h"

static uint64_t count_samples(const struct xp_selection *selection)
{
	uint64_t count = 0;

	for (guint i = 0; i < selection->stacks->len; i++)
		count += XP_STACK(selection, i)->sum.count;
	return count;
}

static void tell_of_files(const struct xp_profile *profile)
{
	for (guint i = 0; i < profile->images->len; i++) {
		const struct xp_profile_image *image = XP_IMAGE(profile, i);

		for (guint k = 0; image->attempts && k < image->attempts->len; k++) {
			const struct xp_attempt *attempt = image->attempts->pdata[k];

			xp_say("for %s, %s: %s", image->info.path, attempt->path, attempt->outcome);
		}
	}
}

void xp_op_verbose_tell(const struct xp_selection *selection, unsigned verbosity)
{
	const struct xp_profile *profile = selection->profile;
	g_autoptr(GPtrArray) facts = verbosity & XP_OP_TELL_STATS ? xp_header_facts(selection) :
								    NULL;

	if (verbosity & XP_OP_TELL_SFILE) {
		xp_say("read %s: %u recording%s", profile->path, profile->runs->len,
		       xp_plural(profile->runs->len));
		xp_say_each(profile->warnings);
	}
	if (facts)
		xp_say_each(facts);
	if (verbosity & XP_OP_TELL_BFD)
		tell_of_files(profile);
	if (verbosity & (XP_OP_TELL_DEBUG | XP_OP_TELL_LEVEL1 | XP_OP_TELL_XML))
		xp_say("%s of %s samples match the profile specification",
		       xp_text_count(count_samples(selection)).text,
		       xp_text_count(xp_selection_samples(selection)).text);
}
