#include <stdlib.h>
#include <sys/resource.h>

#include "daemon/cmd/commands.h"
#include "daemon/cmd/summary.h"
#include "daemon/run/importer.h"
#include "libbase/command.h"
#include "libbase/heap.h"
#include "libbase/text.h"
#include "libsession/cache.h"
#include "libsession/layout.h"

#define DEFAULT_FILE "perf.data"

struct options {
	char *dir, *sysroot, *perf_cache, *cache_size;
	char **debug_dirs, **files;
	int append, quiet;
};

static volatile sig_atomic_t stopped_by;
static volatile sig_atomic_t interrupts_to_ignore;

static void parse(int argc, char **argv, struct options *o)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "session-dir", 'd', POPT_ARG_STRING, &o->dir, 0,
		  "Where to write (default: ./" XP_DEFAULT_DIR ")", "DIR" },
		{ "append", 0, POPT_ARG_NONE, &o->append, 0, "Add to the current profile", NULL },
		{ "sysroot", 0, POPT_ARG_STRING, &o->sysroot, 0,
		  "Where the recorded machine's files are", "DIR" },
		{ "debug-dir", 0, POPT_ARG_ARGV, &o->debug_dirs, 0,
		  "Also look for binaries here, by their base names", "DIR" },
		{ "buildid-dir", 0, POPT_ARG_STRING, &o->perf_cache, 0,
		  "perf's cache of binaries (default: ~/.debug)", "DIR" },
		{ "cache-size", 0, POPT_ARG_STRING, &o->cache_size, 0,
		  "Cap on xprof's cache of binaries (default: 2G)", "SIZE" },
		{ "quiet", 'q', POPT_ARG_NONE, &o->quiet, 0,
		  "No summary unless something was lost", NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "import",
		.synopsis = "[OPTION...] [FILE | DIRECTORY | -]",
		.about = "Makes a profile of what 'perf record' wrote (default: ./" DEFAULT_FILE
			 ").",
		.examples =
			"  xprof import perf.data && xprof report\n"
			"  perf record --buildid-mmap --call-graph dwarf -o - ./app | xprof import -\n"
			"  xprof import --sysroot /srv/rootfs board.data\n",
		.options = table,
		.takes_operands = true,
	};

	o->files = xp_command_parse(&usage, argc, argv);
}

static int check(const struct options *o, uint64_t *cache_bytes, struct xp_error *err)
{
	const char *const dirs[] = { o->sysroot, o->perf_cache };

	if (g_strv_length(o->files) > 1)
		return xp_refuse(err, -EINVAL,
				 "import takes one recording; add others with --append");
	if (o->dir && !*o->dir)
		return xp_refuse(err, -EINVAL, "-d needs the name of a directory");
	for (size_t i = 0; i < G_N_ELEMENTS(dirs); i++)
		if (dirs[i] && !g_file_test(dirs[i], G_FILE_TEST_IS_DIR))
			return xp_refuse(err, -EINVAL, "%s is not a directory", dirs[i]);
	return o->cache_size ? xp_option_size("--cache-size", o->cache_size, 1 << 20, 1ULL << 50,
					      cache_bytes, err) :
			       0;
}

static void on_signal(int number)
{
	if (number == SIGINT && interrupts_to_ignore)
		interrupts_to_ignore = 0;
	else
		stopped_by = number;
}

static void prepare_process(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP };
	struct sigaction old;
	struct rlimit files;

	/* Without SA_RESTART, so that a wait for a pipe ends. */
	for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
		if (!sigaction(signals[i], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(signals[i], &(struct sigaction){ .sa_handler = on_signal }, NULL);
	signal(SIGXFSZ, SIG_IGN);
	/* Every binary that is mapped stays open. */
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
}

static void print_notice(const char *message)
{
	xp_say("%s", message);
}

static void print_skipped(const struct xp_data_account *account)
{
	g_autoptr(GString) kinds = g_string_new(NULL);
	uint64_t all = 0;

	for (uint32_t type = 0; type < XP_RECORD_TYPES; type++) {
		const char *name = xp_record_type_name(type);
		uint64_t count = 0;

		all += account->skipped[type];
		for (uint32_t other = 0; name && other < XP_RECORD_TYPES; other++)
			if (!g_strcmp0(xp_record_type_name(other), name))
				count += account->skipped[other];
		if (count && !strstr(kinds->str, name))
			g_string_append_printf(kinds, "%s%s for %s", kinds->len ? ", " : ": ",
					       xp_text_count(count).text, name);
	}
	if (all)
		xp_say("skipped %s record%s that a profile does not need%s",
		       xp_text_count(all).text, xp_plural(all), kinds->str);
}

static void print_outcome(const struct xp_import *import, const struct xp_outcome *outcome,
			  bool quiet)
{
	const struct xp_data_account *account = xp_data_reader_account(import->recording->reader);

	if (account->incomplete)
		xp_say("%s: %s; what precedes that was kept", import->name, account->fault.message);
	else if (account->lacks_features)
		xp_say("%s: its build IDs, names of events or other facts are cut short or damaged; "
		       "every sample was kept",
		       import->name);
	if (!quiet)
		print_skipped(account);
	xp_summary_print(outcome, &(struct xp_request){ .dir = import->dir }, quiet);
}

static int run(struct xp_import *import, const char *path, bool quiet)
{
	__attribute__((cleanup(xp_recording_close))) struct xp_recording recording = { 0 };
	struct xp_outcome outcome;
	struct xp_error err;
	int result;

	prepare_process();
	result = xp_recording_open(&recording, path, &stopped_by, &err);
	if (result && !stopped_by) {
		xp_say("cannot import %s: %s", import->name, err.message);
		return XP_EXIT_FAILURE;
	}
	/* Ctrl-C ends `perf record -o - | xprof import -`, and perf then writes the rest. */
	interrupts_to_ignore = !recording.written_unix_ns;
	import->recording = &recording;
	if (!result)
		result = xp_import_run(import, &outcome, &err);
	if (result)
		xp_say("%s; nothing was imported", stopped_by ? "interrupted" : err.message);
	else
		print_outcome(import, &outcome, quiet);
	import->recording = NULL;
	return result ? XP_EXIT_FAILURE : EXIT_SUCCESS;
}

static int import_file(const struct options *o)
{
	g_autofree char *dir_list = o->debug_dirs ? g_strjoinv(":", o->debug_dirs) : g_strdup("");
	g_auto(GStrv) debug_dirs = g_strsplit(dir_list, ":", 0);
	g_autofree char *home_cache = g_build_filename(g_get_home_dir(), ".debug", NULL);
	const char *path = *o->files ? *o->files : DEFAULT_FILE;
	struct xp_import import = {
		.name = strcmp(path, "-") != 0 ? path : "standard input",
		.dir = o->dir ? xp_layout_resolve(o->dir) : XP_DEFAULT_DIR,
		.append = o->append,
		.cache_bytes = XP_CACHE_DEFAULT_BYTES,
		.search_paths = { o->sysroot, debug_dirs,
				  o->perf_cache ? o->perf_cache : home_cache },
		.notice = print_notice,
	};
	struct xp_error err;

	if (check(o, &import.cache_bytes, &err))
		return xp_say_error(&err, XP_EXIT_USAGE);
	return run(&import, path, o->quiet);
}

int xp_import_main(int argc, char **argv)
{
	static struct options o;

	parse(argc, argv, &o);
	xp_heap_prepare();
	return import_file(&o);
}
