package forkserver

import (
	_ "embed"
	"os"
	"slices"
	"sync"

	"spotfuzz/internal/run/launch"
)

//go:generate go run spotfuzz/internal/dev/cbuild shared early.elf early/early.c -nostdlib -Wl,-z,initfirst

//go:embed early.elf
var earlyELF []byte

// earlyFD is where the program finds that library.
const earlyFD = 182

var earlyLibrary = sync.OnceValues(func() (*os.File, error) { return launch.SealedFile("spotfuzz-early", earlyELF) })

// startsEarly reports whether the agent is loaded before the program's libraries are initialised.
func (s *Server) startsEarly() bool {
	return slices.Contains(s.agent.preloaded, launch.DescriptorPath(earlyFD))
}

// startEarly stops a program whose libraries have started real threads, which the
// agent cannot take over, so that it starts again with the agent there first.
// Other programs are spared this, since a sanitizer's runtime refuses to follow a preloaded library.
func (s *Server) startEarly() error {
	library, err := earlyLibrary()
	if err != nil {
		return err
	}
	if s.options.Files == nil {
		s.options.Files = map[int]*os.File{}
	}
	s.options.Files[earlyFD] = library
	s.preload(launch.DescriptorPath(earlyFD))
	return nil
}
