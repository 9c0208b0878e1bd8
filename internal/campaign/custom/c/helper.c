// Loads one of AFL++'s custom mutators, and calls it as the fuzzer asks.
//
//	helper LIBRARY
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "abi.h"

static const char *const names[] = {
	[ABI_MUTATOR_INIT] = "afl_custom_init",
	[ABI_MUTATOR_FUZZ] = "afl_custom_fuzz",
	[ABI_MUTATOR_HAVOC] = "afl_custom_havoc_mutation",
	[ABI_MUTATOR_POST_PROCESS] = "afl_custom_post_process",
	[ABI_MUTATOR_FUZZ_COUNT] = "afl_custom_fuzz_count",
	[ABI_MUTATOR_HAVOC_PROBABILITY] = "afl_custom_havoc_mutation_probability",
	[ABI_MUTATOR_QUEUE_GET] = "afl_custom_queue_get",
	[ABI_MUTATOR_QUEUE_NEW_ENTRY] = "afl_custom_queue_new_entry",
	[ABI_MUTATOR_INIT_TRIM] = "afl_custom_init_trim",
	[ABI_MUTATOR_TRIM] = "afl_custom_trim",
	[ABI_MUTATOR_POST_TRIM] = "afl_custom_post_trim",
	[ABI_MUTATOR_SPLICE_OPTOUT] = "afl_custom_splice_optout",
	[ABI_MUTATOR_FUZZ_SEND] = "afl_custom_fuzz_send",
	[ABI_MUTATOR_POST_RUN] = "afl_custom_post_run",
	[ABI_MUTATOR_DEINIT] = "afl_custom_deinit",
};
enum { CALLS = sizeof names / sizeof *names };
static void *functions[CALLS], *data;

#define CALL(type, call, ...) ((type(*)())functions[call])(data, ##__VA_ARGS__)

enum {
	// A reply ends after so long or so many bytes, so that a slow mutator is not taken for a hung one.
	REPLY_NANOSECONDS = 20 * 1000 * 1000,
	REPLY_BYTES = 1 << 20,
	// The fuzzer ends a call long before this. It is for a helper that has outlived the fuzzer.
	ORPHAN_SECONDS = 100,
	// A mutator gets zeros in place of AFL++'s own state, which is a few MiB.
	STATE_SIZE = 64 << 20,
};

struct blob {
	unsigned char *bytes;
	uint32_t size;
};

static FILE *requests;
static struct abi_mutator_message request, reply;
static char *output;
static size_t output_size, output_room;

static void *need(void *memory) {
	if (!memory) abort();
	return memory;
}

static void append(const void *bytes, size_t size) {
	if (output_size + size > output_room) output = need(realloc(output, output_room = 2 * (output_size + size)));
	if (size) memcpy(output + output_size, bytes, size);
	output_size += size;
}

// A mutator refuses an input with no buffer or with a size of 0, and some with -1.
static void add_blob(const void *bytes, size_t size) {
	uint32_t length = !bytes || (ssize_t)size < 0 ? 0 : size < request.max_size ? size : request.max_size;
	append(&length, sizeof length);
	append(bytes, length);
	reply.blobs++;
}

// Each blob ends in a NUL, since some are file names. They last until the next
// request for the same call, since afl_custom_trim may use what init_trim got.
static struct blob *read_blobs(void) {
	static struct blob *kept[CALLS];
	for (struct blob *old = kept[request.call]; old && old->bytes; old++) free(old->bytes);
	free(kept[request.call]);
	struct blob *blobs = kept[request.call] = need(calloc(request.blobs + 1, sizeof *blobs));
	for (struct blob *b = blobs; b < blobs + request.blobs; b++) {
		if (fread(&b->size, sizeof b->size, 1, requests) != 1) _exit(0);
		b->bytes = need(calloc(b->size + 1, 1));
		if (fread(b->bytes, 1, b->size, requests) != b->size) _exit(0);
	}
	return blobs;
}

static long now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &t);
	return t.tv_sec * 1000000000 + t.tv_nsec;
}

