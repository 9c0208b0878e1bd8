// Panics in the way that the first byte of its standard input chooses.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"io"
	"log"
	"os"
	"runtime/debug"
)

type node struct{ name string }

func (n *node) String() string { return n.name }

type bailout struct{}

var missing *node

//go:noinline
func index(text []byte) { text[len(text)+3]++ } // index

//go:noinline
func null([]byte) { missing.name = "" } // null

//go:noinline
func explicit([]byte) { panic("bad state") } // explicit

//go:noinline
func failure([]byte) { panic(errors.New("no such field")) } // failure

//go:noinline
func bail([]byte) { panic(bailout{}) }

//go:noinline
func logged(text []byte) {
	if len(text) > 2 {
		log.Panicf("too long") // long
	}
	log.Panicf("too short") // short
}

// parse turns any panic into an error, and has other deferred work.
func parse(f func([]byte), text []byte) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("bad input: %v", r)
		}
	}()
	defer log.Println("parsed", missing)
	f(text)
	return nil
}

func inGoroutine(handler func(), f func([]byte), text []byte) {
	done := make(chan bool)
	go func() {
		defer close(done)
		defer handler()
		f(text)
	}()
	<-done
}

func guarded(handler func(), f func([]byte), text []byte) {
	defer handler()
	f(text)
}

func silently() { _ = recover() }

func withStack() {
	if r := recover(); r != nil {
		_ = debug.Stack()
	}
}

func withLog() {
	if r := recover(); r != nil {
		log.Print("recovered: ", r)
	}
}

func withExit() {
	if recover() != nil {
		os.Exit(1)
	}
}

func onlyBailouts() {
	if r := recover(); r != nil && r != (bailout{}) {
		panic(r)
	}
}

//go:noinline
func deeper(n int) int { return deeper(n+1) + 1 }

//go:noinline
func further(n int) int { return further(n+2) + 1 }

func main() {
	debug.SetMaxStack(1 << 20)
	text, _ := io.ReadAll(os.Stdin)
	if len(text) < 2 {
		return
	}
	f := map[byte]func([]byte){'i': index, 'n': null, 'e': explicit, 'f': failure, 'b': bail, 'l': logged}[text[1]]
	switch how := text[0]; {
	case how == 'G':
		_, _ = parser.ParseFile(token.NewFileSet(), "", append([]byte("package p\n"), bytes.Repeat([]byte("func (\n;"), 40)...), 0)
	case how == 'E':
		_, _ = os.Stderr.Write(text[1:])
		os.Exit(2)
	case how == 'D':
		deeper(0)
	case how == 'F':
		further(0)
	case f == nil:
	case how == '-':
		f(text)
	case how == 'r':
		guarded(onlyBailouts, f, text)
	case how == 's':
		guarded(withStack, f, text)
	case how == '2':
		guarded(withStack, f, text)
		guarded(withStack, failure, text)
	case how == 'l':
		guarded(withLog, f, text)
	case how == 'x':
		guarded(withExit, f, text)
	case how == 'g':
		inGoroutine(silently, f, text)
	case how == 'w':
		inGoroutine(withLog, f, text)
	case how == 'p':
		log.Print(parse(f, text))
	}
}
