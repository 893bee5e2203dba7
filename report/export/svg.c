#include "report/export/svg.h"

#include <math.h>
#include <string.h>

#include "report/model/spelling.h"
#include "report/views/label.h"

/* In pixels. A monospaced font's letters are 0.6 of its size wide. */
#define COLUMN 7.25

enum {
	WIDTH = 1200,
	MARGIN = 10,
	GRAPH_WIDTH = WIDTH - 2 * MARGIN,
	FONT_SIZE = 12,
	LINE_HEIGHT = 16,
	BASELINE = 12,
	ROW_HEIGHT = 19,
	STRIP_HEIGHT = 2,
	PADDING = 3,
	/* In columns. */
	LINE_COLUMNS = 160,
	LEAST_LABEL = 3,
	LONGEST_TEXT = 480,
};

/* Those of the page's light theme. The paper is opaque, so they hold on any background. */
enum colour {
	PAPER = 0xffffff,
	TEXT = 0x1b1e23,
	DIM = 0x5d6470,
	CAVEAT = 0x8a4b00,
	EVEN = 0xe6e7ea,
	CROWD = 0xc5c9d0,
	GAIN = 0xf59a3c,
	GAIN_EDGE = 0xb35400,
	LOSS = 0x62abea,
	LOSS_EDGE = 0x0b5cad,
};

static const struct {
	uint32_t colour, shade;
} paints[XP_CODE_KINDS] = {
	[XP_CODE_USER] = { 0xfbd98a, 0xf4a96b },  [XP_CODE_KERNEL] = { 0xb5daf3, 0x86b8e8 },
	[XP_CODE_JIT] = { 0xb6e6bd, 0x7ccba2 },	  [XP_CODE_INLINED] = { 0xe6d9f7, 0xcbb6ee },
	[XP_CODE_WAIT] = { 0xc3cdd4, 0xaebcc6 },  [XP_CODE_UNKNOWN] = { 0xf7b9c0, 0xf7b9c0 },
	[XP_CODE_GROUP] = { 0xe4e6ea, 0xe4e6ea },
};

struct drawing {
	const struct xp_svg *svg;
	GString *text;
	int top;      /* of what comes next */
	double scale; /* pixels for a unit of width */
	bool has_kind[XP_CODE_KINDS], has_crowd, has_waits;
};

struct xp_figure xp_svg_percent(double share, bool sign)
{
	double size = fabs(share) * 100;
	const char *before = share < 0 ? "-" : sign && share > 0 ? "+" : "";
	struct xp_figure figure;

	if (size > 0 && size < 0.005)
		g_snprintf(figure.text, sizeof(figure.text), "%s<0.01%%", before);
	else
		g_snprintf(figure.text, sizeof(figure.text), "%s%.2f%%", before,
			   size < 100 - 1e-9 ? fmin(size, 99.99) : size);
	return figure;
}

/* XML forbids the first two, and the others would turn the text that follows them round. */
static bool is_unfit(gunichar c)
{
	return c == 0xfffe || c == 0xffff || (c >= 0x202a && c <= 0x202e) ||
	       (c >= 0x2066 && c <= 0x2069);
}

static char *fit_for_xml(const char *bytes)
{
	char *text = xp_export_name(bytes);

	/* All of them take as many bytes as their replacement does. */
	for (char *at = text; *at; at = g_utf8_next_char(at))
		if (is_unfit(g_utf8_get_char(at)))
			g_unichar_to_utf8(0xfffd, at);
	return text;
}

static char *tooltip_text(const char *bytes)
{
	g_autofree char *text = fit_for_xml(bytes);

	return xp_label_shorten(text, LONGEST_TEXT);
}

static void put_escaped(struct drawing *drawing, const char *text)
{
	g_autofree char *escaped = g_markup_escape_text(text, -1);

	g_string_append(drawing->text, escaped);
}

static void put_rect(struct drawing *drawing, double left, int top, double width, int height,
		     uint32_t colour)
{
	g_string_append_printf(
		drawing->text,
		"<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"#%06x\"/>", left,
		top, width, height, colour);
}

/* The viewer makes it as wide as its columns are, whichever fonts it has. */
static void put_text(struct drawing *drawing, double left, int top, const char *attributes,
		     const char *text)
{
	g_string_append_printf(
		drawing->text,
		"<text x=\"%.1f\" y=\"%d\" textLength=\"%.1f\" lengthAdjust=\"spacingAndGlyphs\"%s>",
		left, top + BASELINE, MAX(xp_text_width(text), 1) * COLUMN, attributes);
	put_escaped(drawing, text);
	g_string_append(drawing->text, "</text>");
}

