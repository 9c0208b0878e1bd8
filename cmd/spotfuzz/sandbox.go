package main

import "spotfuzz/internal/run/launch"

func init() {
	launch.Warn = func(gaps string) { notef("warning: %s", gaps) }
}
