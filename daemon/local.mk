libexec_xprof_xprofd_SOURCES = daemon/cmd/main.c
libexec_xprof_xprofd_LDADD = $(DAEMON_LIBS)

# A runtime's local.mk adds its own to these two, and has its C file depend on the object.
BPF_TEXTS = daemon/source/bpf/copy.bpf.c daemon/source/bpf/go_stacks.bpf.h \
	daemon/source/bpf/kernel.h daemon/source/bpf/reader.bpf.h daemon/source/bpf/ring.bpf.h \
	daemon/source/bpf/ring_writer.bpf.h daemon/source/bpf/stack_bounds.bpf.h
BPF_OBJECTS = daemon/source/bpf/copy.bpf.o
EXTRA_DIST += $(BPF_TEXTS)
CLEANFILES += $(BPF_OBJECTS)

if HAVE_BPF
daemon/source/bpf/loader.$(OBJEXT): daemon/source/bpf/copy.bpf.o
endif

# -g gives the descriptions of types, by which libbpf fits a program to the kernel.
$(BPF_OBJECTS): $(BPF_TEXTS) daemon/source/bpf/layout.h daemon/copy_hint.h daemon/go_thread.h \
		daemon/reading.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(BPF_CLANG) -target bpfel -mcpu=v2 -ffreestanding \
		-O2 -g -fdebug-compilation-dir=. -Wall -Wextra -I$(top_srcdir) $(BPF_CFLAGS) \
		-c $(srcdir)/$(@:.o=.c) -o $@

