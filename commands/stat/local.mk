libexec_xprof_xprof_stat_SOURCES = commands/stat/main.c
libexec_xprof_xprof_stat_LDADD = libstat.a libprocess.a libperf.a $(LOWER_LIBS) $(JSON_LIBS) -liberty

libstat_a_SOURCES = \
	commands/stat/calls.c commands/stat/calls.h \
	commands/stat/choice.c commands/stat/choice.h \
	commands/stat/cost.c commands/stat/cost.h \
	commands/stat/csv.c \
	commands/stat/follower.c commands/stat/follower.h \
	commands/stat/functions.c commands/stat/functions.h \
	commands/stat/group.c commands/stat/group.h \
	commands/stat/images.c commands/stat/images.h \
	commands/stat/json.c \
	commands/stat/count_set.c commands/stat/count_set.h \
	commands/stat/meter.h \
	commands/stat/options.c commands/stat/options.h \
	commands/stat/print.h \
	commands/stat/probes.c commands/stat/probes.h \
	commands/stat/request.h \
	commands/stat/run.c commands/stat/run.h \
	commands/stat/scope.c commands/stat/scope.h \
	commands/stat/sites.c commands/stat/sites.h \
	commands/stat/table.c commands/stat/table.h \
	commands/stat/text.c \
	commands/stat/totals.c \
	commands/stat/tracer.c
