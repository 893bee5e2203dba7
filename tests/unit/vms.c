/* The VMs of a recording, with a made-up runtime whose one function is named by its memory. */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>

#include "daemon/source/perf/standstill.h"
#include "daemon/stack/pause/paused_vms.h"
#include "daemon/stack/vms.h"
#include "libbase/clock.h"
#include "libbase/file.h"
#include "tests/unit/suites.h"

enum {
	APP = 100,
	OTHER = 200,
	CODE = 0x10000000,
	CODE_BYTES = 1 << 28,
	TOO_MANY_BYTES = 64 << 20,
};

struct state {
	uint64_t word;
};

struct task {
	struct xp_process process;
	struct xp_thread thread;
};

static struct xp_vms *vms;
static struct xp_image *binary;
static sem_t unblocked;

static struct {
	uint32_t blocked_pid; /* the opening of its memory waits for `unblocked` */
	unsigned reads;	      /* in each inspection */
	size_t bytes;	      /* that each VM claims */
	_Atomic int states, opened;
} fake;

/* A process's memory holds its pid. */
static int open_memory(uint32_t pid)
{
	int fd = memfd_create("memory", MFD_CLOEXEC);

	if (pid == fake.blocked_pid)
		sem_wait(&unblocked);
	fake.opened++;
	ck_assert_int_eq(xp_file_write_at(fd, &(uint64_t){ pid }, sizeof(uint64_t), 0), 0);
	return fd;
}

static struct xp_vm_facts *examine(const struct xp_exports *exports G_GNUC_UNUSED)
{
	return g_memdup2(&(struct xp_vm_facts){ .name = "fake" }, sizeof(struct xp_vm_facts));
}

static void look(struct xp_vm *vm)
{
	for (unsigned i = 0; i < fake.reads; i++)
		((struct state *)vm->state)->word = xp_vm_word(vm, 0);
}

static enum xp_walk_end add_frames(struct xp_vm *vm, const struct xp_reading *reading,
				   struct xp_user_stack *stack, enum xp_walk_end end)
{
	char name[32];

	if (!vm->state) {
		vm->state = g_new0(struct state, 1);
		fake.states++;
	}
	if (!xp_vm_inspect(vm, look))
		return end;
	vm->bytes = fake.bytes;
	g_snprintf(name, sizeof(name), "%s%u", reading ? "read" : "f",
		   (unsigned)((struct state *)vm->state)->word);
	xp_frames_add(stack->frames, vm->failure ?
					     xp_vm_unknown_frame(vm, vm->failure) :
					     xp_vm_frame(vm, xp_vm_function(vm, name, "", 0), 0));
	return end;
}

static void forget(struct xp_vm *vm)
{
	g_free(vm->state);
	fake.states--;
}

static void read_stopped(struct xp_vm *vm G_GNUC_UNUSED, uint64_t pthread, GByteArray *reading)
{
	g_byte_array_append(reading, (const uint8_t *)&pthread, sizeof(pthread));
}

static const struct xp_runtime runtime = {
	.examine = examine, .vm_frames = add_frames, .forget = forget, .read_stopped = read_stopped
};

static struct xp_image *own_program(void)
{
	struct xp_image *image = xp_image_new(XP_IMAGE_FILE, "/runtime");
	int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct stat status;

	ck_assert_int_eq(fstat(fd, &status), 0);
	xp_image_set_file(image, fd, &status);
	return image;
}

static void begin_with(int (*opener)(uint32_t pid), bool pauses)
{
	static const struct xp_runtime *const runtimes[] = { &runtime, NULL };
	static struct xp_process_reader reader;

	memset(&fake, 0, sizeof(fake));
	fake.reads = 1;
	reader.open_memory = opener;
	binary = own_program();
	vms = xp_vms_new(runtimes, (struct xp_vms_setup){ &reader, .pauses = pauses });
}

static void map(struct task *task, uint64_t start, struct xp_image *image)
{
	struct xp_mapping mapping = { start, start + CODE_BYTES, start, image };

	xp_vms_map(vms, &task->process, mapping);
	xp_maps_add(&task->process.maps, mapping);
}

static void start(struct task *task, uint32_t pid)
{
	*task = (struct task){ .process.pid = pid, .thread.process = &task->process };
	map(task, CODE, binary);
}

static void stop(struct task *task)
{
	xp_vms_end(vms, &task->process);
	xp_maps_clear(&task->process.maps);
}

static void end(struct task *task)
{
	stop(task);
	xp_vms_free(vms);
	xp_image_put(binary);
	ck_assert_int_eq(fake.states, 0);
}

