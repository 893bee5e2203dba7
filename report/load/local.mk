libreport_a_SOURCES += \
	report/load/blocks.c report/load/blocks.h \
	report/load/details.c report/load/details.h \
	report/load/jit_frames.c report/load/jit_frames.h \
	report/load/jit_history.c report/load/jit_history.h \
	report/load/load.c report/load/load.h \
	report/load/numbering.c report/load/numbering.h \
	report/load/segments.c report/load/segments.h \
	report/load/stack_sums.c report/load/stack_sums.h \
	report/load/survey.c report/load/survey.h \
	report/load/totals.c report/load/totals.h \
	report/load/unpacked.c report/load/unpacked.h \
	report/load/unseen.c report/load/unseen.h \
	report/load/windowing.c report/load/windowing.h
