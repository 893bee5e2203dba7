libreport_a_SOURCES += \
	report/html/data.c report/html/data.h \
	report/html/document.c report/html/document.h \
	report/html/excerpts.c report/html/excerpts.h \
	report/html/measures.c report/html/measures.h \
	report/html/plan.c report/html/plan.h \
	report/html/report.c report/html/report.h \
	report/html/rows.c report/html/rows.h \
	report/html/tables.c report/html/tables.h \
	report/html/timing.c report/html/timing.h \
	report/html/values.c report/html/values.h

nodist_libreport_a_SOURCES = report/html/assets.c
CLEANFILES += report/html/assets.c

# A module comes after those that it imports.
PAGE_FILES = \
	report/html/page/page.html \
	report/html/page/colours.css \
	report/html/page/page.css \
	report/html/page/labels.js \
	report/html/page/format.js \
	report/html/page/axis.js \
	report/html/page/data.js \
	report/html/page/sum.js \
	report/html/page/tree.js \
	report/html/page/doubts.js \
	report/html/page/tally.js \
	report/html/page/branch.js \
	report/html/page/threads.js \
	report/html/page/figures.js \
	report/html/page/dom.js \
	report/html/page/address.js \
	report/html/page/state.js \
	report/html/page/search.js \
	report/html/page/columns.js \
	report/html/page/palette.js \
	report/html/page/pieces.js \
	report/html/page/bursts.js \
	report/html/page/bars.js \
	report/html/page/model.js \
	report/html/page/tooltip.js \
	report/html/page/boxes.js \
	report/html/page/paint.js \
	report/html/page/tour.js \
	report/html/page/flame.js \
	report/html/page/ruler.js \
	report/html/page/dragging.js \
	report/html/page/timeline.js \
	report/html/page/heat.js \
	report/html/page/tracks.js \
	report/html/page/chart.js \
	report/html/page/lanes.js \
	report/html/page/moments.js \
	report/html/page/table.js \
	report/html/page/calls.js \
	report/html/page/source.js \
	report/html/page/details.js \
	report/html/page/header.js \
	report/html/page/theme.js \
	report/html/page/controls.js \
	report/html/page/shortcuts.js \
	report/html/page/divider.js \
	report/html/page/main.js

report/html/assets.c: report/html/embed.awk $(PAGE_FILES) Makefile
	$(AM_V_GEN)$(MKDIR_P) report/html && (cd $(srcdir) && \
		LC_ALL=C $(AWK) -f report/html/embed.awk $(PAGE_FILES)) >$@.new && mv $@.new $@

EXTRA_DIST += $(PAGE_FILES) report/html/embed.awk tests/browser/cases.mjs tests/browser/chromium.mjs \
	tests/browser/figures.mjs tests/browser/moments.mjs tests/browser/navigation.mjs \
	tests/browser/pane.mjs tests/browser/reader.mjs report/html/.npmrc report/html/eslint.config.mjs \
	report/html/package-lock.json report/html/package.json report/html/tsconfig.json
