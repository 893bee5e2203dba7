libexec_xprof_xprofd_SOURCES = daemon/cmd/main.c
libexec_xprof_xprofd_LDADD = $(DAEMON_LIBS)

libdaemon_a_SOURCES = \
	daemon/cmd/commands.h \
	daemon/cmd/doctor.c \
	daemon/cmd/import_command.c \
	daemon/cmd/options.c daemon/cmd/options.h \
	daemon/cmd/record_command.c \
	daemon/cmd/repeat.c daemon/cmd/repeat.h \
	daemon/cmd/start_command.c \
	daemon/cmd/summary.c daemon/cmd/summary.h \
	daemon/measure/switches.c daemon/measure/switches.h \
	daemon/measure/waits.c daemon/measure/waits.h \
	daemon/request.c daemon/request.h \
	daemon/run/daemon_status.c daemon/run/daemon_status.h \
	daemon/run/importer.c daemon/run/importer.h \
	daemon/run/pipeline.c daemon/run/pipeline.h \
	daemon/run/priority.c daemon/run/priority.h \
	daemon/run/privilege.c daemon/run/privilege.h \
	daemon/run/recorder.c daemon/run/recorder.h \
	daemon/run/service.c daemon/run/service.h \
	daemon/run/totals.c daemon/run/totals.h \
	daemon/source/import/adapter.c daemon/source/import/adapter.h \
	daemon/source/import/event_name.c daemon/source/import/event_name.h \
	daemon/source/import/event_slots.c daemon/source/import/event_slots.h \
	daemon/source/perf/budget.c daemon/source/perf/budget.h \
	daemon/source/perf/counters.c daemon/source/perf/counters.h \
	daemon/source/perf/hotplug.c daemon/source/perf/hotplug.h \
	daemon/source/perf/idle.c daemon/source/perf/idle.h \
	daemon/source/perf/plan.c daemon/source/perf/plan.h \
	daemon/source/perf/poller.c daemon/source/perf/poller.h \
	daemon/source/perf/rings.c daemon/source/perf/rings.h \
	daemon/source/perf/sampler.c daemon/source/perf/sampler.h \
	daemon/source/perf/split_clock.c daemon/source/perf/split_clock.h \
	daemon/source/perf/standby.c daemon/source/perf/standby.h \
	daemon/source/perf/target.c daemon/source/perf/target.h \
	daemon/stack/runtime/go/rules.c daemon/stack/runtime/go/rules.h \
	daemon/stack/runtime/jit/announcement.c daemon/stack/runtime/jit/announcement.h \
	daemon/stack/runtime/jit/feed.c daemon/stack/runtime/jit/feed.h \
	daemon/stack/runtime/jit/growth.c daemon/stack/runtime/jit/growth.h \
	daemon/stack/runtime/jit/live_files.c daemon/stack/runtime/jit/live_files.h \
	daemon/stack/runtime/jit/names.c daemon/stack/runtime/jit/names.h \
	daemon/stack/runtime/jit/rules.c daemon/stack/runtime/jit/rules.h \
	daemon/stack/runtime/jit/space.c daemon/stack/runtime/jit/space.h \
	daemon/stack/runtime/jit/tail.c daemon/stack/runtime/jit/tail.h \
	daemon/stack/runtime/jit/watch.c daemon/stack/runtime/jit/watch.h \
	daemon/stack/stacks.c daemon/stack/stacks.h \
	daemon/stack/unwind/aarch64.c \
	daemon/stack/unwind/arch.c daemon/stack/unwind/arch.h \
	daemon/stack/unwind/cfi_guard.c daemon/stack/unwind/cfi_guard.h \
	daemon/stack/unwind/code.c daemon/stack/unwind/code.h \
	daemon/stack/unwind/i386.c \
	daemon/stack/unwind/instruction.h \
	daemon/stack/unwind/program.c daemon/stack/unwind/program.h \
	daemon/stack/unwind/registers.h \
	daemon/stack/unwind/rule.h \
	daemon/stack/unwind/rule_cache.c daemon/stack/unwind/rule_cache.h \
	daemon/stack/unwind/shape.c daemon/stack/unwind/shape.h \
	daemon/stack/unwind/walk.c daemon/stack/unwind/walk.h \
	daemon/stack/unwind/x86.c daemon/stack/unwind/x86.h \
	daemon/stack/unwind/x86_64.c \
	daemon/stack/unwind/x86_decode.c \
	daemon/store/aggregate.c daemon/store/aggregate.h \
	daemon/store/batch.c daemon/store/batch.h \
	daemon/store/copier.c daemon/store/copier.h \
	daemon/store/kernel_names.c daemon/store/kernel_names.h \
	daemon/store/retention.c daemon/store/retention.h \
	daemon/store/staging.c daemon/store/staging.h \
	daemon/store/writer_thread.c daemon/store/writer_thread.h \
	daemon/system/cgroup_names.c daemon/system/cgroup_names.h \
	daemon/system/image.c daemon/system/image.h \
	daemon/system/images.c daemon/system/images.h \
	daemon/system/kernel.c daemon/system/kernel.h \
	daemon/system/live/bpf.c daemon/system/live/bpf.h \
	daemon/system/live/file_search.c daemon/system/live/file_search.h \
	daemon/system/live/hierarchy.c daemon/system/live/hierarchy.h \
	daemon/system/live/kallsyms.c daemon/system/live/kallsyms.h \
	daemon/system/live/route.c daemon/system/live/route.h \
	daemon/system/live/vdso.c daemon/system/live/vdso.h \
	daemon/system/maps.c daemon/system/maps.h \
	daemon/system/recorded/files.c daemon/system/recorded/files.h \
	daemon/system/recorded/jit_files.c daemon/system/recorded/jit_files.h \
	daemon/system/recorded/kernel_parts.c daemon/system/recorded/kernel_parts.h \
	daemon/system/recorded/path_history.c daemon/system/recorded/path_history.h \
	daemon/system/recorded/provenance.c daemon/system/recorded/provenance.h \
	daemon/system/recorded/search_paths.c daemon/system/recorded/search_paths.h \
	daemon/system/tasks.c daemon/system/tasks.h
