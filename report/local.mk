libexec_xprof_xprof_report_LDADD = $(REPORT_LIBS) $(PROTOBUF_LIBS)
libexec_xprof_xprof_report_SOURCES = report/cmd/main.c

# These are apart for a library that the others do without. With libopcodes comes another BFD.
libexec_xprof_xprof_annotate_LDADD = libreport.a $(LOWER_LIBS) $(JSON_LIBS) $(LZMA_LIBS) \
	$(OPCODES_LIBS) -liberty
libexec_xprof_xprof_annotate_SOURCES = report/cmd/annotate_command.c

if HAVE_ARCHIVE
pkglibexec_PROGRAMS += libexec/xprof/xprof-archive
endif
libexec_xprof_xprof_archive_CFLAGS = $(AM_CFLAGS) $(ARCHIVE_CFLAGS)
libexec_xprof_xprof_archive_LDADD = $(REPORT_LIBS) $(ARCHIVE_LIBS)
libexec_xprof_xprof_archive_SOURCES = \
	report/archive/scratch.c report/archive/scratch.h \
	report/archive/tar.c report/archive/tar.h \
	report/archive/unpack.c report/archive/unpack.h \
	report/cmd/archive_command.c \
	report/cmd/archive_main.c

dist_pkgdata_DATA += report/views/report.xsd

libreport_a_CFLAGS = $(AM_CFLAGS) $(CURL_CFLAGS) $(PROTOBUF_CFLAGS) $(XML_CFLAGS)
libreport_a_SOURCES = \
	report/annotate/branch_counts.c report/annotate/branch_counts.h \
	report/annotate/columns.c report/annotate/columns.h \
	report/annotate/excerpt.c report/annotate/excerpt.h \
	report/annotate/hot_functions.c report/annotate/hot_functions.h \
	report/annotate/json.c \
	report/annotate/listing.c report/annotate/listing.h \
	report/annotate/print.h \
	report/annotate/targets.c report/annotate/targets.h \
	report/annotate/text.c \
	report/cmd/commands.h \
	report/cmd/diff_command.c \
	report/cmd/diff_query.c report/cmd/diff_query.h \
	report/cmd/export_command.c \
	report/cmd/heap_moment.c report/cmd/heap_moment.h \
	report/cmd/html_options.c report/cmd/html_options.h \
	report/cmd/lookup_options.c report/cmd/lookup_options.h \
	report/cmd/memory_limit.c report/cmd/memory_limit.h \
	report/cmd/query.c report/cmd/query.h \
	report/cmd/report_command.c \
	report/diff/code.c report/diff/code.h \
	report/diff/comparison.c report/diff/comparison.h \
	report/diff/document.c \
	report/diff/header.c report/diff/header.h \
	report/diff/html.c \
	report/diff/measures.c report/diff/measures.h \
	report/diff/noise.c report/diff/noise.h \
	report/diff/pairing.c report/diff/pairing.h \
	report/diff/print.h \
	report/diff/side.c report/diff/side.h \
	report/diff/stable_name.c report/diff/stable_name.h \
	report/diff/tasks.c report/diff/tasks.h \
	report/diff/text.c \
	report/diff/unattributed.c report/diff/unattributed.h \
	report/model/data_access.c report/model/data_access.h \
	report/model/branches.c report/model/branches.h \
	report/model/code_kind.c report/model/code_kind.h \
	report/model/compare.h \
	report/model/filter.c report/model/filter.h \
	report/model/folding.c report/model/folding.h \
	report/model/gaps.c report/model/gaps.h \
	report/model/heap.c report/model/heap.h \
	report/model/inlining.c report/model/inlining.h \
	report/model/lookup.h \
	report/model/machinery.c report/model/machinery.h \
	report/model/needs.h \
	report/model/prefetch.c report/model/prefetch.h \
	report/model/profile.c report/model/profile.h \
	report/model/reshaping.c report/model/reshaping.h \
	report/model/selection.c report/model/selection.h \
	report/model/spelling.c report/model/spelling.h \
	report/model/sum.c report/model/sum.h \
	report/model/trace.c report/model/trace.h \
	report/model/wait_kinds.c report/model/wait_kinds.h \
	report/model/waits.c report/model/waits.h \
	report/model/wakers.c report/model/wakers.h \
	report/model/weigh.c report/model/weigh.h \
	report/symbols/binary/match.c report/symbols/binary/match.h \
	report/symbols/binary/object.c report/symbols/binary/object.h \
	report/symbols/binary/search.c report/symbols/binary/search.h \
	report/symbols/binary/servers.c report/symbols/binary/servers.h \
	report/symbols/binary/vmlinux.c report/symbols/binary/vmlinux.h \
	report/symbols/disassembly.c report/symbols/disassembly.h \
	report/symbols/dwarf/addresses.h \
	report/symbols/dwarf/inlines.c report/symbols/dwarf/inlines.h \
	report/symbols/dwarf/line_table.c report/symbols/dwarf/line_table.h \
	report/symbols/dwarf/sections.c report/symbols/dwarf/sections.h \
	report/symbols/dwarf/split.c report/symbols/dwarf/split.h \
	report/symbols/dwarf/split_ranges.c report/symbols/dwarf/split_ranges.h \
	report/symbols/dwarf/units.c report/symbols/dwarf/units.h \
	report/symbols/elf_names.c report/symbols/elf_names.h \
	report/symbols/extents.c report/symbols/extents.h \
	report/symbols/minidebug.c report/symbols/minidebug.h \
	report/symbols/objalloc.c \
	report/symbols/origins.c report/symbols/origins.h \
	report/symbols/plt.c report/symbols/plt.h \
	report/symbols/runtime_sources.c report/symbols/runtime_sources.h \
	report/symbols/source_files.c report/symbols/source_files.h \
	report/symbols/symbolize.c report/symbols/symbolize.h \
	report/symbols/symtab.c report/symbols/symtab.h \
	report/symbols/variables.c report/symbols/variables.h \
	report/views/burst_list.c report/views/burst_list.h \
	report/views/bursts.c report/views/bursts.h \
	report/views/csv.c \
	report/views/details.c report/views/details.h \
	report/views/document.c report/views/document.h \
	report/views/empty.c report/views/empty.h \
	report/views/figures.c report/views/figures.h \
	report/views/header.c report/views/header.h \
	report/views/json.c \
	report/views/keys.c report/views/keys.h \
	report/views/label.c report/views/label.h \
	report/views/lanes.c report/views/lanes.h \
	report/views/locks.c report/views/locks.h \
	report/views/margins.c report/views/margins.h \
	report/views/missing.c report/views/missing.h \
	report/views/outline.c report/views/outline.h \
	report/views/parties.c report/views/parties.h \
	report/views/shared_lines.c report/views/shared_lines.h \
	report/views/text.c report/views/text.h \
	report/views/timeline.c report/views/timeline.h \
	report/views/topdown.c report/views/topdown.h \
	report/views/tree.c report/views/tree.h \
	report/views/view.c report/views/view.h \
	report/views/xml.c

include report/browse/local.mk
include report/html/local.mk
include report/export/local.mk
include report/fleet/local.mk
include report/load/local.mk
