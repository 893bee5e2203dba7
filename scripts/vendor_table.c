/* Usage: vendor_table PMU_EVENTS FOLDER...  Prints "FOLDER[/PMU] LINE" for each of their events. */
#include <stdio.h>
#include <string.h>

#include "libevents/pmu_events.h"

static void print_lines(void *pmu, void *lines, void *folder)
{
	g_auto(GStrv) all = g_strsplit(((const GString *)lines)->str, "\n", -1);
	g_autofree char *section = g_strjoin("/", folder, strcmp(pmu, "cpu") != 0 ? pmu : NULL,
					     NULL);

	for (char **line = all; *line; line++)
		if (**line)
			printf("%s %s\n", section, *line);
}

int main(int argc, char **argv)
{
	g_autoptr(GArray) folders = g_array_new(FALSE, FALSE, sizeof(struct xp_pmu_folder));
	struct xp_error err = { "give pmu-events, and folders that its mapfiles have" };
	int result = argc < 3 || xp_pmu_events_find(argv[1], folders, &err);

	for (int i = 2; i < argc && !result; i++) {
		g_autoptr(GHashTable) lines = NULL;

		for (guint k = 0; k < folders->len && !lines && !result; k++) {
			const struct xp_pmu_folder *folder =
				&g_array_index(folders, struct xp_pmu_folder, k);

			if (!strcmp(folder->name, argv[i]))
				result = xp_pmu_events_convert(folder, &lines, &err);
		}
		if (lines)
			g_hash_table_foreach(lines, print_lines, argv[i]);
		result = !lines;
	}
	if (result)
		fprintf(stderr, "vendor_table: %s\n", err.message);
	return result;
}
