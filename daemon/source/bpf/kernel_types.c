#include "daemon/source/bpf/kernel_types.h"

#include "config.h"

#ifdef HAVE_BPF

#include <bpf/btf.h>
#include <glib.h>

#include "libbase/file.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

/* The bytes after a type's header, by its kind: so many, and so many more for each item. */
static const struct {
	uint8_t fixed, each;
} trailers[] = {
	[BTF_KIND_INT] = { 4, 0 },	[BTF_KIND_ARRAY] = { 12, 0 },
	[BTF_KIND_STRUCT] = { 0, 12 },	[BTF_KIND_UNION] = { 0, 12 },
	[BTF_KIND_ENUM] = { 0, 8 },	[BTF_KIND_FUNC_PROTO] = { 0, 8 },
	[BTF_KIND_VAR] = { 4, 0 },	[BTF_KIND_DATASEC] = { 0, 12 },
	[BTF_KIND_DECL_TAG] = { 4, 0 }, [BTF_KIND_ENUM64] = { 0, 12 },
};

struct selection {
	const char *types, *names; /* the kernel's */
	GArray *offsets;	   /* uint32_t: of each type, by its id */
	GArray *chosen;		   /* uint32_t: the kernel's id for each new one, from 1 */
	GHashTable *new_ids;
	GString *new_types, *new_names;
};

static size_t size_of(const struct btf_type *type)
{
	return sizeof(*type) + trailers[btf_kind(type)].fixed +
	       (size_t)trailers[btf_kind(type)].each * btf_vlen(type);
}

static void choose(struct selection *selection, uint32_t *id)
{
	void *key = GUINT_TO_POINTER(*id);

	if (*id && !g_hash_table_contains(selection->new_ids, key))
		g_hash_table_insert(
			selection->new_ids, key,
			GUINT_TO_POINTER(g_array_append_vals(selection->chosen, id, 1)->len));
	*id = GPOINTER_TO_UINT(g_hash_table_lookup(selection->new_ids, key));
}

static void copy_name(struct selection *selection, uint32_t *offset)
{
	const char *name = selection->names + *offset;

	*offset = (uint32_t)selection->new_names->len;
	g_string_append_len(selection->new_names, name, (gssize)strlen(name) + 1);
}

/* Offsets depend neither on what a pointer leads to nor on an enum's values, so those are left out.
 */
static void copy_type(struct selection *selection, uint32_t id)
{
	const struct btf_type *own =
		(const void *)(selection->types + g_array_index(selection->offsets, uint32_t, id));
	g_autofree struct btf_type *type = g_memdup2(own, size_of(own));

	copy_name(selection, &type->name_off);
	if (btf_is_ptr(type))
		type->type = 0;
	else if (btf_is_any_enum(type))
		type->info -= btf_vlen(type);
	else if (btf_is_mod(type) || btf_is_typedef(type))
		choose(selection, &type->type);
	if (btf_is_array(type)) {
		choose(selection, &btf_array(type)->type);
		choose(selection, &btf_array(type)->index_type);
	}
	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		copy_name(selection, &btf_members(type)[i].name_off);
		choose(selection, &btf_members(type)[i].type);
	}
	g_string_append_len(selection->new_types, (const char *)type, (gssize)size_of(type));
}

/* False at a kind of type whose size is unknown. */
static bool find_structs(struct selection *selection, uint32_t size, const struct btf *program)
{
	g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
	bool initials[UINT8_MAX + 1] = { false }; /* spares most names their hash */
	const struct btf_type *type;

	for (uint32_t id = 1; (type = btf__type_by_id(program, id)); id++) {
		const char *name = btf__name_by_offset(program, type->name_off);

		if (btf_is_struct(type) && *name) {
			g_hash_table_add(wanted, (char *)name);
			initials[(uint8_t)*name] = true;
		}
	}
	g_array_set_size(selection->offsets, size / sizeof(*type) + 1);
	for (uint32_t at = 0, id = 1; at < size; at += (uint32_t)size_of(type), id++) {
		type = (const void *)(selection->types + at);
		if (btf_kind(type) >= G_N_ELEMENTS(trailers))
			return false;
		g_array_index(selection->offsets, uint32_t, id) = at;
		if (btf_is_struct(type) && initials[(uint8_t)selection->names[type->name_off]] &&
		    g_hash_table_contains(wanted, selection->names + type->name_off))
			choose(selection, &(uint32_t){ id });
	}
	return true;
}

static int write_selection(int fd, const struct btf_header *kernels, const struct btf *program)
{
	const char *body = (const char *)kernels + kernels->hdr_len;
	g_autoptr(GArray) offsets = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GArray) chosen = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	g_autoptr(GHashTable) new_ids = g_hash_table_new(NULL, NULL);
	g_autoptr(GString) out = g_string_new(NULL);
	g_autoptr(GString) names = g_string_new_len("", 1);
	struct selection selection = { body + kernels->type_off,
				       body + kernels->str_off,
				       offsets,
				       chosen,
				       new_ids,
				       out,
				       names };
	struct btf_header header = { BTF_MAGIC, BTF_VERSION, .hdr_len = sizeof(header) };

	if (!find_structs(&selection, kernels->type_len, program))
		return -ENOTSUP;
	for (guint i = 0; i < chosen->len; i++)
		copy_type(&selection, g_array_index(chosen, uint32_t, i));
	header.str_off = header.type_len = (uint32_t)out->len;
	header.str_len = (uint32_t)names->len;
	g_string_prepend_len(out, (const char *)&header, sizeof(header));
	g_string_append_len(out, names->str, (gssize)names->len);
	return xp_file_write_at(fd, out->str, out->len, 0);
}

int xp_kernel_types_write(int fd, const struct btf *program)
{
	/* Older kernels do not let it be mapped. */
	g_autoptr(GMappedFile) mapped = g_mapped_file_new(KERNEL_BTF, FALSE, NULL);
	g_autofree char *copy = NULL;
	const void *bytes = mapped ? g_mapped_file_get_contents(mapped) : NULL;
	size_t size = mapped ? g_mapped_file_get_length(mapped) : 0;
	int result;

	if (!bytes && g_file_get_contents(KERNEL_BTF, &copy, &size, NULL))
		bytes = copy;
	result = bytes ? write_selection(fd, bytes, program) : -ENOENT;
	/* libbpf may be newer than this. */
	return result == -ENOTSUP ? xp_file_write_at(fd, bytes, size, 0) : result;
}

#endif
