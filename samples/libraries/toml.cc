// Reads TOML with toml++, and writes it again in two forms.
#include "harness.h"

#include <sstream>

#define TOML_EXCEPTIONS 0
#define TOML_ASSERT(condition) ((void)0)
#include <toml++/toml.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	toml::parse_result parsed = toml::parse(std::string_view(reinterpret_cast<const char *>(data), size));
	if (!parsed) return 0;
	std::ostringstream text;
	text << parsed.table() << toml::json_formatter(parsed.table());
	return 0;
}
