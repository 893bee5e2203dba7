#include "daemon/stack/runtime/jit/compiler.h"

#include "libbase/clock.h"

/* Each sample costs a look at every ancestor, and a process may fork and exit for ever. */
enum {
	MOST_ANCESTORS = 16
};

struct xp_jit_compiler {
	struct xp_jit_compilers *all;
	struct xp_jit_process process; /* owns its image */
	GList link;		       /* of its image's files, in the queue's `open` */
	bool is_followed;
	struct xp_jit_compiler *parent; /* a reference, or NULL */
	unsigned ancestors;
	struct xp_shared_code shared; /* what a child would share with it */
	uint64_t dump_inode;
	bool stands_in; /* for a parent that the tasks do not know, so nothing tells of its end */
};

bool xp_is_jitdump(const char *path)
{
	const char *base = strrchr(path, '/');

	return base && g_str_has_prefix(base, "/jit-") &&
	       (g_str_has_suffix(base, ".dump") || g_str_has_suffix(base, ".dump" XP_DELETED));
}

static struct xp_jit_compiler *add(struct xp_jit_compilers *all, uint32_t pid, uint64_t began_ns)
{
	struct xp_jit_compiler *compiler = g_rc_box_new0(struct xp_jit_compiler);
	struct xp_jit_compiler *earlier = g_hash_table_lookup(all->by_pid, GUINT_TO_POINTER(pid));

	if (earlier && earlier->stands_in)
		xp_jit_compiler_end(earlier, began_ns);
	compiler->all = all;
	compiler->process = (struct xp_jit_process){ pid, pid, began_ns,
						     xp_image_anonymous("[anon]"), &all->queue };
	g_hash_table_insert(all->by_pid, GUINT_TO_POINTER(pid), compiler);
	return compiler;
}

static void clear(void *data)
{
	struct xp_jit_compiler *compiler = data;
	void *pid = GUINT_TO_POINTER(compiler->process.pid);

	if (g_hash_table_lookup(compiler->all->by_pid, pid) == compiler)
		g_hash_table_remove(compiler->all->by_pid, pid);
	xp_jit_compiler_end(compiler, UINT64_MAX);
	xp_jit_queue_add(&compiler->process, (struct xp_jit_update){ .fd = -1, .ended = true });
	xp_image_put(compiler->process.image);
	g_clear_pointer(&compiler->parent, xp_jit_compiler_put);
}

void xp_jit_compiler_put(struct xp_jit_compiler *compiler)
{
	g_rc_box_release_full(compiler, clear);
}

/* `known_ns` is no earlier than the fork. */
static void inherit(struct xp_jit_compiler *child, struct xp_jit_compiler *parent,
		    struct xp_window forked, uint64_t known_ns)
{
	struct xp_image *image = parent->process.image;

	if (parent->ancestors == MOST_ANCESTORS)
		return;
	child->parent = g_rc_box_acquire(parent);
	child->ancestors = parent->ancestors + 1;
	child->shared = parent->shared;
	child->process.image->origin = (struct xp_code_origin){ xp_image_get(image), forked,
								parent->shared };
	image->last_fork_ns = MAX(image->last_fork_ns, known_ns);
}

struct xp_jit_compiler *xp_jit_compiler_fork(struct xp_jit_compiler *parent,
					     const struct xp_process *child)
{
	struct xp_jit_compiler *compiler = add(parent->all, child->pid, child->began_ns);

	inherit(compiler, parent, (struct xp_window){ child->birth, child->birth }, child->birth);
	return compiler;
}

static void follow_listed(void *compiler, uint32_t tid, const struct xp_mapping_record *mapping)
{
	xp_jit_compiler_follow(compiler, &(struct xp_ancestry){ .tid = tid }, mapping);
}

/* The parent may never be sampled, nor even be a target. */
static void find_parent(struct xp_jit_compiler *child, unsigned depth)
{
	const struct xp_process_reader *processes = child->all->system->processes;
	struct xp_jit_compiler *parent;
	struct xp_window forked;
	uint32_t pid;

	if (!processes || !processes->forker || depth == MOST_ANCESTORS ||
	    !(pid = processes->forker(child->process.pid, &forked)))
		return;
	parent = g_hash_table_lookup(child->all->by_pid, GUINT_TO_POINTER(pid));
	if (parent && parent->process.began_ns <= forked.until && parent->process.image->files) {
		g_rc_box_acquire(parent);
	} else {
		parent = add(child->all, pid, 0);
		parent->stands_in = true;
		find_parent(parent, depth + 1);
		processes->mappings(pid, follow_listed, parent);
	}
	inherit(child, parent, forked, xp_now_ns());
	xp_jit_compiler_put(parent);
}

struct xp_jit_compiler *xp_jit_compiler_new(struct xp_jit_compilers *all,
					    const struct xp_process *process)
{
	struct xp_jit_compiler *compiler = g_hash_table_lookup(all->by_pid,
							       GUINT_TO_POINTER(process->pid));

	if (compiler && compiler->stands_in && !process->began_ns) {
		compiler->stands_in = false;
		return g_rc_box_acquire(compiler);
	}
	compiler = add(all, process->pid, process->began_ns);
	if (!process->began_ns)
		find_parent(compiler, 0);
	return compiler;
}

/* A child has its parent's jitdump mapped, which goes on to tell of code that the child lacks. */
static bool is_ancestors(const struct xp_jit_compiler *compiler, const struct xp_ancestry *ancestry,
			 const struct xp_mapping_record *dump)
{
	g_autofree char *parents = g_strdup_printf("/jit-%u.dump", *ancestry->ancestors);

	for (const struct xp_jit_compiler *above = compiler->parent; above; above = above->parent)
		if (above->dump_inode == dump->inode)
			return true;
	/* Of a process that was there before, perf tells only who its parent is. */
	return !compiler->all->system->processes && *ancestry->ancestors > 1 &&
	       strstr(dump->path, parents);
}

static void add_shared(struct xp_shared_code *shared, uint64_t start, uint64_t end)
{
	if (!shared->end)
		shared->start = shared->end = start;
	shared->has_gaps |= start > shared->end || end < shared->start;
	shared->start = MIN(shared->start, start);
	shared->end = MAX(shared->end, end);
}

struct xp_image *xp_jit_compiler_follow(struct xp_jit_compiler *compiler,
					const struct xp_ancestry *ancestry,
					const struct xp_mapping_record *mapping)
{
	struct xp_system *system = compiler->all->system;
	struct xp_image *image = compiler->process.image;

	if (!compiler->is_followed) {
		compiler->is_followed = true;
		compiler->process.tid = ancestry->tid;
		compiler->link.data = image->files = system->open_jit_files(system,
									    &compiler->process);
		g_queue_push_tail_link(&compiler->all->queue.open, &compiler->link);
	}
	if (mapping && xp_is_jitdump(mapping->path)) {
		if (image->files && !is_ancestors(compiler, ancestry, mapping)) {
			compiler->dump_inode = mapping->inode;
			image->files->add_dump(image->files, ancestry, mapping);
		}
	} else if (mapping && mapping->shared) {
		add_shared(&compiler->shared, mapping->start, mapping->start + mapping->length);
	}
	return image;
}

void xp_jit_compiler_end(struct xp_jit_compiler *compiler, uint64_t ended_ns)
{
	struct xp_jit_files *files = g_steal_pointer(&compiler->process.image->files);

	if (!files)
		return;
	g_queue_unlink(&compiler->all->queue.open, &compiler->link);
	files->close(files, ended_ns);
}
