// Putting the texts of /proc together.
#include <stdarg.h>

#include "../mem/mem.h"
#include "proc.h"

// These are for a space that is saved.
static struct bytes models[MODELS];
static const char model_paths[MODELS][20] = {"/proc/self/maps", "/proc/self/status", "/proc/self/stat", "/proc/self/statm"};

static void append(struct bytes *out, const void *text, u64 size) {
	if (!bytes_reserve(out, out->size + size + 1)) fail_call(-ENOMEM);
	copy(out->data + out->size, text, size);
	out->size += size;
	out->data[out->size] = '\0';
}

static const char *digits_of(long number, char kind, char *end) {
	u32 base = kind == 'x' ? 16 : kind == 'o' ? 8 : 10;
	bool is_negative = kind == 'd' && number < 0;
	u64 left = is_negative ? -(u64)number : (u64)number;
	*end = '\0';
	do *--end = "0123456789abcdef"[left % base];
	while (left /= base);
	if (is_negative) *--end = '-';
	return end;
}

void say(struct bytes *out, const char *format, ...) {
	va_list list;
	va_start(list, format);
	for (const char *c = format; *c; c++) {
		if (*c != '%') {
			append(out, c, 1);
			continue;
		}
		char digits[24];
		bool pads_right = *++c == '-';
		u64 width = 0;
		for (c += pads_right; *c >= '0' && *c <= '9'; c++) width = 10 * width + *c - '0';
		const char *text = *c == 's' || *c == 'S' ? va_arg(list, const char *) : digits_of(va_arg(list, long), *c, digits + sizeof digits - 1);
		u64 size = *c == 'S' ? va_arg(list, u64) : text_size(text);
		for (u64 i = size; i < width && !pads_right; i++) append(out, "0", 1);
		append(out, text, size);
		for (u64 i = size; i < width && pads_right; i++) append(out, " ", 1);
	}
	va_end(list);
}

void add_real_text(struct bytes *out, const char *path) {
	long real = sys(open, path, O_RDONLY);
	read_whole((int)real, false, out);
	sys(close, real);
	append(out, "", 0);
}

void proc_at_start_point(void) {
	for (int which = 0; which < MODELS; which++) models[which] = (struct bytes){0}, add_real_text(&models[which], model_paths[which]);
}

void keep_proc_models(void) {
	for (int which = 0; which < MODELS; which++) models[which] = lasting_copy(models[which]);
}

void add_model(struct bytes *out, enum model which) {
	if (is_space_saved) append(out, models[which].data, models[which].size);
	else add_real_text(out, model_paths[which]);
}