/* The function that a sample gets, or the reason that it has none; "" if nothing is added. */
static const char *function_of(struct task *task, const struct xp_sample *sample)
{
	static struct xp_frames frames;
	struct xp_user_stack stack = { sample, .frames = &frames, .copy.word_size = 8 };
	const struct xp_frame *added = &frames.frame[1];

	frames.count = 1;
	frames.frame[0] = (struct xp_frame){ .image = binary };
	xp_vms_add_frames(vms, &task->thread, &stack, XP_WALK_ROOT);
	if (frames.count == 1)
		return "";
	return added->image->problem ?
		       added->image->problem :
		       xp_function_table_symbol(added->image->functions, added->offset).name;
}

static const char *function(struct task *task)
{
	return function_of(task, &(struct xp_sample){ 0 });
}

START_TEST(a_read_that_blocks_holds_up_only_its_own_vm)
{
	struct task app, other;

	begin_with(open_memory, false);
	start(&app, APP);
	start(&other, OTHER);
	fake.blocked_pid = APP;
	xp_io_set_patience(XP_MS);
	for (int i = 0; i < 3; i++) {
		ck_assert_str_eq(function(&app), "");
		ck_assert_ptr_nonnull(strstr(app.thread.missing, "did not return"));
		ck_assert_str_eq(function(&other), "f200");
	}
	sem_post(&unblocked);
	xp_io_settle(10 * XP_SECOND);
	xp_io_set_patience(0);
	ck_assert_str_eq(function(&app), "f100");
	ck_assert_ptr_null(app.thread.missing);
	stop(&other);
	end(&app);
}
END_TEST

START_TEST(a_vm_that_ends_within_a_read_is_freed_after_it)
{
	struct task app;

	begin_with(open_memory, false);
	start(&app, APP);
	fake.blocked_pid = APP;
	xp_io_set_patience(XP_MS);
	ck_assert_str_eq(function(&app), "");
	xp_io_set_patience(0);
	stop(&app);
	ck_assert_int_eq(fake.states, 1);
	sem_post(&unblocked);
	while (fake.states)
		g_usleep(1000);
	end(&app);
}
END_TEST

START_TEST(an_endless_walk_is_cut_short_and_costs_other_vms_nothing)
{
	struct task app, other;

	begin_with(open_memory, false);
	start(&app, APP);
	start(&other, OTHER);
	fake.reads = 100000;
	for (int i = 0; i < 10; i++)
		ck_assert_ptr_nonnull(
			strstr(function(&app), "kept the collector from its samples"));
	fake.reads = 1;
	ck_assert_str_eq(function(&other), "f200");
	stop(&other);
	end(&app);
}
END_TEST

START_TEST(beyond_the_bound_on_memory_all_vms_start_anew)
{
	struct task app, other;

	begin_with(open_memory, false);
	start(&app, APP);
	start(&other, OTHER);
	function(&other);
	fake.bytes = TOO_MANY_BYTES;
	function(&app);
	ck_assert_int_eq(fake.states, 2);
	fake.bytes = 0;
	ck_assert_str_eq(function(&app), "f100");
	ck_assert_int_eq(fake.states, 1);
	ck_assert_str_eq(function(&other), "f200");
	ck_assert_int_eq(fake.states, 2);
	stop(&other);
	end(&app);
}
END_TEST

START_TEST(a_forked_child_is_read_from_its_own_memory_once_it_has_a_sample)
{
	struct task app, child = { { OTHER, .unexamined = true }, { .process = &child.process } };

	begin_with(open_memory, false);
	start(&app, APP);
	xp_maps_copy(&child.process.maps, &app.process.maps);
	xp_vms_fork(vms, &child.process);
	ck_assert_ptr_null(child.process.vms);
	stop(&app);
	ck_assert_str_eq(function(&child), "f200");
	ck_assert_int_eq(fake.opened, 1);
	end(&child);
}
END_TEST

START_TEST(an_exec_ends_a_vm_but_a_second_copy_of_its_runtime_does_not)
{
	struct xp_image *second = own_program();
	struct task app;

	begin_with(open_memory, false);
	start(&app, APP);
	function(&app);
	map(&app, CODE + CODE_BYTES, second);
	ck_assert_str_eq(function(&app), "f100");
	ck_assert_int_eq(fake.opened, 1);
	stop(&app);
	ck_assert_int_eq(fake.states, 0);
	ck_assert_str_eq(function(&app), "");
	ck_assert(!xp_vms_poll(vms));
	map(&app, CODE, binary);
	ck_assert_str_eq(function(&app), "f100");
	ck_assert_int_eq(fake.opened, 2);
	xp_image_put(second);
	end(&app);
}
END_TEST

