libexec_xprof_xprofd_SOURCES = daemon/main.c
libexec_xprof_xprofd_LDADD = $(DAEMON_LIBS)

libdaemon_a_SOURCES = \
	daemon/aggregate.c daemon/aggregate.h \
	daemon/batch.c daemon/batch.h \
	daemon/bpf.c daemon/bpf.h \
	daemon/budget.c daemon/budget.h \
	daemon/cgroup_names.c daemon/cgroup_names.h \
	daemon/commands.h \
	daemon/copier.c daemon/copier.h \
	daemon/counters.c daemon/counters.h \
	daemon/doctor.c \
	daemon/file_search.c daemon/file_search.h \
	daemon/hierarchy.c daemon/hierarchy.h \
	daemon/hotplug.c daemon/hotplug.h \
	daemon/idle.c daemon/idle.h \
	daemon/image.c daemon/image.h \
	daemon/images.c daemon/images.h \
	daemon/import_command.c \
	daemon/kallsyms.c daemon/kallsyms.h \
	daemon/kernel.c daemon/kernel.h \
	daemon/kernel_names.c daemon/kernel_names.h \
	daemon/maps.c daemon/maps.h \
	daemon/options.c daemon/options.h \
	daemon/pipeline.c daemon/pipeline.h \
	daemon/plan.c daemon/plan.h \
	daemon/priority.c daemon/priority.h \
	daemon/privilege.c daemon/privilege.h \
	daemon/record_command.c \
	daemon/recorder.c daemon/recorder.h \
	daemon/repeat.c daemon/repeat.h \
	daemon/request.c daemon/request.h \
	daemon/retention.c daemon/retention.h \
	daemon/rings.c daemon/rings.h \
	daemon/route.c daemon/route.h \
	daemon/sampler.c daemon/sampler.h \
	daemon/scribe.c daemon/scribe.h \
	daemon/service.c daemon/service.h \
	daemon/standby.c daemon/standby.h \
	daemon/start_command.c \
	daemon/summary.c daemon/summary.h \
	daemon/switches.c daemon/switches.h \
	daemon/target.c daemon/target.h \
	daemon/tasks.c daemon/tasks.h \
	daemon/totals.c daemon/totals.h \
	daemon/twins.c daemon/twins.h \
	daemon/vdso.c daemon/vdso.h \
	daemon/vitals.c daemon/vitals.h \
	daemon/waits.c daemon/waits.h \
	daemon/waker.c daemon/waker.h

include daemon/import/local.mk
include daemon/jit/local.mk
include daemon/unwind/local.mk
