// Reads JSON, or one of the binary forms that nlohmann's library knows, and writes it again.
#include "harness.h"

#include <nlohmann/json.hpp>

using nlohmann::json;

static json read(uint8_t form, const uint8_t *begin, const uint8_t *end) {
	switch (form) {
	case 'c': return json::from_cbor(begin, end, false, false);
	case 'm': return json::from_msgpack(begin, end, false, false);
	case 'b': return json::from_bson(begin, end, false, false);
	default: return json::parse(begin, end, nullptr, false);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	if (size < 1 || size > 4096) return 0; // the library recurses once for each level of nesting
	try {
		read(data[0], data + 1, data + size).dump(1, ' ', true, json::error_handler_t::replace);
	} catch (const json::exception &) {
	}
	return 0;
}
