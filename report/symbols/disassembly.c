#include "report/symbols/disassembly.h"

#include "config.h" /* bfd.h insists on PACKAGE */

#include <dis-asm.h>
#include <inttypes.h>

enum {
	LONGEST_INSTRUCTION = 16,
	OPERANDS_COLUMN = 7,
};

struct printer {
	GString *text;
	uint64_t target;
};

static int G_GNUC_PRINTF(2, 3) print(void *printer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_string_append_vprintf(((struct printer *)printer)->text, format, args);
	va_end(args);
	return 0;
}

#ifdef HAVE_ENUM_DISASSEMBLER_STYLE
static int G_GNUC_PRINTF(3, 4)
	print_styled(void *printer, enum disassembler_style style G_GNUC_UNUSED, const char *format,
		     ...)
{
	va_list args;

	va_start(args, format);
	g_string_append_vprintf(((struct printer *)printer)->text, format, args);
	va_end(args);
	return 0;
}
#define PRINTERS print, print_styled
#else
#define PRINTERS print
#endif

static void print_address(bfd_vma address, struct disassemble_info *info)
{
	struct printer *printer = info->stream;

	printer->target = address;
	print(printer, "%" PRIx64, (uint64_t)address);
}

/* Some architectures put tabs between the fields, and others spaces. */
static const char *keep_text(GString *text, GStringChunk *strings)
{
	for (const char *tab; (tab = strchr(text->str, '\t'));) {
		gssize at = tab - text->str;

		text->str[at] = ' ';
		for (; at < OPERANDS_COLUMN; at++)
			g_string_insert_c(text, at, ' ');
	}
	return g_string_chunk_insert(strings, g_strchomp(text->str));
}

static void decode_all(disassembler_ftype decode, struct disassemble_info *info, uint64_t end,
		       GStringChunk *strings, GArray *instructions)
{
	struct printer *printer = info->stream;

	for (uint64_t at = info->buffer_vma; at < end;) {
		struct xp_instruction instruction = { .address = at };
		int size;

		g_string_truncate(printer->text, 0);
		printer->target = 0;
		size = decode(at, info);
		instruction.target = printer->target;
		instruction.text = size > 0 ? keep_text(printer->text, strings) : "(bad)";
		g_array_append_val(instructions, instruction);
		at += (uint64_t)MAX(size, 1);
	}
}

/* Not by opening the file: the library for all architectures then picks its generic ELF target. */
static const bfd_arch_info_type *arch_of(const struct xp_binary *binary)
{
	static const struct {
		uint16_t machine;
		const char *narrow, *wide;
	} names[] = {
		{ EM_X86_64, "i386:x64-32", "i386:x86-64" },
		{ EM_386, "i386", "i386" },
		{ EM_AARCH64, "aarch64:ilp32", "aarch64" },
		{ EM_PPC, "powerpc:common", "powerpc:common" },
		{ EM_PPC64, "powerpc:common64", "powerpc:common64" },
		{ EM_RISCV, "riscv:rv32", "riscv:rv64" },
		{ EM_S390, "s390:31-bit", "s390:64-bit" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		if (names[i].machine == binary->header.e_machine)
			return bfd_scan_arch(binary->header.e_ident[EI_CLASS] == ELFCLASS32 ?
						     names[i].narrow :
						     names[i].wide);
	return NULL;
}

int xp_disassemble(const struct xp_binary *binary, uint64_t start, uint64_t end, bool intel,
		   GStringChunk *strings, GArray *instructions, struct xp_error *err)
{
	const bfd_arch_info_type *arch = arch_of(binary);
	bool big_endian = xp_binary_is_big_endian(binary);
	disassembler_ftype decode = arch ? disassembler(arch->arch, big_endian, arch->mach, NULL) :
					   NULL;
	size_t size = end - start + LONGEST_INSTRUCTION;
	g_autofree uint8_t *bytes = g_malloc(size);
	g_autoptr(GString) text = g_string_new(NULL);
	struct printer printer = { text, 0 };
	struct disassemble_info info;

	if (!xp_binary_has_code(binary))
		return xp_refuse(err, -ENOEXEC,
				 "only its debug file is at hand, which has no code");
	if (!decode)
		return xp_refuse(err, -ENOEXEC,
				 "xprof was built without a disassembler for its CPU; "
				 "binutils-multiarch-dev has the others that it knows");
	xp_binary_read(binary, start, 0, bytes, size);
	init_disassemble_info(&info, &printer, PRINTERS);
	info.arch = arch->arch;
	info.mach = arch->mach;
	info.endian = info.endian_code = big_endian ? BFD_ENDIAN_BIG : BFD_ENDIAN_LITTLE;
	info.buffer = bytes;
	info.buffer_vma = start;
	info.buffer_length = size;
	info.print_address_func = print_address;
	if (info.arch == bfd_arch_i386 && intel)
		info.disassembler_options = "intel";
	disassemble_init_for_target(&info);
	decode_all(decode, &info, end, strings, instructions);
	disassemble_free_target(&info);
	return 0;
}

guint xp_instruction_at(const GArray *instructions, uint64_t address)
{
	guint low = 0, high = instructions->len;

	while (high - low > 1) {
		guint middle = low + (high - low) / 2;
		const void *item = instructions->data +
				   (size_t)middle *
					   g_array_get_element_size((GArray *)instructions);

		*(*(const uint64_t *)item <= address ? &low : &high) = middle;
	}
	return low;
}

const char *xp_disassembly_format(const struct xp_binary *binary)
{
	bool big = xp_binary_is_big_endian(binary);
	uint16_t machine = binary->header.e_machine;
	const char *plain = big ? "big" : "little";
	g_autofree char *name = g_strdup_printf(
		"elf%d-%s%s", binary->header.e_ident[EI_CLASS] == ELFCLASS32 ? 32 : 64,
		machine == EM_X86_64			 ? "x86-64" :
		machine == EM_386			 ? "i386" :
		machine == EM_S390			 ? "s390" :
		machine == EM_PPC || machine == EM_PPC64 ? (big ? "powerpc" : "powerpcle") :
							   plain,
		machine == EM_AARCH64 ? "aarch64" :
		machine == EM_RISCV   ? "riscv" :
					"");

	return g_intern_string(name);
}
