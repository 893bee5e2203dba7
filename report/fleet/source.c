#include "report/fleet/source.h"

#include <string.h>

#include "libbase/command.h"

struct poptOption *xp_access_table(struct xp_access *access)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "credentials", 0, POPT_ARG_STRING, &access->credentials, 0,
		  "A file with USER:PASSWORD (default: $XPROF_USER and $XPROF_PASSWORD)", "FILE" },
		{ "ca-file", 0, POPT_ARG_STRING, &access->ca_file, 0,
		  "Trust these certificates, in place of the system's", "FILE" },
		POPT_TABLEEND,
	};
	/* clang-format on */

	G_STATIC_ASSERT(sizeof(table) <= sizeof(access->table));
	return memcpy(access->table, table, sizeof(table));
}

char *xp_fleet_label_tidy(const char *text, struct xp_error *err)
{
	g_auto(GStrv) parts = g_strsplit(text, "=", 2);

	if (g_strv_length(parts) == 2 && *g_strstrip(parts[0]) && *g_strstrip(parts[1]))
		return g_strjoinv("=", parts);
	xp_refuse(err, -EINVAL, "a label is KEY=VALUE, as in version=2, not '%s'", text);
	return NULL;
}

const char *xp_fleet_label_value(const char *label, const char *key)
{
	return g_str_has_prefix(label, key) && label[strlen(key)] == '=' ? label + strlen(key) + 1 :
									   NULL;
}

struct poptOption *xp_fleet_source_table(struct xp_fleet_source *source)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "clickhouse", 0, POPT_ARG_STRING, &source->url, 0,
		  "Read what 'xprof push' has sent to this server", "URL" },
		{ "host", 0, POPT_ARG_ARGV, &source->hosts, 0, "Only these hosts, by name or glob", "NAMES" },
		{ "label", 0, POPT_ARG_ARGV, &source->labels, 0,
		  "Only what was pushed with this label", "KEY=VALUE" },
		{ "cluster", 0, POPT_ARG_STRING, &source->cluster, 0,
		  "Insist on the Distributed tables, which are read anyway if they exist", "NAME" },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, xp_access_table(&source->access), 0, NULL, NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */

	G_STATIC_ASSERT(sizeof(table) <= sizeof(source->table));
	return memcpy(source->table, table, sizeof(table));
}

/* To a list as popt makes them. GLib's allocator is malloc. */
static void append(char ***list, const char *item)
{
	guint count = *list ? g_strv_length(*list) : 0;

	*list = g_renew(char *, *list, count + 2);
	(*list)[count] = g_strdup(item);
	(*list)[count + 1] = NULL;
}

/* Any value of a key will do, so another one would be on both sides, and hide their difference. */
static int add_side(const struct xp_fleet_source *source, char ***labels, bool has_hosts,
		    bool has_cgroups, struct xp_error *err)
{
	g_autofree char *side = xp_fleet_label_tidy(source->side, err);
	g_autofree char *key = side ? g_strndup(side, strcspn(side, "=")) : NULL;
	bool taken;

	if (!side)
		return -EINVAL;
	taken = (has_hosts && g_str_equal(key, XP_HOST_LABEL)) ||
		(has_cgroups && g_str_equal(key, XP_CGROUP_LABEL));
	for (char **given = *labels; given && *given; given++) {
		g_autofree char *label = xp_fleet_label_tidy(*given, NULL);

		taken |= label && xp_fleet_label_value(label, key);
	}
	if (taken)
		return xp_refuse(
			err, -EINVAL,
			"the side %s and an option both choose by %s; leave the option out", side,
			key);
	append(labels, side);
	return 0;
}

int xp_fleet_source_check(struct xp_fleet_source *source, char ***cgroups, struct xp_error *err)
{
	g_auto(GStrv) labels = g_steal_pointer(&source->labels),
		      hosts = g_steal_pointer(&source->hosts);

	if (!source->url && (labels || hosts || source->cluster || source->access.credentials ||
			     source->access.ca_file))
		return xp_refuse(
			err, -EINVAL,
			"--host, --label, --cluster, --credentials and --ca-file need --clickhouse");
	if (source->side && add_side(source, &labels, hosts, *cgroups, err))
		return -EINVAL;
	source->hosts = hosts ? xp_option_split(hosts) : NULL;
	if (hosts && !*source->hosts)
		return xp_refuse(err, -EINVAL, "--host was given no name");
	for (char **given = labels; given && *given; given++) {
		g_autofree char *label = xp_fleet_label_tidy(*given, err);

		if (!label)
			return -EINVAL;
		if (xp_fleet_label_value(label, XP_HOST_LABEL))
			append(&source->hosts, xp_fleet_label_value(label, XP_HOST_LABEL));
		else if (xp_fleet_label_value(label, XP_CGROUP_LABEL))
			append(cgroups, xp_fleet_label_value(label, XP_CGROUP_LABEL));
		else
			append(&source->labels, label);
	}
	return 0;
}
