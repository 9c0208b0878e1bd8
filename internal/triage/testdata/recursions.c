// Recurs without end, in the way that the first byte of its standard input chooses.
#include <stdio.h>

#define FUNCTION __attribute__((noinline)) int

static volatile int route, sink;
FUNCTION value(void);
FUNCTION element(void);

// These call each other. The input picks the cycle, and neither holds all of them.
FUNCTION array(void) { return sink = value() + 1; }
FUNCTION value(void) { return sink = (route == 'a' ? array() : route == 'o' ? element() : 0) + 2; }
FUNCTION element(void) { return sink = value() + 3; }

// So do these, through a table.
FUNCTION dispatch(void);
FUNCTION list(void) { return sink = dispatch() + 4; }
FUNCTION map(void) { return sink = dispatch() + 5; }
static int (*volatile handlers[])(void) = {list, map};
FUNCTION dispatch(void) { return sink = handlers[route == 'm']() + 6; }

FUNCTION alone(void) { return sink = (route ? alone() : 0) + 7; }

int main(void) {
	route = getchar();
	return route == 'l' || route == 'm' ? dispatch() : route == 's' ? alone() : value();
}
