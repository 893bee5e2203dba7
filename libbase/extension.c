#include "libbase/extension.h"

#include <fnmatch.h>
#include <glib.h>

#include "libbase/command.h"

#define REPORT "'xprof report' writes that"
#define EXPORT "'xprof export' writes that"

/* The first that matches counts. */
static const struct kind {
	const char *names;  /* globs */
	const char *format; /* NULL for one that no command writes */
	const char *cure;
} kinds[] = {
	{ "*.speedscope.json *.speedscope", "speedscope", EXPORT },
	{ "*.firefox.json *.firefox.json.gz", "firefox", EXPORT },
	{ "*.llvm.prof *.llvm-sample *.llvm", "llvm-sample", EXPORT },
	{ "*.pb.gz *.pprof.gz *.pprof *.prof *.pb *.pgo", "pprof", EXPORT },
	{ "*.folded *.collapsed", "folded", EXPORT },
	{ "*.afdo *.autofdo *.gcov", "autofdo", EXPORT },
	{ "*.fdata", "bolt", EXPORT },
	{ "*.json", "json", REPORT },
	{ "*.csv", "csv", REPORT },
	{ "*.xml", "xml", REPORT },
	{ "*.html *.htm", "html", REPORT },
	{ "*.tar.zst *.tzst *.tar *.zst", "archive", "'xprof archive' writes that" },
	{ "*.svg", "svg", "'xprof export' and 'xprof diff' write that" },
	{ "*.png *.jpg *.jpeg *.gif *.pdf *.ps *.dot", NULL,
	  "for a flame graph, use 'xprof export -o FILE.svg' or 'xprof report -o FILE.html'" },
	{ "*.gz *.tgz *.bz2 *.xz *.zip", NULL,
	  "xprof compresses only FILE.pb.gz, FILE.firefox.json.gz and FILE.tar.zst; pipe the rest to a compressor" },
	{ "*.xls *.xlsx *.ods *.tsv", NULL, "for a spreadsheet, write FILE.csv" },
	{ "*.yaml *.yml *.jsonl *.ndjson", NULL, "for a program, write FILE.json" },
	{ "perf.data *.perf.data *.jfr *.cpuprofile", NULL,
	  "xprof does not write that; see 'xprof export --help' for what other tools read" },
	{ "*.profdata *.profraw *.gcda", NULL,
	  "for clang, use 'xprof export -o FILE.llvm.prof', and for gcc 'xprof export -o FILE.afdo'" },
	{ "*.txt *.log", "text", NULL },
	{ "callgrind.out callgrind.out.* *.callgrind", "callgrind", EXPORT },
	{ "gmon.out gmon.out.* gmon.sum *.gmon", "gmon", EXPORT },
};

static const struct kind *kind_of(const char *path)
{
	g_autofree char *name = g_path_get_basename(path);

	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		g_auto(GStrv) globs = g_strsplit(kinds[i].names, " ", -1);

		for (char **glob = globs; *glob; glob++)
			if (!fnmatch(*glob, name, FNM_CASEFOLD))
				return &kinds[i];
	}
	return NULL;
}

int xp_format_choose(const char *format, const char *output, const char *const *formats,
		     struct xp_error *err)
{
	const struct kind *kind = output && !format ? kind_of(output) : NULL;
	g_autofree char *own = g_strjoinv(", ", (char **)formats);
	int index;

	/* Each command's first format passes for text. */
	if (!kind || !kind->cure)
		return xp_option_choice("--format", format, formats, err);
	index = kind->format ? xp_option_choice("--format", kind->format, formats, NULL) : -1;
	if (index >= 0)
		return index;
	return xp_refuse(err, -EINVAL,
			 "the name %s asks for a format that this command lacks: %s%s%s%s", output,
			 kind->cure, formats[1] ? ". Or choose one with --format (" : "",
			 formats[1] ? own : "", formats[1] ? ")" : "");
}