static void put_sentence(struct drawing *drawing, const char *before, const char *bytes,
			 const char *attributes)
{
	g_autofree char *fit = fit_for_xml(bytes), *brief = xp_text_elide(fit, LONGEST_TEXT);
	g_autofree char *whole = g_strconcat(before, brief, NULL);
	g_autofree char *wrapped = xp_text_wrap(whole, 0, LINE_COLUMNS);
	g_auto(GStrv) lines = g_strsplit(wrapped, "\n", 0);

	for (char **line = lines; *line; line++, drawing->top += LINE_HEIGHT) {
		put_text(drawing, MARGIN, drawing->top, attributes, *line);
		g_string_append_c(drawing->text, '\n');
	}
}

static void put_sentences(struct drawing *drawing, const char *before, const GPtrArray *sentences,
			  uint32_t colour)
{
	g_autofree char *fill = g_strdup_printf(" fill=\"#%06x\"", colour);

	for (guint i = 0; i < sentences->len; i++)
		put_sentence(drawing, before, sentences->pdata[i], fill);
}

static uint32_t mix(uint32_t from, uint32_t to, double part)
{
	uint32_t mixed = 0;

	for (int shift = 0; shift < 24; shift += 8)
		mixed |= (uint32_t)lround((from >> shift & 0xff) * (1 - part) +
					  (to >> shift & 0xff) * part)
			 << shift;
	return mixed;
}

static uint32_t colour_of_lean(double lean)
{
	if (lean == 0 || isnan(lean))
		return EVEN;
	return mix(EVEN, lean < 0 ? LOSS : GAIN, 0.12 + 0.88 * sqrt(fmin(fabs(lean), 1)));
}

/* Kernel code in which threads mostly wait counts as waiting. */
static enum xp_code_kind kind_of(const struct xp_flame_label *label, const struct xp_flame_sum *sum)
{
	return label->kind == XP_CODE_KERNEL && sum->waited > xp_flame_width(sum) / 2 ?
		       XP_CODE_WAIT :
		       label->kind;
}

/* A function keeps its shade in every picture, and one without a name is pale. */
static uint32_t colour_of_code(const struct xp_flame_label *label, enum xp_code_kind kind)
{
	if (label->function && label->function->unresolved)
		return mix(paints[kind].colour, paints[XP_CODE_GROUP].colour, 0.55);
	return mix(paints[kind].colour, paints[kind].shade,
		   xp_hash(g_str_hash(label->name), 0) / (double)UINT32_MAX);
}

static const char *meaning_of(const char *name)
{
	if (!strcmp(name, XP_TRUNCATED))
		return "Stacks that did not reach their root";
	return strcmp(name, XP_LOST_NAME) ? "What ran without being sampled, in any function" :
					    "Samples that were lost, in any function";
}

static void append_origin(GString *tooltip, const struct xp_flame_label *label)
{
	const struct xp_function *function = label->function;
	g_autofree char *image = function ? tooltip_text(xp_image_base_name(label->image)) : NULL;
	g_autofree char *why = function && function->unresolved ?
				       tooltip_text(function->unresolved) :
				       NULL;
	g_autofree char *place = function ? xp_function_place(function, true) : NULL;

	if (function)
		g_string_append_printf(tooltip, "\n%s · %s", xp_code_kind_name(label->kind), image);
	else if (label->kind == XP_CODE_UNKNOWN)
		g_string_append_printf(tooltip, "\n%s", meaning_of(label->name));
	if (place) {
		g_autofree char *text = tooltip_text(place);

		g_string_append_printf(tooltip, " · %s", text);
	}
	if (why)
		g_string_append_printf(tooltip, "\nNo name: %s", why);
}

