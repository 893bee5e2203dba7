#include <fnmatch.h>
#include <string.h>

#include "compat/reports/annotation.h"
#include "compat/reports/figures.h"
#include "libbase/file.h"

/* The key of a file's total, among its lines. */
#define WHOLE_FILE UINT64_MAX

struct file {
	const char *path;
	uint32_t image, last_line;
	const uint64_t *counts;
	GPtrArray *symbols; /* the rows of those that start in it, by line */
};

struct job {
	const struct xp_op_annotation *annotation;
	struct xp_op_tallies lines;
	struct xp_interner paths;
	GArray *files;
};

static uint64_t *counts_at(struct job *job, const char *path, uint64_t line)
{
	return xp_op_tallies_at(&job->lines, (uintptr_t)path, line);
}

static struct file *file_of(struct job *job, struct xp_source_position source, uint32_t image)
{
	uint32_t index = xp_intern(&job->paths, (uintptr_t)source.file, 0);
	struct file *file;

	if (index == job->files->len)
		g_array_append_vals(job->files,
				    &(struct file){ source.file, image, 0,
						    counts_at(job, source.file, WHOLE_FILE),
						    g_ptr_array_new() },
				    1);
	file = XP_AT(job->files, file, index);
	file->last_line = MAX(file->last_line, source.line);
	return file;
}

static int by_line(const void *left, const void *right)
{
	const struct xp_op_row *const *a = left, *const *b = right;

	return XP_ORDER((*a)->source.line, (*b)->source.line);
}

static int largest_first(const void *left, const void *right)
{
	const struct file *a = left, *b = right;

	return *a->counts != *b->counts ? XP_ORDER(*b->counts, *a->counts) :
					  strcmp(a->path, b->path);
}

static void gather(struct job *job)
{
	const struct xp_op_samples *samples = job->annotation->samples;
	const GPtrArray *rows = job->annotation->rows->all;

	for (guint i = 0; i < samples->selection->stacks->len; i++) {
		uint32_t index = XP_STACK(samples->selection, i)->place;
		const struct xp_place *place = XP_PLACE(samples->selection, index);

		if (!place->source.file || !xp_op_samples_show(samples, index))
			continue;
		file_of(job, place->source, place->image);
		xp_op_tallies_add(&job->lines, (uintptr_t)place->source.file, place->source.line,
				  i);
		xp_op_tallies_add(&job->lines, (uintptr_t)place->source.file, WHOLE_FILE, i);
	}
	for (guint i = 0; i < rows->len; i++) {
		struct xp_op_row *row = rows->pdata[i];
		uint32_t image = XP_PLACE(samples->selection, row->place)->image;

		if (row->source.file)
			g_ptr_array_add(file_of(job, row->source, image)->symbols, row);
	}
	for (guint i = 0; i < job->files->len; i++)
		g_ptr_array_sort(XP_AT(job->files, file, i)->symbols, by_line);
	g_array_sort(job->files, largest_first);
}

/* A pattern may match the path, or any of its directories, or its base name. */
static bool matches(const GPtrArray *patterns, const char *path)
{
	for (guint i = 0; i < patterns->len; i++)
		for (const char *rest = path; rest;
		     rest = strchr(rest, '/') ? strchr(rest, '/') + 1 : NULL)
			if (!fnmatch(patterns->pdata[i], rest, FNM_LEADING_DIR))
				return true;
	return false;
}

static bool is_wanted(const struct xp_op_annotation *annotation, const struct file *file)
{
	return xp_op_reaches(file->counts, annotation->rows->totals,
			     annotation->rows->columns->count,
			     annotation->samples->options->threshold) &&
	       (!annotation->included_files->len ||
		matches(annotation->included_files, file->path)) &&
	       !matches(annotation->excluded_files, file->path);
}