/* Pauses this very thread at a sample whose stack is `stack`, of which `copy` was taken. */
static const char *function_of_pause(struct task *task, const uint8_t *stack, const uint8_t *copy,
				     uint64_t time_ns)
{
	const struct xp_arch *arch = xp_arch_native();
	uint64_t regs[XP_MAX_REGS];
	struct xp_sample sample = { .pid = (uint32_t)getpid(),
				    .tid = (uint32_t)gettid(),
				    .time_ns = time_ns,
				    .regs = regs,
				    .regs_mask = arch->perf_regs,
				    .machine = arch->elf_machine,
				    .stack = copy,
				    .stack_size = 64 };
	g_autoptr(GByteArray) read = NULL;

	for (size_t i = 0; i < XP_MAX_REGS; i++)
		regs[i] = (uintptr_t)stack;
	read = xp_paused_vms_hooks.read(&sample);
	ck_assert_ptr_nonnull(read);
	xp_paused_vms_hooks.apply(read, &sample);
	if (sample.reading.tag)
		ck_assert_uint_eq(xp_word_at(sample.reading.bytes, 0), (uintptr_t)pthread_self());
	return function_of(task, &sample);
}

START_TEST(a_pause_counts_only_with_the_samples_stack_and_program)
{
	const uint8_t stack[64] = { 1 }, changed[64] = { 1, [63] = 1 };
	uint64_t before_ns = xp_now_ns();
	struct task app;

	begin_with(xp_procfs_open_memory, true);
	fake.reads = 0;
	start(&app, (uint32_t)getpid());
	ck_assert_str_eq(function_of_pause(&app, stack, stack, xp_now_ns()), "read0");
	ck_assert_str_eq(function_of_pause(&app, stack, changed, xp_now_ns()), "f0");
	ck_assert_str_eq(function_of_pause(&app, stack, stack, before_ns), "f0");
	end(&app);
}
END_TEST

struct task_switch {
	unsigned cpu;
	uint32_t tid;
	bool out;
	uint64_t time_us;
};

/* The sample is at 1000 µs, and the look lasts from 2000 to 2100. */
static const struct {
	bool stands_still;
	struct task_switch switches[4];
} histories[] = {
	{ true, { { 0, APP, true, 1030 } } },
	{ true, { { 0, APP, true, 1030 }, { 0, APP, false, 2101 } } },
	{ true, { { 1, APP, false, 900 }, { 0, APP, true, 1030 }, { 1, OTHER, false, 2050 } } },
	{ false, { { 0, OTHER, true, 1030 } } },
	{ false, { { 0, APP, true, 1500 } } },
	{ false, { { 0, APP, true, 1030 }, { 1, APP, false, 2050 } } },
	{ false, { { 0, APP, true, 1030 }, { 0, APP, false, 1060 }, { 0, APP, true, 1090 } } },
};

START_TEST(a_thread_stands_still_if_it_leaves_at_once_and_is_on_no_cpu_until_the_end)
{
	struct {
		struct perf_event_header header;
		uint32_t pid, tid;
		uint64_t time_ns, cpu, id;
	} records[2][8];
	struct perf_event_mmap_page controls[2] = { 0 };
	struct xp_ring rings[2] = { { &controls[0], (uint8_t *)records[0], .size = 256 },
				    { &controls[1], (uint8_t *)records[1], .size = 256 } };
	const struct xp_standstill claim = { APP, 1000000, 2000000, 2100000 };

	for (const struct task_switch *next = histories[_i].switches; next->tid; next++) {
		__u64 *head = &controls[next->cpu].data_head;

		records[next->cpu][*head / sizeof(**records)] = (__typeof__(**records)){
			{ PERF_RECORD_SWITCH, next->out ? PERF_RECORD_MISC_SWITCH_OUT : 0,
			  sizeof(**records) },
			.tid = next->tid,
			.time_ns = 1000 * next->time_us
		};
		*head += sizeof(**records);
	}
	ck_assert_int_eq(xp_standstill_holds(&claim, rings, 2), histories[_i].stands_still);
}
END_TEST

void add_vms_tests(TCase *tests)
{
	sem_init(&unblocked, 0, 0);
	tcase_add_test(tests, a_read_that_blocks_holds_up_only_its_own_vm);
	tcase_add_test(tests, a_vm_that_ends_within_a_read_is_freed_after_it);
	tcase_add_test(tests, an_endless_walk_is_cut_short_and_costs_other_vms_nothing);
	tcase_add_test(tests, beyond_the_bound_on_memory_all_vms_start_anew);
	tcase_add_test(tests, a_forked_child_is_read_from_its_own_memory_once_it_has_a_sample);
	tcase_add_test(tests, an_exec_ends_a_vm_but_a_second_copy_of_its_runtime_does_not);
	if (xp_arch_native())
		tcase_add_test(tests, a_pause_counts_only_with_the_samples_stack_and_program);
	tcase_add_loop_test(
		tests, a_thread_stands_still_if_it_leaves_at_once_and_is_on_no_cpu_until_the_end, 0,
		G_N_ELEMENTS(histories));
}
