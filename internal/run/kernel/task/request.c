// Calls that wait in line, and are completed by the thread that makes them possible.
#include "task.h"

static STATE u64 request_count;

struct wait_request *post_request(const void *object, const void *details, u64 size) {
	struct wait_request *r = allocate(sizeof *r + size);
	*r = (struct wait_request){.object = object, .thread = current, .order = ++request_count, .result = -ETIMEDOUT, .size = size};
	copy(r->details, details, size);
	current->request = r;
	return r;
}

struct completion await_request(u64 deadline, int flags) {
	struct wait_request r = *current->request;
	bool is_over = r.is_done || deadline <= now;
	current->is_repeat = true; // a signal may stop the process, which then makes the call again
	current->deadline = deadline;
	if (is_over || due_signal()) {
		release(current->request, sizeof r + r.size);
		current->request = NULL;
	}
	if (!is_over) wait_for(deadline, flags);
	return (struct completion){r.result, r.message};
}

struct wait_request *next_request(const void *object, const struct wait_request *after) {
	struct wait_request *first = NULL;
	EACH_THREAD(t) {
		struct wait_request *r = t->request;
		if (!r || r->object != object || r->is_done || t->process->fatal_signal || (after && r->order <= after->order)) continue;
		if (!first || r->order < first->order) first = r;
	}
	return first;
}

void complete_request(struct wait_request *r, long result) {
	r->is_done = true;
	r->result = result;
	r->thread->is_waiting = false;
}