/* Also finds the look of its total. */
static void put_tooltip(struct drawing *drawing, const struct xp_flame_frame *frame,
			const char *mark, struct xp_svg_look *look)
{
	const struct xp_svg *svg = drawing->svg;
	const struct xp_flame_label *label = XP_FLAME_LABEL(svg->flame, frame->label);
	g_autofree char *name = tooltip_text(label->name);
	g_autoptr(GString) tooltip = g_string_new(NULL);

	if (frame->crowd > 1)
		g_string_printf(tooltip, "%s narrow frames, of which the widest is ",
				xp_text_count(frame->crowd).text);
	g_string_append_printf(tooltip, "%s\nTotal: %s", name, mark);
	look->details = tooltip;
	svg->describe(svg->user, &frame->total, look);
	if (frame->self.stacks && label->function) {
		g_string_append(tooltip, "\nSelf: ");
		svg->describe(svg->user, &frame->self, &(struct xp_svg_look){ .details = tooltip });
	}
	if (frame->crowd <= 1)
		append_origin(tooltip, label);
	look->details = NULL;
	g_string_append(drawing->text, "<title>");
	put_escaped(drawing, tooltip->str);
	g_string_append(drawing->text, "</title>");
}

/* A name loses its template arguments and parameters first, then its scopes, and last its end. */
static char *shorten(const char *name, int columns)
{
	g_autofree char *unqualified = xp_label_unqualify(name, columns);
	g_autofree char *plain = xp_spell_fold(unqualified, '<', '>');
	g_autofree char *bare = xp_spell_fold(plain, '(', ')');
	char *start = bare, *end = g_strrstr(bare, "(...)");

	if (xp_text_width(name) <= columns || xp_text_width(bare) <= columns)
		return xp_label_shorten(name, columns);
	if (end && end > bare && !strstr(end, "::"))
		*end = '\0';
	while (xp_text_width(start) + (start > bare) > columns && (end = strstr(start, "::")))
		start = end + 2;
	if (xp_text_width(start) + (start > bare) <= columns)
		return g_strconcat(start > bare ? "…" : "", start, NULL);
	if (xp_text_width(start) <= columns)
		return g_strdup(start);
	for (end = start; (columns -= 1 + g_unichar_iswide(g_utf8_get_char(end))) > 0;)
		end = g_utf8_next_char(end);
	*end = '\0';
	return g_strconcat(start, "…", NULL);
}

static void put_label(struct drawing *drawing, const struct xp_flame_label *label,
		      const char *figure, double left, int top, double width)
{
	int columns = (int)((width - 2 * PADDING) / COLUMN), length = xp_text_width(figure);
	bool marked = drawing->svg->leans[0] && label->kind == XP_CODE_KERNEL;
	g_autofree char *fit = NULL, *name = NULL, *brief = NULL;

	if (columns < LEAST_LABEL)
		return;
	fit = fit_for_xml(label->name);
	name = g_strconcat(fit, marked ? "_[k]" : "", NULL);
	brief = shorten(name, columns);
	put_text(drawing, left + PADDING, top,
		 label->kind == XP_CODE_INLINED ? " font-style=\"italic\"" : "", brief);
	if (xp_text_width(brief) + 2 + length <= columns)
		put_text(drawing, left + width - PADDING - length * COLUMN, top,
			 " fill-opacity=\".75\"", figure);
}

/* It shows gains and losses even where they cancel; or else how much of the time is waiting. */
static void put_strip(struct drawing *drawing, const struct xp_flame_sum *sum, double gains,
		      double left, int top, double width)
{
	if (drawing->svg->is_signed) {
		put_rect(drawing, left, top, width * gains, STRIP_HEIGHT, GAIN_EDGE);
		put_rect(drawing, left + width * gains, top, width * (1 - gains), STRIP_HEIGHT,
			 LOSS_EDGE);
	} else if (sum->waited > 0) {
		put_rect(drawing, left, top, width * sum->waited / xp_flame_width(sum),
			 STRIP_HEIGHT, DIM);
		drawing->has_waits = true;
	}
}

static void put_frame(struct drawing *drawing, const struct xp_flame_frame *frame)
{
	const struct xp_svg *svg = drawing->svg;
	const struct xp_flame_label *label = XP_FLAME_LABEL(svg->flame, frame->label);
	enum xp_code_kind kind = kind_of(label, &frame->total);
	const char *mark = xp_flame_is_bound(svg->flame, &frame->total) ? svg->bound_mark : "";
	double left = MARGIN + frame->left * drawing->scale;
	double width = xp_flame_width(&frame->total) * drawing->scale;
	int top = drawing->top + (int)frame->depth * ROW_HEIGHT;
	int height = frame->crowd ? ROW_HEIGHT / 3 : ROW_HEIGHT - 1;
	g_autofree char *figure = NULL;
	struct xp_svg_look look = { 0 };

	/* A crowd ends its caller, and shows however narrow it is. */
	left -= fmax(1 - width, 0);
	width = fmax(width, 1) - (width > 3 ? 1 : 0.3);
	g_string_append(drawing->text, "<g>");
	put_tooltip(drawing, frame, mark, &look);
	put_rect(drawing, left, top, width, height,
		 svg->leans[0] && (look.lean != 0 || !frame->crowd) ? colour_of_lean(look.lean) :
		 frame->crowd					    ? CROWD :
								      colour_of_code(label, kind));
	put_strip(drawing, &frame->total, look.gains, left, top + height - STRIP_HEIGHT, width);
	figure = g_strconcat(mark, look.figure.text, NULL);
	if (!frame->crowd)
		put_label(drawing, label, figure, left, top, width);
	g_string_append(drawing->text, "</g>\n");
	drawing->has_crowd |= frame->crowd;
	drawing->has_kind[kind] |= !frame->crowd;
}

