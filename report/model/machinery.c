#include "report/model/machinery.h"

#include <string.h>

/* The start of a mangled name: of a member, a lambda in one, or a thunk. */
#define CXX "_Z(?:Z|Thn?\\d+_)*N?K?"
#define V8 CXX "2v88internal(?:12_GLOBAL__N_1)?L?\\d+"

/*
 * Patterns for the start of a symbol. A collector's or a compiler's need only match the functions
 * by which it is entered, since the machinery that those call folds into them. The loop of a
 * thread is no such function, as it also waits for work.
 */
static const struct {
	const char *name;
	const char *patterns[XP_COMPILES + 1];
} languages[XP_LANGUAGES] = {
	/* clang-format off */
	[XP_NO_LANGUAGE] = { "", { NULL } },
	[XP_PYTHON] = { "python", {
		[XP_MACHINERY] = "",
		[XP_COLLECTS_GARBAGE] = "gc_collect|_?PyGC_Collect|collect(?:_with_callback)?(?:$|\\.)",
		[XP_COMPILES] = "_?PyAST_Compile|_PyPegen_run_parser|_?PyParser_ASTFrom|Py_CompileString",
	} },
	[XP_JAVA] = { "java", {
		[XP_MACHINERY] = "",
		[XP_COLLECTS_GARBAGE] = CXX "\\d+(?:VM_(?:G1|GenCollect|Serial|ParallelGC|ParallelCollect|Shenandoah|[XZ][A-Z])\\w*4doitE|"
			"(?:G1|PS|Scavenge|Shenandoah|[XZ][A-Z])\\w*4workEj)",
		[XP_COMPILES] = CXX "13CompileBroker\\d+invoke_compiler",
	} },
	/* The rest of node's binary is node itself, and the libraries that it is linked with. */
	[XP_JAVASCRIPT] = { "javascript", {
		[XP_MACHINERY] = "Builtins_|PushAllRegistersAndIterateStack|"
			CXX "(?:2v8|4heap4base|4absl|5cppgc|7unibrow|St.*2v88internal)",
		[XP_COLLECTS_GARBAGE] = V8 "(?:Heap\\d+(?:Collect(?:All\\w*)?Garbage|PerformGarbage)|"
			"Scavenge|ConcurrentMarking|IncrementalMarking|MarkCompactCollector|MinorMark|"
			"MinorGC|(?:ArrayBuffer)?Sweeper|PageEvacuationJob|PointersUpdatingJob|"
			"ParallelClearingJob|MemoryAllocator8Unmapper)",
		[XP_COMPILES] = V8 "(?:compiler|maglev|baseline|parsing|Compiler\\d|Runtime_Compile|"
			"OptimizingCompile|OptimizedCompilationJob|BackgroundCompileTask|"
			"LazyCompileDispatcher|RegExpImpl7Compile|wasm\\w*(?:CompileJob|CompilationUnit))",
	} },
	/* clang-format on */
};

const char *xp_language_name(enum xp_language language)
{
	return languages[language].name;
}

enum xp_language xp_image_language(const struct xp_image_info *image)
{
	bool in_brackets = image->kind == XP_IMAGE_RUNTIME && *image->path;
	const char *name = in_brackets ? image->path + 1 : image->runtime;

	for (int i = XP_NO_LANGUAGE + 1; *name && i < XP_LANGUAGES; i++)
		if (g_str_has_prefix(name, languages[i].name) &&
		    !strcmp(name + strlen(languages[i].name), in_brackets ? "]" : ""))
			return i;
	return XP_NO_LANGUAGE;
}

bool xp_profile_has_runtimes(const struct xp_profile *profile)
{
	for (guint i = 0; i < profile->images->len; i++)
		if (xp_image_is_folded(&XP_IMAGE(profile, i)->info))
			return true;
	return false;
}

enum xp_machinery xp_machinery_of(enum xp_language language, const struct xp_function *function)
{
	static GRegex *compiled[XP_LANGUAGES][XP_COMPILES + 1];

	/* A stripped node has no names for V8's builtins, and no unwind tables to bound them. */
	if (language && !function->start && !g_strcmp0(function->unresolved, XP_NO_SYMBOLS))
		return XP_MACHINERY;
	/* Code that several functions share may have been running as any of them. */
	for (int kind = function->shared ? XP_MACHINERY : XP_COMPILES; language && kind; kind--) {
		GRegex **pattern = &compiled[language][kind];

		if (!*pattern)
			*pattern = g_regex_new(languages[language].patterns[kind],
					       G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
		if (g_regex_match(*pattern, function->symbol, 0, NULL))
			return kind;
	}
	return XP_NOT_MACHINERY;
}