// A mutator may work in place, up to the longest input, so each call gets a fresh copy with that much room.
static void transform(const struct blob *blobs) {
	static unsigned char *copy;
	if (!copy) copy = need(malloc(request.max_size + 1));
	bool fuzz = request.call == ABI_MUTATOR_FUZZ;
	uint32_t count = fuzz ? request.value : request.blobs;
	for (long began = now(); reply.blobs < count && (!reply.blobs || (output_size < REPLY_BYTES && now() - began < REPLY_NANOSECONDS));) {
		const struct blob *input = fuzz ? blobs : blobs + reply.blobs;
		size_t size = input->size < request.max_size ? input->size : request.max_size, limit = request.max_size;
		unsigned char *out = NULL;
		memcpy(copy, input->bytes, size);
		copy[size] = '\0';
		if (fuzz && functions[ABI_MUTATOR_SPLICE_OPTOUT])
			size = CALL(size_t, request.call, copy, size, &out, NULL, (size_t)0, limit);
		else if (fuzz)
			size = CALL(size_t, request.call, copy, size, &out, blobs[1].bytes, (size_t)blobs[1].size, limit);
		else
			size = CALL(size_t, request.call, copy, size, &out, limit);
		add_blob(out, size);
	}
}

static void initialise(const char *path) {
	void *library = dlopen(path, RTLD_NOW);
	for (int call = 0; library && call < CALLS; call++) {
		functions[call] = dlsym(library, names[call]);
		if (!functions[call] && call == ABI_MUTATOR_FUZZ) functions[call] = dlsym(library, "afl_custom_mutator"); // its older name
		reply.value |= (uint32_t)(functions[call] != NULL) << call;
	}
	const char *problem = !library ? dlerror() : !functions[ABI_MUTATOR_INIT] ? "it has no afl_custom_init" : NULL;
	if (problem) {
		request.max_size = UINT32_MAX;
		return add_blob(problem, strlen(problem));
	}
	data = ((void *(*)(void *, unsigned))functions[ABI_MUTATOR_INIT])(need(calloc(STATE_SIZE, 1)), request.value);
}

static void answer(const char *path, const struct blob *blobs) {
	unsigned char *out = NULL;
	size_t size;
	switch (request.call) {
	case ABI_MUTATOR_INIT:
		return initialise(path);
	case ABI_MUTATOR_FUZZ: case ABI_MUTATOR_HAVOC: case ABI_MUTATOR_POST_PROCESS:
		return transform(blobs);
	case ABI_MUTATOR_FUZZ_COUNT: case ABI_MUTATOR_INIT_TRIM:
		reply.value = CALL(uint32_t, request.call, blobs[0].bytes, (size_t)blobs[0].size);
		return;
	case ABI_MUTATOR_HAVOC_PROBABILITY: case ABI_MUTATOR_QUEUE_GET:
		reply.value = CALL(uint8_t, request.call, blobs[0].bytes);
		return;
	case ABI_MUTATOR_QUEUE_NEW_ENTRY:
		return CALL(void, request.call, blobs[0].bytes, blobs[1].bytes);
	case ABI_MUTATOR_TRIM:
		size = CALL(size_t, request.call, &out);
		return add_blob(out, size);
	case ABI_MUTATOR_POST_TRIM:
		reply.value = CALL(uint32_t, request.call, request.value);
		return;
	case ABI_MUTATOR_DEINIT:
		CALL(void, request.call);
		exit(0);
	}
}

int main(int argc, char **argv) {
	requests = need(fdopen(ABI_MUTATOR_REQUEST_FD, "r"));
	FILE *replies = need(fdopen(ABI_MUTATOR_REPLY_FD, "w"));
	while (argc == 2 && fread(&request, sizeof request, 1, requests) == 1 && request.call < CALLS) {
		const struct blob *blobs = read_blobs();
		reply = (struct abi_mutator_message){.call = request.call};
		output_size = 0;
		append(&reply, sizeof reply);
		alarm(ORPHAN_SECONDS);
		answer(argv[1], blobs);
		alarm(0);
		memcpy(output, &reply, sizeof reply);
		if (fwrite(output, output_size, 1, replies) != 1 || fflush(replies)) break;
	}
	return 0;
}
