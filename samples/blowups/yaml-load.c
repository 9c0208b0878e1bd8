// Loads the first document of a file with libyaml.
#include <stdio.h>
#include <yaml.h>

int main(int argc, char **argv) {
	yaml_parser_t parser;
	yaml_document_t document;
	FILE *in = argc == 2 ? fopen(argv[1], "rb") : NULL;
	if (!in || !yaml_parser_initialize(&parser)) return 2;
	yaml_parser_set_input_file(&parser, in);
	return !yaml_parser_load(&parser, &document);
}