libdaemon_a_SOURCES = \
	daemon/cmd/commands.h \
	daemon/cmd/doctor.c \
	daemon/cmd/import_command.c \
	daemon/cmd/known_work.c daemon/cmd/known_work.h \
	daemon/cmd/options.c daemon/cmd/options.h \
	daemon/cmd/record_command.c \
	daemon/cmd/repeat.c daemon/cmd/repeat.h \
	daemon/cmd/self_test.c daemon/cmd/self_test.h \
	daemon/cmd/start_command.c \
	daemon/cmd/summary.c daemon/cmd/summary.h \
	daemon/copy_hint.h \
	daemon/go_thread.h \
	daemon/measure/blocked.c daemon/measure/blocked.h \
	daemon/measure/details.c daemon/measure/details.h \
	daemon/measure/futex.c daemon/measure/futex.h \
	daemon/measure/heap.c daemon/measure/heap.h \
	daemon/measure/kept_stacks.c daemon/measure/kept_stacks.h \
	daemon/measure/observation.h \
	daemon/measure/unseen_heaps.c daemon/measure/unseen_heaps.h \
	daemon/measure/waits.c daemon/measure/waits.h \
	daemon/reading.h \
	daemon/request.c daemon/request.h \
	daemon/run/attacher.c daemon/run/attacher.h \
	daemon/run/daemon_status.c daemon/run/daemon_status.h \
	daemon/run/flusher.c daemon/run/flusher.h \
	daemon/run/importer.c daemon/run/importer.h \
	daemon/run/pipeline.c daemon/run/pipeline.h \
	daemon/run/poller.c daemon/run/poller.h \
	daemon/run/privilege.c daemon/run/privilege.h \
	daemon/run/recorder.c daemon/run/recorder.h \
	daemon/run/recording.c daemon/run/recording.h \
	daemon/run/service.c daemon/run/service.h \
	daemon/run/standby.c daemon/run/standby.h \
	daemon/sample.h \
	daemon/settings.c daemon/settings.h \
	daemon/source/bpf/bpf_stacks.c daemon/source/bpf/bpf_stacks.h \
	daemon/source/bpf/copy_reader.c daemon/source/bpf/copy_reader.h \
	daemon/source/bpf/layout.h \
	daemon/source/bpf/kernel_types.c daemon/source/bpf/kernel_types.h \
	daemon/source/bpf/loader.c daemon/source/bpf/loader.h \
	daemon/source/bpf/object.h \
	daemon/source/bpf/support.c daemon/source/bpf/support.h \
	daemon/source/import/event_name.c daemon/source/import/event_name.h \
	daemon/source/import/event_slots.c daemon/source/import/event_slots.h \
	daemon/source/import/import_source.c daemon/source/import/import_source.h \
	daemon/source/perf/budget.c daemon/source/perf/budget.h \
	daemon/source/perf/counters.c daemon/source/perf/counters.h \
	daemon/source/perf/details.c daemon/source/perf/details.h \
	daemon/source/perf/hotplug.c daemon/source/perf/hotplug.h \
	daemon/source/perf/idle.c daemon/source/perf/idle.h \
	daemon/source/perf/mapping_bells.c daemon/source/perf/mapping_bells.h \
	daemon/source/perf/pausers.c daemon/source/perf/pausers.h \
	daemon/source/perf/plan.c daemon/source/perf/plan.h \
	daemon/source/perf/rings.c daemon/source/perf/rings.h \
	daemon/source/perf/sampler.c daemon/source/perf/sampler.h \
	daemon/source/perf/split_clock.c daemon/source/perf/split_clock.h \
	daemon/source/perf/standstill.c daemon/source/perf/standstill.h \
	daemon/source/perf/wakings.c daemon/source/perf/wakings.h \
	daemon/source/perf_event.c daemon/source/perf_event.h \
	daemon/source/source.h \
	daemon/stack/examination.c daemon/stack/examination.h \
	daemon/stack/hints.c daemon/stack/hints.h \
	daemon/stack/joins.c daemon/stack/joins.h \
	daemon/stack/pause/paused_vms.c daemon/stack/pause/paused_vms.h \
	daemon/stack/runtime/go/crossing.c \
	daemon/stack/runtime/go/crossing.h \
	daemon/stack/runtime/go/go.c \
	daemon/stack/runtime/jit/announcement.c daemon/stack/runtime/jit/announcement.h \
	daemon/stack/runtime/jit/code_map.c daemon/stack/runtime/jit/code_map.h \
	daemon/stack/runtime/jit/compiler.c daemon/stack/runtime/jit/compiler.h \
	daemon/stack/runtime/jit/dotnet.c daemon/stack/runtime/jit/dotnet.h \
	daemon/stack/runtime/jit/jit.c \
	daemon/stack/runtime/jit/names.c daemon/stack/runtime/jit/names.h \
	daemon/stack/runtime/jit/reader.c daemon/stack/runtime/jit/reader.h \
	daemon/stack/runtime/jit/rules.c daemon/stack/runtime/jit/rules.h \
	daemon/stack/runtime/runtime.h \
	daemon/stack/runtime/vm.c daemon/stack/runtime/vm.h \
	daemon/stack/runtimes.c daemon/stack/runtimes.h \
	daemon/stack/slowdown.c daemon/stack/slowdown.h \
	daemon/stack/stacks.c daemon/stack/stacks.h \
	daemon/stack/unwind/arch/aarch64.c \
	daemon/stack/unwind/arch/aarch64_action.c daemon/stack/unwind/arch/aarch64_action.h \
	daemon/stack/unwind/arch/action.h \
	daemon/stack/unwind/arch/arch.c daemon/stack/unwind/arch/arch.h \
	daemon/stack/unwind/arch/i386.c \
	daemon/stack/unwind/arch/instruction.h \
	daemon/stack/unwind/arch/registers.h \
	daemon/stack/unwind/arch/rule.h \
	daemon/stack/unwind/arch/x86.c daemon/stack/unwind/arch/x86.h \
	daemon/stack/unwind/arch/x86_64.c \
	daemon/stack/unwind/arch/x86_action.c \
	daemon/stack/unwind/arch/x86_decode.c \
	daemon/stack/unwind/cfi.c daemon/stack/unwind/cfi.h \
	daemon/stack/unwind/cfi_row.c daemon/stack/unwind/cfi_row.h \
	daemon/stack/unwind/chain.c daemon/stack/unwind/chain.h \
	daemon/stack/unwind/code.c daemon/stack/unwind/code.h \
	daemon/stack/unwind/derive/dead_ends.c daemon/stack/unwind/derive/dead_ends.h \
	daemon/stack/unwind/derive/derive.c daemon/stack/unwind/derive/derive.h \
	daemon/stack/unwind/derive/listing.c daemon/stack/unwind/derive/listing.h \
	daemon/stack/unwind/derive/paths.c daemon/stack/unwind/derive/paths.h \
	daemon/stack/unwind/derive/shape.c daemon/stack/unwind/derive/shape.h \
	daemon/stack/unwind/derive/symbolic.c daemon/stack/unwind/derive/symbolic.h \
	daemon/stack/unwind/frame_rules.c daemon/stack/unwind/frame_rules.h \
	daemon/stack/unwind/frames.h \
	daemon/stack/unwind/no_cfi.c daemon/stack/unwind/no_cfi.h \
	daemon/stack/unwind/plain_frames.c daemon/stack/unwind/plain_frames.h \
	daemon/stack/unwind/program.c daemon/stack/unwind/program.h \
	daemon/stack/unwind/rule_cache.c daemon/stack/unwind/rule_cache.h \
	daemon/stack/unwind/stack_copy.c daemon/stack/unwind/stack_copy.h \
	daemon/stack/unwind/walk.c daemon/stack/unwind/walk.h \
	daemon/stack/unwind/walker.h \
	daemon/stack/vms.c daemon/stack/vms.h \
	daemon/store/aggregate.c daemon/store/aggregate.h \
	daemon/store/batch.c daemon/store/batch.h \
	daemon/store/copier.c daemon/store/copier.h \
	daemon/store/function_names.c daemon/store/function_names.h \
	daemon/store/image_entries.c daemon/store/image_entries.h \
	daemon/store/kernel_names.c daemon/store/kernel_names.h \
	daemon/store/retention.c daemon/store/retention.h \
	daemon/store/staging.c daemon/store/staging.h \
	daemon/store/writer_thread.c daemon/store/writer_thread.h \
	daemon/system/cgroup_names.c daemon/system/cgroup_names.h \
	daemon/system/data_maps.c daemon/system/data_maps.h \
	daemon/system/function_table.c daemon/system/function_table.h \
	daemon/system/image.c daemon/system/image.h \
	daemon/system/jit_files.c daemon/system/jit_files.h \
	daemon/system/live/bpf.c daemon/system/live/bpf.h \
	daemon/system/live/cgroups.c daemon/system/live/cgroups.h \
	daemon/system/live/file_search.c daemon/system/live/file_search.h \
	daemon/system/live/images.c daemon/system/live/images.h \
	daemon/system/live/jit_file.c daemon/system/live/jit_file.h \
	daemon/system/live/jit_files.c daemon/system/live/jit_files.h \
	daemon/system/live/kernel.c daemon/system/live/kernel.h \
	daemon/system/live/live.c daemon/system/live/live.h \
	daemon/system/live/mapped_file.c daemon/system/live/mapped_file.h \
	daemon/system/live/stack_watcher.c daemon/system/live/stack_watcher.h \
	daemon/system/live/vdso.c daemon/system/live/vdso.h \
	daemon/system/maps.c daemon/system/maps.h \
	daemon/system/recorded/boot.c daemon/system/recorded/boot.h \
	daemon/system/recorded/images.c daemon/system/recorded/images.h \
	daemon/system/recorded/jit_files.c daemon/system/recorded/jit_files.h \
	daemon/system/recorded/kernel.c daemon/system/recorded/kernel.h \
	daemon/system/recorded/path_history.c daemon/system/recorded/path_history.h \
	daemon/system/recorded/recorded.c daemon/system/recorded/recorded.h \
	daemon/system/recorded/search_paths.c daemon/system/recorded/search_paths.h \
	daemon/system/stack_watcher.h \
	daemon/system/system.c daemon/system/system.h \
	daemon/system/tasks.c daemon/system/tasks.h

include daemon/source/heap/local.mk
include daemon/stack/runtime/hotspot/local.mk
include daemon/stack/runtime/others/local.mk
include daemon/stack/runtime/python/local.mk
include daemon/stack/runtime/v8/local.mk
