/* Usage: duk SCRIPT SEED ROUNDS. Runs the script's main() in Duktape, and prints its result. */
#include <duktape.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	static char text[1 << 16];
	FILE *file = argc == 4 ? fopen(argv[1], "r") : NULL;
	duk_context *context;

	if (!file)
		return 2;
	context = duk_create_heap_default();
	duk_eval_lstring_noresult(context, text, fread(text, 1, sizeof(text), file));
	fclose(file);
	duk_get_global_string(context, "main");
	duk_push_string(context, argv[2]);
	duk_push_string(context, argv[3]);
	duk_call(context, 2);
	puts(duk_safe_to_string(context, -1));
	duk_destroy_heap(context);
	return 0;
}
