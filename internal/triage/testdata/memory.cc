// Memory errors of C++, and exceptions that leave protected frames behind.
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#define APART __attribute__((noinline))

static volatile long sink, size = 5;

struct Shape {
	virtual int sides() { return 0; }
	virtual ~Shape() = default;
};

APART void poke(char *p, long at) { p[at] = 'x'; }
APART void index_past(std::vector<int> &v) { sink = v[size]; }
APART void ask(Shape *s) { sink = s->sides(); }
APART void copy_past(std::string &to, const char *p) { sink = to.append(p, size + 1).size(); }

APART void leave(int depth) {
	char buffer[40];
	poke(buffer, 0);
	if (depth == 0) throw std::runtime_error("left");
	leave(depth - 1);
	sink = sink + 1;
}

APART void reuse_stack() {
	char buffer[1000];
	for (int i = 0; i < 1000; i++) poke(buffer, i);
}

int main() {
	std::string word, text;
	std::getline(std::cin, word);
	std::vector<int> numbers(size);
	Shape *shape = new Shape;
	if (word == "vector") index_past(numbers);
	if (word == "deleted") delete shape, ask(shape);
	if (word == "string") copy_past(text, new char[size]());
	try {
		leave(5);
	} catch (const std::exception &) {
		reuse_stack();
	}
}
