/* ophelp: lists a CPU's events, and answers questions about one. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "compat/events/menu.h"
#include "compat/events/spec.h"
#include "compat/usage.h"

struct options {
	char **operands;
	char *type;
	int xml, title, usual, check, no_count, callgraph, mask, extra;
};

static void parse(int argc, char **argv, struct options *o)
{
	/* clang-format off */
	const struct poptOption table[] = {
		{ "xml", 'X', POPT_ARG_NONE, &o->xml, 0, "List the events as XML", NULL },
		{ "cpu-type", 'c', POPT_ARG_STRING, &o->type, 0,
		  "Answer for another CPU, such as ppc64/power8", "TYPE" },
		{ "get-cpu-type", 'r', POPT_ARG_NONE, &o->title, 0, "Print the CPU's name", NULL },
		{ "get-default-event", 'd', POPT_ARG_NONE, &o->usual, 0,
		  "Print the spec that operf uses by default", NULL },
		{ "check-events", 'e', POPT_ARG_NONE, &o->check, 0,
		  "Check the specs, and print a counter for each", NULL },
		{ "ignore-count", 'i', POPT_ARG_NONE, &o->no_count, 0,
		  "The specs are ocount's, with no count", NULL },
		{ "callgraph", 0, POPT_ARG_INT, &o->callgraph, 0,
		  "Unless 0, check the counts as operf --callgraph does", "DEPTH" },
		{ "unit-mask", 'u', POPT_ARG_NONE, &o->mask, 0, "Print a spec's unit mask", NULL },
		{ "extra-mask", 'E', POPT_ARG_NONE, &o->extra, 0,
		  "Print the other bits that a spec's unit mask sets", NULL },
		POPT_TABLEEND,
	};
	/* clang-format on */
	const struct xp_usage usage = {
		.name = "ophelp",
		.synopsis = "[OPTION...] [NAME | SPEC...]",
		.about = "Lists the events that operf and ocount take, or prints the code of one.",
		.examples = "  ophelp\n"
			    "  ophelp --cpu-type ppc64/power8 --xml\n"
			    "  ophelp --check-events CPU_CLK_UNHALTED:100000 page-faults:1\n",
		.options = table,
		.takes_operands = true,
	};

	o->operands = xp_op_parse(&usage, "? v", argc, argv);
}

static int list(const struct xp_op_cpu *cpu, bool xml, struct xp_error *err)
{
	g_autoptr(GPtrArray) events = NULL;
	int result = xp_op_event_list(cpu, &events, err);

	if (!result)
		(xml ? xp_op_menu_xml : xp_op_menu_text)(cpu, events);
	return result;
}

static int print_code(const struct xp_op_cpu *cpu, char *const *names, struct xp_error *err)
{
	g_autoptr(xp_op_event_t) event = NULL;
	int result = names[1] ? xp_refuse(err, -EINVAL, "give one name, or specs after -e") :
				xp_op_event_find(cpu, *names, &event, err);

	if (event)
		printf("%" PRIu64 "\n", event->number);
	return result;
}

static int print_default(const struct xp_op_cpu *cpu, struct xp_error *err)
{
	g_autoptr(GPtrArray) specs = NULL;
	int result = xp_op_specs_parse(cpu, NULL, XP_OP_LOOK_ONLY, &specs, err);
	const struct xp_op_spec *spec = result ? NULL : specs->pdata[0];

	if (spec)
		printf("%s:%" PRIu64 ":%u:1:1\n", spec->event->name, spec->count, spec->mask);
	return result;
}

static int print_mask(const struct xp_op_cpu *cpu, const struct options *o, struct xp_error *err)
{
	g_autoptr(GPtrArray) specs = NULL;
	const struct xp_op_spec *spec;
	int result = xp_op_specs_parse(cpu, o->operands,
				       XP_OP_LOOK_ONLY | (o->no_count ? XP_OP_NO_COUNT : 0), &specs,
				       err);

	if (result)
		return result;
	if (specs->len > 1)
		return xp_refuse(err, -EINVAL, "-%c takes one event", o->mask ? 'u' : 'E');
	spec = specs->pdata[0];
	if (!o->mask)
		printf("%" PRIu64 "\n", spec->listed ? spec->listed->extra : 0);
	else if (spec->listed && spec->listed->name && (spec->mask_by_name || spec->listed->shared))
		puts(spec->listed->name);
	else
		printf("%u\n", spec->mask);
	return 0;
}

/* Each set of counters is within those that are larger, so the choosiest may simply go first. */
static int assign_counters(const GPtrArray *specs, int *counters, struct xp_error *err)
{
	uint32_t taken = 0;

	for (int choices = 1; choices <= XP_OP_MAX_EVENTS; choices++) {
		for (guint i = 0; i < specs->len; i++) {
			const struct xp_op_event *event =
				((const struct xp_op_spec *)specs->pdata[i])->event;

			if (__builtin_popcount(event->counters) != choices)
				continue;
			if (!(event->counters & ~taken))
				return xp_refuse(err, -ENOSPC,
						 "no hardware counter is left for %s; in operf and "
						 "ocount these events would take turns",
						 event->name);
			counters[i] = __builtin_ctz(event->counters & ~taken);
			taken |= 1U << counters[i];
		}
	}
	return 0;
}

static int check(const struct xp_op_cpu *cpu, const struct options *o, struct xp_error *err)
{
	unsigned flags = (o->no_count ? XP_OP_NO_COUNT : 0) | (o->callgraph ? XP_OP_CALLGRAPH : 0);
	g_autoptr(GPtrArray) specs = NULL;
	int counters[XP_OP_MAX_EVENTS] = { 0 };
	int result = xp_op_specs_parse(cpu, o->operands, flags, &specs, err);

	if (!result)
		result = assign_counters(specs, counters, err);
	if (result)
		return result;
	xp_op_specs_announce(specs);
	for (guint i = 0; i < specs->len; i++)
		printf("%d ", counters[i]);
	putchar('\n');
	return 0;
}

static int answer(const struct xp_op_cpu *cpu, const struct options *o, struct xp_error *err)
{
	if (o->title) {
		puts(cpu->title);
		return 0;
	}
	if (o->usual)
		return print_default(cpu, err);
	if (o->mask || o->extra)
		return print_mask(cpu, o, err);
	if (o->check)
		return check(cpu, o, err);
	return *o->operands ? print_code(cpu, o->operands, err) : list(cpu, o->xml, err);
}

int main(int argc, char **argv)
{
	static struct options options;
	static struct xp_op_cpu cpu;
	struct xp_error err;

	parse(argc, argv, &options);
	if (xp_op_cpu_open(&cpu, options.type, options.no_count ? XP_OP_COUNTING : XP_OP_SAMPLING,
			   &err) ||
	    answer(&cpu, &options, &err))
		return xp_op_error("%s", err.message);
	return xp_command_finish(EXIT_SUCCESS);
}