static void put_summary(struct job *job, const struct file *file, FILE *out)
{
	g_autofree char *path = xp_text_printable(file->path);
	const uint64_t *homeless = counts_at(job, file->path, 0);

	fprintf(out, "/* \n * Total samples for file : \"%s\"\n * \n * ", path);
	xp_op_put_counts(job->annotation, file->counts, out);
	fputs("\n */\n\n", out);
	if (xp_op_has_counts(job->annotation, homeless)) {
		fputs("<credited to line zero> ", out);
		xp_op_put_margin(job->annotation, homeless, out);
	}
	fputc('\n', out);
}

/* `text` is NULL for a file that cannot be read: then only its symbols' totals are shown. */
static void put_lines(struct job *job, const struct file *file, const GPtrArray *text, FILE *out)
{
	guint next = 0;

	for (uint32_t line = 1; text && line <= text->len; line++) {
		xp_op_put_margin(job->annotation, counts_at(job, file->path, line), out);
		fputs(text->pdata[line - 1], out);
		for (const struct xp_op_row *row;
		     next < file->symbols->len &&
		     (row = file->symbols->pdata[next])->source.line <= line;
		     next++)
			xp_op_put_total(job->annotation, row->name, row->counts, out);
		fputc('\n', out);
	}
	for (; next < file->symbols->len; next++) {
		const struct xp_op_row *row = file->symbols->pdata[next];

		xp_op_put_total(job->annotation, row->name, row->counts, out);
		fputc('\n', out);
	}
	if (text && file->last_line > text->len)
		xp_say("warning: %s has no line %u, so it is not the file that was compiled.",
		       file->path, file->last_line);
}

/* As a listing ends. Any other file at its place may be a source. */
static bool may_replace(const char *path)
{
	g_autofree char *old = xp_file_text(path);

	return !old || (strstr(old, "\n * Total samples for file : \"") &&
			g_str_has_suffix(old, "\n */\n"));
}

static int write_file(struct job *job, const struct file *file, const GPtrArray *text,
		      struct xp_error *err)
{
	g_autofree char *rooted = g_canonicalize_filename(file->path, "/");
	g_autofree char *path = g_build_filename(job->annotation->samples->options->output, rooted,
						 NULL);
	g_autofree char *dir = g_path_get_dirname(path);
	FILE *out;
	bool failed;

	if (!may_replace(path))
		return xp_refuse(
			err, -EEXIST,
			"%s exists and is no annotated listing; choose another --output-dir", path);
	out = g_mkdir_with_parents(dir, 0777) ? NULL : fopen(path, "we");
	if (!out)
		return xp_fail(err, -errno, "cannot write %s", path);
	put_lines(job, file, text, out);
	put_summary(job, file, out);
	xp_op_put_preface(job->annotation, out);
	failed = ferror(out);
	return fclose(out) || failed ? xp_fail(err, -errno, "cannot write %s", path) : 0;
}

int xp_op_annotate_source(const struct xp_op_annotation *annotation, struct xp_error *err)
{
	static struct job job;
	const char *output_dir = annotation->samples->options->output;
	int result = 0;

	job.annotation = annotation;
	job.lines.columns = annotation->rows->columns;
	job.files = g_array_new(FALSE, FALSE, sizeof(struct file));
	gather(&job);
	if (!job.files->len)
		return xp_refuse(
			err, -ENOENT,
			"no debug information covers these samples; build with -g, or use --assembly");
	if (!output_dir)
		xp_op_put_preface(annotation, stdout);
	for (guint i = 0; i < job.files->len && !result; i++) {
		const struct file *file = XP_AT(job.files, file, i);
		g_autoptr(GPtrArray) text = NULL;

		if (!is_wanted(annotation, file))
			continue;
		text = xp_op_read_source(annotation, file->image, file->path);
		if (output_dir) {
			result = text ? write_file(&job, file, text, err) : 0;
			continue;
		}
		put_summary(&job, file, stdout);
		put_lines(&job, file, text, stdout);
	}
	return result;
}
