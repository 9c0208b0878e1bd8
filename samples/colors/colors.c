// A shared library that reads a palette, with a planted bug.
//
//	"PAL1", a count, and three bytes for each color
//
// The bug: the count is checked as if a color took one byte.
#include <stddef.h>
#include <string.h>

enum { HEADER = 5, COLOR = 3 };

// palette_brightness returns the sum of all channels, or -1 if data is no palette.
int palette_brightness(const unsigned char *data, size_t size) {
	if (size < HEADER || memcmp(data, "PAL1", 4) != 0 || data[4] > size - HEADER)
		return -1;
	int sum = 0;
	for (int i = 0; i < COLOR * data[4]; i++)
		sum += data[HEADER + i];
	return sum;
}
