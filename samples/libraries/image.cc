// Decodes an image of any of stb_image's formats.
#include "harness.h"

#define STB_IMAGE_IMPLEMENTATION
#define STBI_MAX_DIMENSIONS 256 // larger ones only take longer
#include <stb/stb_image.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
	int width, height, channels;
	stbi_image_free(stbi_load_from_memory(data, size, &width, &height, &channels, 4));
	return 0;
}
