/*
 * forge DIR BINARY: writes a session with one sample at each address, in hex, on stdin. So tests
 * can ask about any address of any binary, whether or not it runs here.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "libbase/clock.h"
#include "libbinary/binary.h"
#include "libsession/store.h"
#include "libsession/writer.h"

static struct xp_error err;

static int check(int result)
{
	if (result < 0) {
		fprintf(stderr, "forge: %s\n", err.message);
		exit(1);
	}
	return result;
}

static void add_samples(struct xp_writer *writer, const struct xp_binary *binary)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(struct xp_row));
	struct xp_row row = { .end = XP_WALK_ROOT, .count = 1, .weight = 1 };
	char line[64];

	while (fgets(line, sizeof(line), stdin))
		if (xp_binary_file_off(binary, strtoull(line, NULL, 16), &row.leaf.offset))
			g_array_append_val(rows, row);
	check(xp_writer_flush(
		writer, rows, &(struct xp_tally){ .counted = rows->len, .weight = rows->len }, 1,
		&(struct xp_progress){ .elapsed_ns = XP_SECOND, .state = XP_SEGMENT_CLOSED },
		&err));
}

int main(int argc, char **argv)
{
	const struct xp_run_info run = { .started_unix_ns = xp_clock_ns(CLOCK_REALTIME),
					 .slice_ns = XP_SECOND,
					 .description = "chosen addresses" };
	g_autofree char *path = argc == 3 ? realpath(argv[2], NULL) : NULL, *identity = NULL;
	g_autoptr(xp_binary_t) binary = path ? xp_binary_new(open(path, O_RDONLY), ELF_C_READ) :
					       NULL;
	struct xp_writer *writer;
	struct xp_store *store;
	struct stat status;

	if (!binary || fstat(binary->fd, &status))
		return check(xp_refuse(&err, -EINVAL, "usage: forge DIR BINARY <ADDRESSES"));
	identity = xp_binary_identity(binary);
	check(xp_store_open(argv[1], false, &store, &err));
	check(xp_writer_open(check(xp_store_begin_segment(store, &err)), &run,
			     &(struct xp_event_info){ .name = "chosen", .period = 1 }, 1, &writer,
			     &err));
	xp_writer_add(writer, &(struct xp_entry){ .tag = XP_ENTRY_IMAGE,
						  .image = { .size = (uint64_t)status.st_size,
							     .path = path,
							     .build_id = binary->build_id,
							     .identity = identity } });
	xp_writer_add(writer,
		      &(struct xp_entry){ .tag = XP_ENTRY_CONTEXT, .context.command = "forged" });
	add_samples(writer, binary);
	xp_writer_close(writer);
	check(xp_store_commit_segment(store, &err));
	xp_store_close(store);
	return 0;
}