static void put_graph(struct drawing *drawing)
{
	const struct xp_flame *flame = drawing->svg->flame;
	double all = xp_flame_width(&XP_FLAME_FRAME(flame, 0)->total);
	uint32_t rows = 0;

	if (all <= 0) {
		put_sentence(drawing, "", "There is nothing to draw.", "");
		return;
	}
	drawing->scale = GRAPH_WIDTH / all;
	for (guint i = 0; i < flame->frames->len; i++) {
		put_frame(drawing, XP_FLAME_FRAME(flame, i));
		rows = MAX(rows, XP_FLAME_FRAME(flame, i)->depth + 1);
	}
	drawing->top += (int)rows * ROW_HEIGHT;
}

/* Returns where the next one starts. */
static double put_key(struct drawing *drawing, double left, uint32_t colour, int height,
		      const char *meaning)
{
	put_rect(drawing, left, drawing->top + (LINE_HEIGHT - height) / 2, FONT_SIZE, height,
		 colour);
	put_text(drawing, left + LINE_HEIGHT, drawing->top, "", meaning);
	return left + 2 * LINE_HEIGHT + xp_text_width(meaning) * COLUMN;
}

static void put_legend(struct drawing *drawing)
{
	static const uint32_t colours[] = { GAIN, LOSS, EVEN };
	const struct xp_svg *svg = drawing->svg;
	double left = MARGIN;

	for (size_t i = 0; svg->leans[0] && i < G_N_ELEMENTS(colours); i++)
		left = put_key(drawing, left, colours[i], FONT_SIZE, svg->leans[i]);
	for (int kind = 0; !svg->leans[0] && kind < XP_CODE_GROUP; kind++)
		if (drawing->has_kind[kind])
			left = put_key(drawing, left, paints[kind].colour, FONT_SIZE,
				       xp_code_kind_name(kind));
	if (svg->is_signed)
		left = put_key(drawing, put_key(drawing, left, GAIN_EDGE, STRIP_HEIGHT, "Gains"),
			       LOSS_EDGE, STRIP_HEIGHT, "Losses");
	if (drawing->has_waits)
		left = put_key(drawing, left, DIM, STRIP_HEIGHT, "Part spent waiting");
	if (drawing->has_crowd)
		put_key(drawing, left, CROWD, ROW_HEIGHT / 3, "Frames too narrow to draw");
	drawing->top += LINE_HEIGHT;
	put_sentence(drawing, "Callers are above their callees. ", svg->widths, "");
}

void xp_svg_draw(const struct xp_svg *svg, FILE *out)
{
	g_autoptr(GString) text = g_string_new(NULL);
	struct drawing drawing = { svg, text, .top = MARGIN };
	g_autofree char *title = tooltip_text(svg->title);
	int height;

	g_string_append(text, "<title>");
	put_escaped(&drawing, title);
	g_string_append(text, "</title>\n");
	put_sentence(&drawing, "", svg->title, " font-weight=\"bold\"");
	put_sentences(&drawing, "", svg->facts, DIM);
	put_sentences(&drawing, "! ", svg->caveats, CAVEAT);
	drawing.top += MARGIN;
	put_graph(&drawing);
	drawing.top += MARGIN;
	put_legend(&drawing);
	height = drawing.top + MARGIN;
	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\""
		" font-family=\"'DejaVu Sans Mono', Menlo, monospace\" font-size=\"%d\" fill=\"#%06x\" xml:space=\"preserve\">\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#%06x\"/>\n%s\n</svg>\n",
		WIDTH, height, WIDTH, height, FONT_SIZE, TEXT, PAPER, text->str);
}
