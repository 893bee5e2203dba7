#include "daemon/stack/runtime/jit/rules.h"

#include <errno.h>
#include <glib.h>

#include "daemon/stack/runtime/jit/dotnet.h"
#include "daemon/stack/unwind/code.h"
#include "daemon/stack/unwind/derive/shape.h"

enum {
	PAGE_BYTES = 4096 /* or a multiple */
};

struct generated_code {
	struct xp_code base;
	const struct xp_process_reader *reader;
	const struct xp_process *process;
	bool is_dotnet, has_blocked;
};

struct read_job {
	struct xp_io_job job;
	const struct xp_process_reader *reader;
	uint32_t pid;
	uint64_t address;
	size_t size;
	int result;
	uint8_t bytes[];
};

static void run_read(void *data)
{
	struct read_job *job = data;

	job->result = job->reader->memory(job->pid, job->address, job->bytes, job->size);
}

/* .NET has code in files, whose pages can take for ever. After one such read it gets no other. */
static int read_memory(struct generated_code *code, uint64_t address, uint8_t *bytes, size_t size)
{
	struct read_job *job;
	int result;

	if (!code->is_dotnet)
		return code->reader->memory(code->process->pid, address, bytes, size);
	if (code->has_blocked)
		return -EAGAIN;
	job = g_malloc0(sizeof(*job) + size);
	*job = (struct read_job){
		{ .work = run_read }, code->reader, code->process->pid, address, .size = size
	};
	code->has_blocked = !xp_io_job_run(&job->job);
	result = code->has_blocked ? -EAGAIN : job->result;
	if (!result)
		memcpy(bytes, job->bytes, size);
	xp_io_job_free(&job->job);
	return result;
}

static bool is_generated(const struct generated_code *code, uint64_t address)
{
	const struct xp_mapping *mapping = xp_maps_find(&code->process->maps, address);

	return mapping && mapping->image->generated;
}

/* Reads only generated code, since what lies beside it may be a file. */
static void read_process(const void *user, uint64_t address, size_t before, uint8_t *bytes,
			 size_t size)
{
	struct generated_code *code = (struct generated_code *)user;
	uint64_t first = address - before, start = address / PAGE_BYTES * PAGE_BYTES, end = start;

	memset(bytes, 0, size);
	while (start > first && is_generated(code, start - 1))
		start -= PAGE_BYTES;
	while (end < first + size && is_generated(code, end))
		end += PAGE_BYTES;
	start = MAX(start, first);
	end = MIN(end, first + size);
	if (start >= end)
		return;
	/* An earlier page may have been unmapped, which no record tells. */
	if (read_memory(code, start, bytes + (start - first), end - start) == -EFAULT && before)
		read_process(code, address, 0, bytes + before, size - before);
}

/* There is a rule only where the instructions make the frame certain. */
static bool ask(struct xp_code *code, uint64_t address, enum xp_question question,
		bool may_wait G_GNUC_UNUSED, struct xp_rule *rule)
{
	const struct xp_arch *arch = xp_arch_native();
	uint8_t bytes[XP_DOTNET_BYTES_BEFORE + XP_DOTNET_BYTES_AFTER];
	const struct xp_code_site site = { .pc = bytes + XP_DOTNET_BYTES_BEFORE,
					   .is_return = question == XP_ASK_RETURN };

	*rule = (struct xp_rule){ .kind = XP_RULE_NONE };
	if (!arch || question == XP_ASK_CALL)
		return true;
	if (question == XP_ASK_EXACT || question == XP_ASK_RETURN) {
		read_process(code, address, XP_DOTNET_BYTES_BEFORE, bytes, sizeof(bytes));
		if (!arch->recognize(arch, &site, rule) &&
		    ((struct generated_code *)code)->is_dotnet)
			xp_dotnet_recognize(arch, &site, rule);
	} else {
		xp_shape_rule(arch, read_process, code, address, question == XP_ASK_RETURN_SHAPE,
			      rule);
	}
	return true;
}

void xp_jit_rules_add(struct xp_image *image, const struct xp_process_reader *reader,
		      const struct xp_process *process, bool is_dotnet)
{
	struct generated_code code = { { .ask = ask }, reader, .process = process };

	if (!image->code) {
		image->code = g_memdup2(&code, sizeof(code));
		image->free_code = g_free;
	}
	((struct generated_code *)image->code)->is_dotnet |= is_dotnet;
}
