package bench

import (
	"testing"

	"spotfuzz/internal/dev/testprog"
)

func TestLastWordsAreTheCause(t *testing.T) {
	for log, want := range map[string]string{
		"starting\nno such seed\n\n": "no such seed",
		"up\n\x1b[1;91m\n[-] PROGRAM ABORT : \x1b[0mrecompile it!\n\x1b[1;91m\n    Location : \x1b[0mstart(), a.c:1\n\n": "[-] PROGRAM ABORT : recompile it!",
		"[-] SYSTEM ERROR : open\n    Stop location : main(), a.c:1\n       OS message : Permission denied\n":            "OS message : Permission denied",
		"": "",
	} {
		if got := lastWords(testprog.Source(t, "log", log)); got != want {
			t.Errorf("lastWords(%q) = %q, want %q", log, got, want)
		}
	}
}
