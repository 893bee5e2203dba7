#include "libevents/cpu_id.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libevents/word.h"

#define MIDR_FORMAT "0x%016" PRIx64
#define MIDR_VARIANT_AND_REVISION UINT64_C(0xf0000f)

/* The whole file takes long on a large machine. */
GPtrArray *xp_cpuinfo_read(void)
{
	GPtrArray *facts = g_ptr_array_new_with_free_func(g_free);
	FILE *file = fopen("/proc/cpuinfo", "re");
	char *line = NULL;
	size_t room;

	while (file && getline(&line, &room, file) > 1) {
		char *value = strchr(line, ':');

		if (!value)
			continue;
		*value++ = '\0';
		g_ptr_array_add(facts, g_strconcat(g_strdelimit(g_strstrip(line), " ", '_'), ":",
						   g_strstrip(value), NULL));
	}
	free(line);
	if (file)
		fclose(file);
	return facts;
}

static const char *value_of(const GPtrArray *cpuinfo, const char *key)
{
	for (guint i = 0; i < cpuinfo->len; i++) {
		const char *fact = cpuinfo->pdata[i];

		if (g_str_has_prefix(fact, key) && fact[strlen(key)] == ':')
			return fact + strlen(key) + 1;
	}
	return NULL;
}

char *xp_cpuinfo_value(const char *key)
{
	g_autoptr(GPtrArray) cpuinfo = xp_cpuinfo_read();

	return g_strdup(value_of(cpuinfo, key));
}

static uint64_t number_of(const GPtrArray *cpuinfo, const char *key)
{
	const char *text = value_of(cpuinfo, key);

	return text ? g_ascii_strtoull(text, NULL, 0) : 0;
}

char *xp_cpu_id(const GPtrArray *cpuinfo)
{
	const char *given = secure_getenv("XPROF_CPUID"), *vendor = value_of(cpuinfo, "vendor_id");

	if (given && *given)
		return g_strdup(given);
	if (vendor)
		return g_strdup_printf("%s-%" PRIu64 "-%" PRIX64 "-%" PRIX64, vendor,
				       number_of(cpuinfo, "cpu_family"),
				       number_of(cpuinfo, "model"), number_of(cpuinfo, "stepping"));
	if (!value_of(cpuinfo, "CPU_implementer"))
		return NULL;
	/* The field for the architecture is 15 since Armv7. */
	return g_strdup_printf(MIDR_FORMAT, number_of(cpuinfo, "CPU_implementer") << 24 |
						    number_of(cpuinfo, "CPU_variant") << 20 |
						    0xf << 16 |
						    number_of(cpuinfo, "CPU_part") << 4 |
						    number_of(cpuinfo, "CPU_revision"));
}

bool xp_cpu_id_matches(const char *pattern, const char *id)
{
	g_autofree char *whole = g_strdup_printf("^(%s)$", pattern), *spellings = NULL;
	g_autoptr(GRegex) regex =
		g_regex_new(whole, G_REGEX_CASELESS | G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
	g_auto(GStrv) parts = g_strsplit(id, "-", 4);
	uint64_t midr;

	if (xp_word_number(id, &midr))
		spellings = g_strdup_printf(MIDR_FORMAT "\n" MIDR_FORMAT "-r%up%u",
					    midr & ~MIDR_VARIANT_AND_REVISION,
					    midr & ~MIDR_VARIANT_AND_REVISION,
					    (unsigned)(midr >> 20 & 0xf), (unsigned)(midr & 0xf));
	else if (g_strv_length(parts) >= 3)
		spellings = g_strdup_printf("%s\n%s-%s-%s", id, parts[0], parts[1], parts[2]);
	return regex && spellings && g_regex_match(regex, spellings, 0, NULL);
}
